"""How high a recording's sound reaches, which may be far under half its sample rate."""

import numpy as np

from sparsekit.transforms.stft import Stft
from sparsekit.transforms.tracking import running, running_mean

# A cut-off, as a codec or a resampler leaves, is a fall of this many dB within this share of its frequency.
_FALL_DB, _FALL_WIDTH = 25, 0.12
_LOWEST_HZ = 3000


def bandwidth(signal: np.ndarray, rate: int) -> float:
    """In Hz: the lowest cut-off above which nothing comes back, or else half the rate."""
    stft = Stft.lasting(0.02, rate)
    frames = np.lib.stride_tricks.sliding_window_view(np.pad(signal, (0, stft.size)), stft.size)[:: stft.size]
    # The sine window of other transforms would leak too much past a cut-off.
    power = (
        np.mean(np.abs(np.fft.rfft(frames[:-1] * np.blackman(stft.size))) ** 2, axis=0)
        if len(frames) > 1
        else np.empty(0)
    )
    if not np.any(power):
        return rate / 2
    levels = 10 * np.log10(running_mean(np.asarray(power), 1) + 1e-30)
    highest_above, bins = np.maximum.accumulate(levels[::-1])[::-1], np.arange(stft.bins)
    later = np.ceil(bins * (1 + _FALL_WIDTH)).astype(int)
    falls = running(np.minimum, levels, 3) - highest_above[np.minimum(later, stft.bins - 1)]
    cliffs = np.flatnonzero(
        (falls > _FALL_DB) & (later < stft.bins) & (bins * rate / stft.size >= _LOWEST_HZ)
    )
    if not len(cliffs):
        return rate / 2
    edge = cliffs[0] + np.argmax(highest_above[cliffs[0] :] < levels[cliffs[0]] - _FALL_DB / 2)
    return float(edge * rate / stft.size)
