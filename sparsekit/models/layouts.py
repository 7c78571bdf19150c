"""How atoms are laid along a recording: as a union of MDCTs, in each frame, or at any sample.

A layout describes one channel of one piece. The piece's window is the `reach` samples before it, followed by
its own `span`, and each atom that it may hold has a position below `slots`.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from sparsekit.transforms.framing import frame, overlap_add, sine_window
from sparsekit.transforms.mdct import add_atoms

# A piece of this many samples, over all its channels, keeps numpy's calls long and its arrays in the cache.
PIECE_SAMPLES = 1 << 18
_MOST_FRAME_SLOTS, _MOST_SHIFT_SLOTS = 1 << 22, 1 << 22
_ATOMS_AT_ONCE = 256


class Places(NamedTuple):
    """Where atoms lie: centres in samples from the piece's start, cycles per sample, lengths in samples."""

    centres: np.ndarray
    frequencies: np.ndarray
    sizes: np.ndarray


@dataclass(frozen=True)
class MdctUnion:
    """MDCTs whose `hops` are falling powers of two. A position is basis * span + frame * hop + bin."""

    hops: tuple[int, ...]
    span: int

    @classmethod
    def suiting(cls, rate: int, channels: int, hops_at_44100: tuple[int, ...]) -> MdctUnion:
        """Atoms that last about as long at `rate` as those given do at 44.1 kHz."""
        scale = 2.0 ** round(np.log2(rate / 44100))
        hops = sorted({max(4, int(hop * scale)) for hop in hops_at_44100}, reverse=True)
        return cls(tuple(hops), max(2 * hops[0], PIECE_SAMPLES >> (channels - 1).bit_length()))

    @property
    def reach(self) -> int:
        return self.hops[0]

    @property
    def slots(self) -> int:
        return len(self.hops) * self.span

    def rows(self, window: np.ndarray, hop: int) -> np.ndarray:
        """A view of the window, as the MDCT of this hop takes it."""
        return window[self.reach - hop :].reshape(-1, hop)

    def add(self, window: np.ndarray, positions: np.ndarray, values: np.ndarray) -> None:
        for basis, hop in enumerate(self.hops):
            own = slice(*np.searchsorted(positions, [basis * self.span, (basis + 1) * self.span]))
            add_atoms(self.rows(window, hop), positions[own] - basis * self.span, values[own])

    def owners(self, positions: np.ndarray) -> np.ndarray:
        """For each position, a sample of the span that its frame belongs to."""
        return positions % self.span

    def locate(self, positions: np.ndarray) -> Places:
        bases, offsets = np.divmod(positions, self.span)
        hops = np.array(self.hops)[bases]
        bins = offsets % hops
        return Places(offsets - bins, (bins + 0.5) / (2 * hops), 2 * hops)


