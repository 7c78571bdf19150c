"""The peaks that lie between samples, and a limiter that holds them down."""

from collections.abc import Iterable, Iterator
from functools import partial

import numpy as np
import soxr

from sparsekit.transforms.blocks import map_blocks
from sparsekit.transforms.tracking import running, running_mean

REACH = 256  # the samples on each side that a true peak depends on
_OVERSAMPLING = 4
# The limiter's gain is set for cells of about a millisecond, and takes this many to fall and to recover.
_RAMP_CELLS = 8


def true_peaks(samples: np.ndarray) -> np.ndarray:
    """For each of (samples, channels), the most that any channel reaches before the next sample."""
    peaks = np.zeros(len(samples), samples.dtype)
    for channel in samples.T:
        np.maximum(peaks, np.abs(channel), out=peaks)
        fine = np.abs(soxr.resample(channel, 1, _OVERSAMPLING))
        for phase in range(1, _OVERSAMPLING):
            np.maximum(peaks, fine[phase::_OVERSAMPLING], out=peaks)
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
