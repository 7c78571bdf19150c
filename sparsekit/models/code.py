"""A recording written as atoms, in pieces that can be worked on one at a time."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from sparsekit.models.layouts import Layout, ShiftedAtoms
from sparsekit.models.shelf import Shelf

TURNS = 32  # steps in the quarter circle through which a stereo pair may be rotated


class Piece(NamedTuple):
    """The atoms of one span. Positions rise, and are channel * layout.slots + the layout's own position."""

    positions: np.ndarray
    values: np.ndarray
    turn: int = 0  # see `rotate`


class Atoms(NamedTuple):
    """One entry for each atom: its centre and length in seconds, its frequency in Hz, and its coefficient."""

    times: np.ndarray
    frequencies: np.ndarray
    sizes: np.ndarray
    values: np.ndarray


@dataclass(frozen=True, eq=False)
class Code:
    """What `encode` makes. If `step` isn't 0, the values are quantised: see `models.packing`."""

    rate: int
    channels: int
    length: int
    layout: Layout
    pieces: list[Piece] | Shelf[Piece]
    step: float = 0.0
    dtype: str = "float32"  # of the samples that it was made from
    offsets: tuple[float, ...] = ()  # each channel's DC offset, which the atoms leave out

    @property
    def count(self) -> int:
        """The number of non-zero coefficients."""
        return sum(len(piece.values) for piece in self.pieces)

    def atoms_of(self, index: int, piece: Piece) -> Atoms:
        centres, frequencies, sizes = self.layout.locate(piece.positions % self.layout.slots)
        times = (index * self.layout.span + centres) / self.rate
        return Atoms(times, frequencies * self.rate, sizes / self.rate, piece.values)

    def size_classes(self, sizes: np.ndarray) -> np.ndarray:
        """Atoms' sizes in seconds, for tables and legends. Learned ones all differ, so they go by octaves."""
        if not isinstance(self.layout, ShiftedAtoms):
            return sizes
        return 2 ** np.rint(np.log2(sizes * self.rate)) / self.rate

    def atoms(self) -> Iterator[Atoms]:
        """The atoms of each piece in turn."""
        return (self.atoms_of(index, piece) for index, piece in enumerate(self.pieces))


def piece_count(layout: Layout, length: int) -> int:
    return -(-(length + layout.reach) // layout.span) if length else 0


def piece_span(layout: Layout, length: int, index: int) -> int:
    """The samples that a piece owns. The last has only as many whole frames as the recording needs."""
    unit = layout.reach or layout.span
    return min(layout.span, -(-(length + layout.reach - index * layout.span) // unit) * unit)


def rotate(window: np.ndarray, turn: int) -> np.ndarray:
    """Rotate the two rows of a stereo pair. 0 keeps left and right, and TURNS / 2 gives mid and side."""
    if not turn:
        return window
    angle = turn * np.pi / 2 / TURNS
    return np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]], window.dtype) @ window