@dataclass(frozen=True, eq=False)
class FramedAtoms:
    """Frames as long as the atoms, under a sine window, overlapping by half.

    A position is frame * atoms + atom. Frames of odd length lie end to end instead, with no window.
    """

    atoms: np.ndarray
    span: int

    @classmethod
    def suiting(cls, atoms: np.ndarray, channels: int) -> FramedAtoms:
        hop = cls(atoms, 0).hop
        frames = min(PIECE_SAMPLES // 4 // hop, _MOST_FRAME_SLOTS // len(atoms)) // channels
        return cls(atoms, max(2, frames) * hop)

    @property
    def size(self) -> int:
        return self.atoms.shape[1]

    @property
    def hop(self) -> int:
        return self.size if self.size % 2 else self.size // 2

    @property
    def reach(self) -> int:
        return self.size - self.hop

    @property
    def slots(self) -> int:
        return self.span // self.hop * len(self.atoms)

    @cached_property
    def _window(self) -> np.ndarray:
        return sine_window(self.size) if self.reach else np.ones(self.size)

    @cached_property
    def peak_frequencies(self) -> np.ndarray:
        return _peak_frequencies(self.atoms)

    def frames(self, window: np.ndarray) -> np.ndarray:
        """The (..., frames, size) signals that a window's atoms have to match."""
        skipped = self.reach // self.hop
        count = (window.shape[-1] - self.reach) // self.hop
        return frame(window, self.size, self.hop)[..., skipped : skipped + count, :] * self._window

    def add(self, window: np.ndarray, positions: np.ndarray, values: np.ndarray) -> None:
        from scipy.sparse import csr_array  # codes over MDCTs need not wait for it to load

        count, skipped = (len(window) - self.reach) // self.hop, self.reach // self.hop
        codes = csr_array((values, np.divmod(positions, len(self.atoms))), (count, len(self.atoms)))
        frames = codes @ self.atoms * self._window
        window += overlap_add(np.pad(frames, ((skipped, skipped), (0, 0))), self.hop, len(window))

    def owners(self, positions: np.ndarray) -> np.ndarray:
        return positions // len(self.atoms) * self.hop

    def locate(self, positions: np.ndarray) -> Places:
        frames, atoms = np.divmod(positions, len(self.atoms))
        centres = (frames + 1) * self.hop - self.size / 2
        return Places(centres, self.peak_frequencies[atoms], np.full(len(positions), self.size))


@dataclass(frozen=True, eq=False)
class ShiftedAtoms:
    """Atoms that start anywhere in the window and lie wholly in it. A position is start * atoms + atom."""

    atoms: np.ndarray
    span: int

    @classmethod
    def suiting(cls, atoms: np.ndarray, channels: int) -> ShiftedAtoms:
        reach = cls(atoms, 0).reach
        return cls(
            atoms,
            max(4, min(2 * PIECE_SAMPLES // channels, _MOST_SHIFT_SLOTS // len(atoms)) // reach) * reach,
        )

    @property
    def size(self) -> int:
        return self.atoms.shape[1]

    @property
    def reach(self) -> int:
        return 2 * self.size

    @property
    def slots(self) -> int:
        return (self.span + self.size + 1) * len(self.atoms)

    @cached_property
    def _own_places(self) -> Places:
        """An atom's length is that of a Hann window with the same spread in time."""
        times, powers = np.arange(self.size), self.atoms**2
        centres = powers @ times
        spreads = np.sqrt(np.vecdot(powers, (times - centres[:, None]) ** 2))
        return Places(centres, _peak_frequencies(self.atoms), np.clip(np.rint(7.07 * spreads), 1, self.size))

    def own_part(self, window: np.ndarray) -> np.ndarray:
        """A window faded in and out where it overlaps its neighbours, so that each can be coded alone."""
        rising = np.clip(np.linspace(-1.5, 2.5, self.reach), 0, 1)
        return window * np.r_[rising, np.ones(window.shape[-1] - 2 * self.reach), 1 - rising]

    def add(self, window: np.ndarray, positions: np.ndarray, values: np.ndarray) -> None:
        # A plain loop is far quicker than playback, and spares `decode` the start of numba.
        (starts, atoms), size = np.divmod(positions, len(self.atoms)), self.size
        for first in range(0, len(values), _ATOMS_AT_ONCE):
            some = slice(first, first + _ATOMS_AT_ONCE)
            for start, shape in zip(
                starts[some].tolist(), values[some, None] * self.atoms[atoms[some]], strict=True
            ):
                window[start : start + size] += shape

    def owners(self, positions: np.ndarray) -> np.ndarray:
        return positions // len(self.atoms) - self.size - 1

    def locate(self, positions: np.ndarray) -> Places:
        starts, atoms = np.divmod(positions, len(self.atoms))
        centres, frequencies, sizes = (each[atoms] for each in self._own_places)
        return Places(starts - self.reach + centres, frequencies, sizes)


def _peak_frequencies(atoms: np.ndarray) -> np.ndarray:
    """Where each atom's spectrum is strongest, in cycles per sample."""
    return np.abs(np.fft.rfft(atoms, 2 * atoms.shape[1])).argmax(axis=1) / (2 * atoms.shape[1])


type Layout = MdctUnion | FramedAtoms | ShiftedAtoms
