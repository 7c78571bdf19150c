"""What the deep coder sees of a spectrogram: band powers, relative to the sound around them."""

import numpy as np

from sparsekit.transforms.tracking import pooled, running, running_mean

FRAME = 512
BINS = FRAME // 2 + 1
# Harmonics are resolved up to 3/8 of the band. Above that, bins are taken in twos and then threes.
BAND_OF_BIN = np.r_[np.arange(96), 96 + np.arange(64) // 2, 128 + np.arange(96) // 3, 159]
BANDS = 160
BAND_MEANS = (np.eye(BANDS)[BAND_OF_BIN] / np.bincount(BAND_OF_BIN)).astype(np.float32)
CUES = 4

POOL = 4  # frames to each value of the slow statistics
_REACH = 16  # pooled values
REACH = POOL * (_REACH + 11)  # the frames on each side that a frame's cues depend on
_RANGE = 1e-7  # of powers under the level, below which all is silence


def cues(power: np.ndarray) -> np.ndarray:
    """Band powers (frames, ..., BANDS) to (frames, ..., BANDS, CUES), which don't depend on gain.

    The number of frames is a multiple of POOL.
    """
    slow = pooled(power, POOL)
    usual = running_mean(slow, _REACH + 6)
    level = usual.mean(axis=-1, keepdims=True) + np.float32(1e-30)
    lowest = running(np.minimum, running_mean(slow, 1), _REACH)
    floor = running_mean(np.log(lowest / level + _RANGE), 4)
    loudness = np.log(power.reshape(len(slow), POOL, *power.shape[1:]) / level[:, None] + _RANGE)

    # The factors bring each cue's spread to about one.
    result = np.empty((*loudness.shape, CUES), np.float32)
    result[..., 0] = np.exp(0.15 * loudness) * 2 - 1
    result[..., 1] = loudness * 0.25 + 1
    result[..., 2] = (loudness - floor[:, None]).clip(-4, 12) * 0.4 - 0.5
    result[..., 3] = (loudness - np.log(usual / level + _RANGE)[:, None]).clip(-12, 12) * 0.4 + 0.6
    return result.reshape(*power.shape, CUES)
