"""Keep some of a code's atoms."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from numbers import Integral
from typing import NamedTuple

import numpy as np

from sparsekit.errors import SparsekitError, Warn
from sparsekit.models.code import Code, Piece
from sparsekit.models.shelf import Shelf

type Range = tuple[float, float]
_HALF_BITS = 16


class Selection(NamedTuple):
    """Each range holds its low end and not its high one, so that neighbouring ranges share no atom."""

    time: Range | None = None  # of the atom's centre, in seconds
    frequency: Range | None = None  # in Hz
    size: Range | None = None  # the atom's length, in milliseconds
    strongest: int | None = None  # how many to keep of those in the ranges
    invert: bool = False


def select(code: Code, selection: Selection, warn: Warn = lambda message: None) -> Code:
    for bounds in selection[:3]:
        if bounds is not None and not (np.shape(bounds) == (2,) and bounds[0] < bounds[1]):
            raise SparsekitError(f"a range is a low number and then a higher one, not {bounds}")
    if (count := selection.strongest) is not None and not (isinstance(count, Integral) and count >= 0):
        raise SparsekitError(f"strongest must be a whole number, 0 or more, not {count!r}")
    selected = code if selection == Selection() else replace(_selected(code, selection), offsets=())
    if code.count and not selected.count:
        warn("no atom was kept, so the audio is silent: `sparsekit info` shows where the atoms lie")
    return selected


def _selected(code: Code, selection: Selection) -> Code:
    def in_ranges() -> Iterator[tuple[Piece, np.ndarray]]:
        for index, piece in enumerate(code.pieces):
            atoms, kept = code.atoms_of(index, piece), np.ones(len(piece.values), bool)
            # The last frames are centred past the end.
            times = np.minimum(atoms.times, (code.length - 1) / code.rate)
            for bounds, places in zip(
                selection[:3], (times, atoms.frequencies, 1000 * atoms.sizes), strict=True
            ):
                if bounds is not None:
                    kept &= (bounds[0] <= places) & (places < bounds[1])
            yield piece, kept

    def strengths() -> Iterator[np.ndarray]:
        return (_strengths(piece)[kept] for piece, kept in in_ranges())

    least, ties = 0, 0
    if selection.strongest is not None:
        # Finding the upper and then the lower half of its bits needs no sort of the whole code.
        upper, ties = _rank((bits >> _HALF_BITS for bits in strengths()), selection.strongest)
        lower, ties = _rank((bits[bits >> _HALF_BITS == upper] & 0xFFFF for bits in strengths()), ties)
        least = upper << _HALF_BITS | lower
    pieces: Shelf[Piece] = Shelf()
    for piece, kept in in_ranges():
        tied = np.flatnonzero(kept & (_strengths(piece) == least))[:ties]
        ties -= len(tied)
        kept &= _strengths(piece) > least
        kept[tied] = True
        kept ^= selection.invert
        pieces.append(Piece(piece.positions[kept], piece.values[kept], piece.turn))
    return replace(code, pieces=pieces)


def _strengths(piece: Piece) -> np.ndarray:
    """Whole numbers that order as the values' sizes do."""
    return np.abs(piece.values).view(np.int32)


def _rank(batches: Iterable[np.ndarray], rank: int) -> tuple[int, int]:
    """The rank-th largest of many 16-bit numbers, and its rank among its equals."""
    counts = np.zeros(1 << _HALF_BITS, np.int64)
    for batch in batches:
        counts += np.bincount(batch, minlength=len(counts))
    larger = counts.sum() - np.cumsum(counts)
    number = int(np.argmax(larger < max(rank, 1)))
    return number, rank - int(larger[number])
