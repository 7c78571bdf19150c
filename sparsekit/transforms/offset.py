"""The one place that finds a DC offset: a constant that a cheap recorder adds to every sample."""

from functools import lru_cache

import numpy as np

from sparsekit.transforms.framing import sine_window
from sparsekit.transforms.tracking import running

_PARTS, _FEWEST_SAMPLES = 16, 256
_STEADINESS = 3  # an offset is this many times the usual difference between the parts' means
_SILENCE_REACH = 8  # samples on each side that must be zero too, for digital silence


def offsets_of(samples: np.ndarray) -> np.ndarray:
    """For each channel of (samples, channels). It is exactly 0 where the mean is only that of the sound."""
    size = len(samples) // _PARTS
    if len(samples) < _FEWEST_SAMPLES:
        return np.zeros(samples.shape[1], samples.dtype)
    # Under a window, the unfinished cycles of a bass note leave next to nothing in the mean.
    means = _window(size, samples.dtype) @ samples[: size * _PARTS].reshape(_PARTS, size, -1)
    usual = _median(means)
    return np.where(np.abs(usual) > _STEADINESS * _median(np.abs(means - usual)), usual, 0)


@lru_cache(4)
def _window(size: int, dtype: np.dtype) -> np.ndarray:
    return (np.square(sine_window(size)) * (2 / size)).astype(dtype)


def _median(values: np.ndarray) -> np.ndarray:
    """numpy's own takes 20 ms to load."""
    return np.sort(values, axis=0)[len(values) // 2]


def without_offset(samples: np.ndarray) -> np.ndarray:
    return less_offsets(samples, offsets_of(samples))


def less_offsets(samples: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """The same array if they are zeros. Digital silence, which an editor put in later, stays silent."""
    if not offsets.any():
        return samples
    result = np.tile(-offsets, (len(samples), 1))  # broadcasting over rows this short is far slower
    result += samples
    probes = samples[::_SILENCE_REACH] == 0
    if (probes[1:] & probes[:-1]).any():  # as any silence must show
        silent = running(np.logical_and, samples == 0, _SILENCE_REACH)
        result[running(np.logical_or, silent, _SILENCE_REACH)] = 0
    return result
