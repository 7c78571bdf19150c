"""Judge flat-topped peaks by their shape, where the values of samples alone cannot tell.

Each function looks at the upper side of one channel.
"""

import numpy as np

from sparsekit.transforms.tracking import running_mean, runs

_BINS = 200  # of the histogram, up to the peak
_FEWEST_PLATEAUS, _LEAST_SHARE = 12, 0.001
_LOWEST_LEVEL = 0.7  # of the peak: ringing overshoots a clipping level by less
_BUMP = 1.8  # of the density at the level, over that a little below it
_FAR, _MOST_FAR = 0.2, 0.1  # of the level, and the share of the samples over it that may lie so far over
# One sample of a plateau that is taken for sound pins its whole peak down, so the margin is generous.
_SMEAR, _LEAST_SMEAR, _MOST_SMEAR = 6, 0.025, 0.15
_FLATNESS = 2.5  # the height that a peak's flanks promise, over the height that it has
_SHOULDER = 0.9  # of the level, where the flanks are measured
_SQUARE_SHARE = 0.8  # of plateaus, that are entered straight from the other side


def smeared_level(signal: np.ndarray) -> float:
    """The level of clipping that lossy coding or resampling has smeared, or infinity.

    Such clipping leaves a bump in the histogram, with a tail above it. So does a steady tone, but its peaks
    are as round as their flanks promise.
    """
    if (peak := float(signal.max(initial=0))) <= 0:
        return np.inf
    high = signal[signal > peak / 2] / peak
    if len(np.unique(high)) < _BINS // 2:  # on so coarse a grid of values, every bin is a bump
        return np.inf
    density = running_mean(np.bincount((high * _BINS).astype(int), minlength=_BINS + 1).astype(float), 1)
    bins = np.arange(int(_LOWEST_LEVEL * _BINS), _BINS + 1)
    below = np.array([density[int(0.86 * place) : int(0.94 * place)].mean() for place in bins])
    bumps = np.where(density[bins] > _BUMP * below + 2, density[bins] - below, 0)
    if not bumps.any():
        return np.inf
    level = (bins[bumps.argmax()] + 0.5) / _BINS * peak
    above = signal[signal > level] - level
    if len(above) < _LEAST_SHARE * len(signal) or _flatness(signal, level) < _FLATNESS:
        return np.inf
    if np.mean(above > _FAR * level) > _MOST_FAR:  # the peaks of another partial, and no smear
        return np.inf
    # The smear reaches as far below the level as above it.
    return level - min(_SMEAR * float(np.median(above)) + _LEAST_SMEAR * level, _MOST_SMEAR * level)


def _flatness(signal: np.ndarray, level: float) -> float:
    spans = runs(signal > _SHOULDER * level)
    spans = spans[(spans[:, 0] > 0) & (spans[:, 1] < len(signal)) & (np.diff(spans)[:, 0] > 2)]
    if len(spans) < _FEWEST_PLATEAUS:
        return 0
    (first, end), lengths = spans.T, np.diff(spans)[:, 0]
    slopes = (signal[first] - signal[first - 1] + signal[end - 1] - signal[end]) / 2
    # A parabola rises by a quarter of its slope times its width. Long peaks count most.
    ratios = slopes * lengths / 4 / ((1 - _SHOULDER) * level)
    return float(np.quantile(ratios, 0.5, weights=lengths, method="inverted_cdf"))


def is_square(signal: np.ndarray, level: float) -> bool:
    """Whether the plateaus are the sound itself, which jumps between two levels and never had peaks."""
    starts = runs(signal >= level)[1:, 0]
    if len(starts) < _FEWEST_PLATEAUS:
        return False
    return bool(np.mean(signal[starts - 1] <= -level / 2) > _SQUARE_SHARE)
