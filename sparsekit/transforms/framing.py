"""Cut signals into overlapping frames, and add frames back into signals. Time is the last axis."""

import numpy as np
from numpy.typing import DTypeLike


def sine_window(size: int, dtype: DTypeLike = np.float64) -> np.ndarray:
    """The window whose square, overlapped every `hop` samples, adds up to size / (2 * hop)."""
    return np.sin(np.pi * (np.arange(size) + 0.5) / size).astype(dtype)


def frame_count(length: int, size: int, hop: int) -> int:
    """How many frames `frame` makes of `length` samples."""
    return -(-length // hop) + size // hop - 1


def frame(signals: np.ndarray, size: int, hop: int) -> np.ndarray:
    """(..., samples) to a read-only view of shape (..., frames, size). `hop` divides `size`.

    The ends are padded with zeros, so that every sample lies in size / hop frames. Frame `n` ends just
    before sample (n + 1) * hop.
    """
    length, lead = signals.shape[-1], size - hop
    count = frame_count(length, size, hop)
    padded = np.zeros((*signals.shape[:-1], max(size, lead + count * hop)), signals.dtype)
    padded[..., lead : lead + length] = signals
    # As `sliding_window_view` would, whose checks take longer than a short signal's FFTs.
    strides = (*padded.strides[:-1], hop * padded.itemsize, padded.itemsize)
    frames = np.ndarray((*padded.shape[:-1], count, size), padded.dtype, padded, strides=strides)
    frames.flags.writeable = False
    return frames


def overlap_add(frames: np.ndarray, hop: int, length: int) -> np.ndarray:
    """(..., frames, size) to (..., length): the adjoint of `frame`."""
    *leading, count, size = frames.shape
    overlap = size // hop
    own = count - overlap + 1
    total = frames[..., :own, size - hop :].copy()
    for shift in range(1, overlap):
        total += frames[..., shift : shift + own, size - (shift + 1) * hop : size - shift * hop]
    return total.reshape(*leading, own * hop)[..., :length]
