"""Audacity's label files: a line for each label, with its start and end in seconds and then its text."""

import csv
import glob
import math
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from sparsekit.errors import SparsekitError
from sparsekit.io.foreign import raven
from sparsekit.text import printable


class Label(NamedTuple):
    """A stretch of time in seconds. A point label ends where it starts."""

    start: float
    end: float
    text: str = ""


def labels_in(folder: Path, recording: Path) -> Path:
    """A recording's labels: NAME.txt, or else the first table that Raven has named after it."""
    plain = folder / recording.with_suffix(".txt")
    tables = sorted(plain.parent.glob(f"{glob.escape(recording.stem)}.*selection*.txt"))
    return tables[0] if tables and not plain.exists() else plain


def read_labels(path: str | Path, stem: str | None = None) -> list[Label]:
    """The labels in the file's own order, also from a Raven table. Ranges of frequency are passed over.

    `stem` picks a recording in a table that covers several.
    """
    try:
        lines = Path(path).read_text(encoding="utf-8-sig").split("\n")
    except UnicodeDecodeError:
        raise SparsekitError(f"{path} is not UTF-8 text: export the labels again, or save as UTF-8") from None
    except OSError as error:
        raise SparsekitError(f"cannot read the labels in {path}: {error.strerror}") from None
    labels = []
    if raven.is_selection_table(lines[0]):
        for number, start, end, text in raven.selections(lines, stem):
            if not 0 <= start <= end < math.inf:
                raise SparsekitError(
                    f"line {number} of {path} needs a {raven.BEGIN} and a later {raven.END}, "
                    "and with several recordings a File Offset (s)"
                )
            labels.append(Label(start, end, text))
        return labels
    for number, line in enumerate(map(str.strip, lines), 1):
        if line and not line.startswith("\\"):
            try:
                labels.append(_parse(line))
            except ValueError, csv.Error:
                raise SparsekitError(
                    f"line {number} of {path} is {line[:60]!r}: a label is a start and a later end in "
                    "seconds, then its text, with tabs between them"
                ) from None
    return labels


def _parse(line: str) -> Label:
    quoted = line.startswith('"')  # by a spreadsheet
    start, *rest = next(csv.reader([line], "excel-tab"))[:3] if quoted else line.split(maxsplit=2)
    if not rest or (not rest[0][:1].isdigit() and not rest[0].startswith(("-", "."))):
        rest = [start, " ".join(rest)]  # with one time, it is a point
    # Audacity writes a decimal comma in some locales, and never groups digits.
    label = Label(float(start.replace(",", ".")), float(rest[0].replace(",", ".")), *rest[1:])
    if not -math.inf < label.start <= label.end < math.inf:
        raise ValueError(line)
    # A label may begin before the audio, where a track was moved to the left.
    return label._replace(start=max(label.start, 0.0), end=max(label.end, 0.0))


def format_labels(labels: Iterable[tuple[float, float, str]]) -> str:
    """The text of a label file. Tabs and line breaks inside a label become spaces."""
    return "".join(
        f"{start:.6f}\t{end:.6f}\t{printable(' '.join(text.split()))}\n" for start, end, text in labels
    )
