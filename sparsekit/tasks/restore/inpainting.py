"""Rebuild missing samples as a signal that is sparse in time and frequency, and agrees with the rest.

Each round shrinks the signal's STFT, then restores what is known: social sparsity with the persistent
empirical Wiener rule (Siedenburg, Kowalski and Dörfler, 2014), with momentum and a falling threshold. The
rounds take turns among frame lengths and shift their frames, so that no one grid leaves its mark.
"""

from collections.abc import Sequence

import numpy as np

from sparsekit.transforms.smoothing import smoothed
from sparsekit.transforms.stft import Stft

_MOMENTUM = 0.9
# The weights of a cell's neighbours in its power, along time and along frequency.
_TIME_WEIGHT, _FREQUENCY_WEIGHT = 0.5, 0.3
_GOLDEN_RATIO = 0.618  # its multiples spread most evenly over a hop


def inpaint(
    signal: np.ndarray,
    missing: np.ndarray,
    bounds: tuple[np.ndarray | float, np.ndarray | float],
    transforms: Sequence[Stft],
    thresholds: np.ndarray,
) -> np.ndarray:
    """Values within `bounds` for the samples at `missing`, starting from those in `signal`.

    The signal is float32 and near 1 in size. Each threshold costs one STFT and its inverse.
    """
    lead = max(stft.hop for stft in transforms)
    padded = np.pad(signal, (lead, 0))
    values = signal[missing]
    for index, threshold in enumerate(thresholds):
        stft = transforms[index % len(transforms)]
        shift = int(index * _GOLDEN_RATIO % 1 * stft.hop)
        spectrogram = stft.forward(padded[lead - shift :])
        spectrogram *= _gains(spectrogram, float(threshold))
        latest = np.clip(stft.inverse(spectrogram, len(signal) + shift)[missing + shift], *bounds)
        padded[missing + lead] = latest + _MOMENTUM * (latest - values)
        values = latest
    return values


def _gains(spectrogram: np.ndarray, threshold: float) -> np.ndarray:
    powers, bar = smoothed(np.square(np.abs(spectrogram)), [_TIME_WEIGHT], [_FREQUENCY_WEIGHT]), threshold**2
    np.maximum(powers, bar, out=powers)
    np.divide(bar, powers, out=powers)
    return np.subtract(1, powers, out=powers)
