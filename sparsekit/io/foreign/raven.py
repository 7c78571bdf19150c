"""Raven's selection tables: tabs between named columns, and a row for each selection in each view."""

import csv
import io
from collections.abc import Iterable, Iterator
from pathlib import PureWindowsPath

from sparsekit.text import printable, spreadsheet_text

BEGIN, END = "Begin Time (s)", "End Time (s)"
# As they are looked up.
_BEGIN, _END, _OFFSET, _FILES = (
    BEGIN.casefold(),
    END.casefold(),
    "file offset (s)",
    ("begin file", "begin path"),
)
# Raven's users name the column of labels themselves. The first of these that a table has is taken.
_TEXT_COLUMNS = ("annotation", "label", "species", "common name", "tags", "class", "call type", "type")
_COLUMNS = (
    "Selection",
    "View",
    "Channel",
    BEGIN,
    END,
    "Low Freq (Hz)",
    "High Freq (Hz)",
    "Score",
    "Annotation",
)


def is_selection_table(first_line: str) -> bool:
    return _BEGIN in first_line.casefold()


def selections(lines: list[str], stem: str | None) -> Iterator[tuple[int, float, float, str]]:
    """Each selection's line number, start, end and text. A row that has no times gives NaN for them.

    In a table of several recordings, only those in the recording with this `stem` count.
    """
    # A spreadsheet may have saved it with commas or semicolons, and its names retyped.
    separator = max("\t;,", key=lines[0].count)
    names = [name.strip().casefold() for name in next(csv.reader(lines, delimiter=separator))]
    reader = csv.DictReader(lines[1:], names, restval="", delimiter=separator)
    text = next((name for name in _TEXT_COLUMNS if name in names), None)
    rows = [
        (reader.line_num + 1, row)
        for row in reader
        if (row.get(_BEGIN, "") + row.get("selection", "")).strip()
    ]
    files = [PureWindowsPath(next(filter(None, map(row.get, _FILES)), "")).stem for _, row in rows]
    is_shared, seen = len(set(files)) > 1, set()
    for (number, row), file in zip(rows, files, strict=True):
        selection = file, row.get("selection"), row.get(_BEGIN), row.get(_END)
        if selection in seen or (is_shared and file != stem):
            continue
        seen.add(selection)
        begin, end = _seconds(row.get(_BEGIN, "")), _seconds(row.get(_END, ""))
        # Raven's own times run on from file to file.
        start = _seconds(row.get(_OFFSET, "")) if is_shared or row.get(_OFFSET) else begin
        yield number, start, start + (end - begin), row[text].strip() if text else ""


def _seconds(text: str) -> float:
    try:
        return float(text.replace(",", "."))
    except ValueError:
        return float("nan")


def format_selections(events: Iterable[tuple[float, float, float, float, float, str]]) -> str:
    """Each event is its start, end, lowest and highest frequency, score and label."""
    table = io.StringIO()
    writer = csv.writer(table, "excel-tab", lineterminator="\n")
    writer.writerow(_COLUMNS)
    for number, (start, end, low, high, score, label) in enumerate(events, 1):
        figures = f"{start:.6f}", f"{end:.6f}", f"{low:.1f}", f"{high:.1f}", f"{score:.3f}"
        writer.writerow([number, "Spectrogram 1", 1, *figures, spreadsheet_text(printable(label))])
    return table.getvalue()
