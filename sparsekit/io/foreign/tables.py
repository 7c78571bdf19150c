"""A table of numbers in text, as numpy, MATLAB, pandas, R and spreadsheets save it."""

import csv
import io
import itertools
import re
from collections.abc import Iterator
from pathlib import Path
from typing import IO

import numpy as np

from sparsekit.errors import SparsekitError

_COMMENT = re.compile(r"\s*([#%]+\s|sep=)")  # not #N/A, which stands for a number
type Row = tuple[int, list[str]]


def read_table(path: str | Path, source: IO[bytes]) -> np.ndarray:
    """The numbers, without any header row or column of names."""
    try:
        with io.TextIOWrapper(source, "utf-8-sig", "replace") as text:
            return _numbers(_rows(text))
    except (SparsekitError, csv.Error) as error:
        raise SparsekitError(f"{path}: {error}") from None


def _lines(text: IO[str]) -> Iterator[tuple[int, str]]:
    for number, line in enumerate(text, 1):
        if "\0" in line:
            raise SparsekitError("it is binary or UTF-16, not a matrix: save it as .npy, .mat or UTF-8 .csv")
        if line.strip(" \t\n,;\x1a") and not _COMMENT.match(line):
            yield number, line


def _rows(text: IO[str]) -> Iterator[Row]:
    lines = _lines(text)
    # The second line shows the separator, since the names in a header may hold any sign.
    start = list(itertools.islice(lines, 2))
    separator = next((sign for sign in ";\t," if start and sign in start[-1][1]), " ")
    for number, line in itertools.chain(start, lines):
        line = line.replace("−", "-")
        reader = csv.reader(
            [line.strip() if separator == " " else line], delimiter=separator, skipinitialspace=True
        )
        cells = [cell.strip() for cell in next(reader)]
        # Beside decimal points, a comma in a number would mark thousands.
        if not any("." in cell for cell in cells[1:]):
            cells = [cell.replace(",", ".") for cell in cells]
        while cells and not cells[-1]:
            cells.pop()
        yield number, cells


def _value(cell: str) -> complex | None:
    if cell.startswith("(") and not cell.endswith("j)"):  # an accountant's negative, to Python a positive
        return None
    try:
        # MATLAB writes 1+2i, and older numpy (1+-2j).
        return complex((cell[:-1] + "j" if cell.endswith("i") else cell).replace("+-", "-"))
    except ValueError:
        return None


def _is_name(cell: str) -> bool:
    return cell[:1].isalpha() and _value(cell) is None


def _parse(number: int, cells: list[str]) -> np.ndarray:
    try:
        return np.array(cells, float)
    except ValueError:
        values = [_value(cell) for cell in cells]
    if None in values:
        raise SparsekitError(f"line {number} has {cells[values.index(None)][:30]!r} where a number should be")
    return np.array(values)


def _numbers(rows: Iterator[Row]) -> np.ndarray:
    start = list(itertools.islice(rows, 3))
    if not start or not all(cells for _, cells in start):
        raise SparsekitError("it holds no numbers")
    head = start[0][1]
    # pandas and R leave the corner empty, above a column of row names or numbers.
    corner = not head[0] and all(cell.isdigit() or _value(cell) is None for cell in head)
    named = corner or all(_is_name(cells[0]) for _, cells in start[1:] or start)
    headed = corner or all(_value(cell) is None for cell in head[named:])
    table: list[np.ndarray] = []
    for number, cells in itertools.chain(start[headed:], rows):
        table.append(_parse(number, cells[named:]))
        if len(table[-1]) != len(table[0]):
            raise SparsekitError(
                f"line {number} has {len(table[-1])} numbers, after lines of {len(table[0])}"
            )
    if not table or not len(table[0]):
        raise SparsekitError("it holds no numbers: give a matrix as .npy, .npz, .mat or .csv")
    matrix = np.array(table)
    if not named and _counts(matrix[:, 0], matrix[:, 1:]):
        matrix = matrix[:, 1:]
    return matrix[1:] if not headed and _counts(matrix[0], matrix[1:]) else matrix


def _counts(line: np.ndarray, rest: np.ndarray) -> bool:
    """Whether a first row or column only numbers the others, as pandas does when they have no names."""
    if len(line) < 3 or line[0] not in (0, 1) or np.any(np.diff(line) != 1) or np.all(rest == rest.round()):
        return False
    if line[0] or np.abs(rest).max() > 1:
        raise SparsekitError(
            "its first row or column counts up, and could be labels or numbers: remove it, or save as .npy"
        )
    return True
