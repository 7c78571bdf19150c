"""The peaks that lie between samples, and a limiter that holds them down."""

from collections.abc import Iterable, Iterator
from functools import cache, partial

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from sparsekit.transforms.blocks import map_blocks
from sparsekit.transforms.tracking import running, running_mean

REACH = 32  # the samples on each side that a true peak depends on
# Sinc filters for three points between two samples. A resampler would miss the peaks of the highest tones.
_TAPS = 48
_LAGS = np.arange(1 - _TAPS // 2, 1 + _TAPS // 2) - np.array([[0.25], [0.5], [0.75]])
_BETWEEN = np.sinc(_LAGS) * np.cos(np.pi * _LAGS / _TAPS)
# The limiter's gain is set for cells of about a millisecond, and takes this many to fall and to recover.
_RAMP_CELLS = 8


@cache
def _filters(dtype: np.dtype) -> np.ndarray:
    """Each filter as a matrix, whose columns are its taps at every shift."""
    shifted = [np.pad(_BETWEEN, ((0, 0), (shift, _TAPS - 1 - shift))) for shift in range(_TAPS)]
    return np.stack(shifted, axis=2).astype(dtype)


def true_peaks(samples: np.ndarray) -> np.ndarray:
    """For each of (samples, channels), the most that any channel reaches before the next sample."""
    peaks = np.zeros(len(samples), samples.dtype)
    for channel in samples.T:
        np.maximum(peaks, np.abs(channel), out=peaks)
        # One row for every _TAPS samples, with all that they depend on, makes the filtering one product.
        padded = np.pad(channel, (_TAPS // 2 - 1, 2 * _TAPS))
        rows = sliding_window_view(padded, 2 * _TAPS - 1)[: len(channel) : _TAPS].copy()
        for matrix in _filters(channel.dtype):
            np.maximum(peaks, np.abs(rows @ matrix).ravel()[: len(peaks)], out=peaks)
    return peaks


def limited(
    blocks: Iterable[np.ndarray], rate: int, gain: float, ceiling: float, threads: int | None
) -> Iterator[np.ndarray]:
    """At this gain, but turned down smoothly around each true peak that would pass the ceiling."""
    cell = max(1, rate // 1000)
    margin = cell * (2 * _RAMP_CELLS + 2 + REACH // cell)
    limit = partial(_limited, cell=cell, gain=gain, ceiling=ceiling)
    return map_blocks(limit, blocks, size=4000 * cell, margin=margin, threads=threads)


def _limited(samples: np.ndarray, cell: int, gain: float, ceiling: float) -> np.ndarray:
    peaks = np.maximum.reduceat(true_peaks(samples), np.arange(0, len(samples), cell)).astype(float)
    allowed = ceiling / np.maximum(peaks, ceiling / gain)
    # Every value in the mean is the least of a span that holds this cell and its neighbours.
    gains = running_mean(running(np.minimum, allowed, _RAMP_CELLS + 1), _RAMP_CELLS)
    smooth = np.interp(np.arange(len(samples)) / cell - 0.5, np.arange(len(gains)), gains)
    return samples * smooth.astype(samples.dtype)[:, None]
