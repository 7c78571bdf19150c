"""The frames that waveform atoms are learned from."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from sparsekit.errors import SparsekitError
from sparsekit.models.rows import unit_rows
from sparsekit.transforms.framing import sine_window

# Frames with less of their excerpt's mean power than this are left out, as pauses.
QUIETEST = 1e-4
# Each sample lies in at most this many of the frames: an atom must see a sound at many alignments.
MOST_OVERLAP = 8


def levelled_excerpts(excerpts: list[np.ndarray], padding: int) -> list[np.ndarray]:
    """Those that are not silent, each at unit power and between zeros."""
    sounding = [unit_rows(excerpt[None])[0][0] * len(excerpt) ** 0.5 for excerpt in excerpts if excerpt.any()]
    if not sounding:
        raise SparsekitError("there is nothing to learn from: the audio is too short")
    return [np.pad(excerpt, padding) for excerpt in sounding]


def sample_frames(excerpts: list[np.ndarray], size: int, count: int, rng: np.random.Generator) -> np.ndarray:
    """Up to `count` frames under a sine window, from random places.

    Every excerpt is brought to one level. Within it a frame's norm becomes its square root: loud frames make
    most of a code's error, but a dictionary for them alone would have too little to learn from.
    """
    joined = levelled_excerpts(excerpts, size // 2)
    candidates = sliding_window_view(np.concatenate(joined), size)[:: max(1, size // MOST_OVERLAP)]
    powers = np.vecdot(candidates, candidates) / size
    chosen = rng.permutation(np.flatnonzero(powers > QUIETEST))[:count]
    return candidates[chosen] * sine_window(size, np.float32) / powers[chosen, None] ** 0.25
