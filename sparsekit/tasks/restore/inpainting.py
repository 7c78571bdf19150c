"""Rebuild missing samples as a signal that is sparse in time and frequency, and agrees with the rest.

Each round shrinks the signal's STFT, then restores what is known: social sparsity with the persistent
empirical Wiener rule (Siedenburg, Kowalski and Dörfler, 2014), with momentum and a falling threshold. The
rounds shift their frames, so that no one grid leaves its mark, at half the cost of a finer grid.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from sparsekit.transforms.smoothing import smoothed
from sparsekit.transforms.stft import Stft
from sparsekit.transforms.tracking import running

_GOLDEN_RATIO = 0.618  # its multiples spread most evenly over a hop
_AVERAGED_SHARE = 0.1  # of the rounds, the last, whose results are averaged
_TILT_CORNER_HZ = 1000


class Schedule(NamedTuple):
    """The rounds take turns among the `transforms`, and each threshold costs one STFT and its inverse."""

    transforms: Sequence[Stft]
    thresholds: np.ndarray
    momentum: float
    over_time: Sequence[float]  # the weights of a cell's neighbours in its power, as for `smoothed`
    over_frequency: Sequence[float]
    tilt: float = 0  # above the corner, the threshold rises as this power of the frequency


def inpaint(
    signal: np.ndarray,
    missing: np.ndarray,
    bounds: tuple[np.ndarray | float, np.ndarray | float],
    rate: int,
    schedule: Schedule,
) -> np.ndarray:
    """Values within `bounds` for the samples at `missing`, starting from those in `signal`.

    The signal is float32 and near 1 in size.
    """
    transforms, thresholds, momentum, over_time, over_frequency, tilt = schedule
    # Samples count only within a frame of a missing one, or in the frames that such a frame is smoothed with.
    is_missing = np.zeros(len(signal), bool)
    is_missing[missing] = True
    reach = max(stft.size + len(over_time) * stft.hop for stft in transforms)
    counts = running(np.logical_or, is_missing, reach)
    signal, missing = signal[counts], np.flatnonzero(is_missing[counts])
    frequencies = (np.fft.rfftfreq(stft.size, 1 / rate).astype(np.float32) for stft in transforms)
    tilts = [(1 + (each / _TILT_CORNER_HZ) ** 2) ** tilt for each in frequencies]
    lead, averaged = max(stft.hop for stft in transforms), int(_AVERAGED_SHARE * len(thresholds)) + 1
    padded, values, total = np.pad(signal, (lead, 0)), signal[missing], np.zeros(len(missing))
    for index, threshold in enumerate(thresholds.tolist()):
        stft, bars = transforms[index % len(transforms)], threshold**2 * tilts[index % len(transforms)]
        shift = int(index * _GOLDEN_RATIO % 1 * stft.hop)
        spectrogram = stft.forward(padded[lead - shift :])
        powers = smoothed(np.square(np.abs(spectrogram)), over_time, over_frequency)
        np.divide(bars, np.maximum(powers, bars, out=powers), out=powers)
        spectrogram *= np.subtract(1, powers, out=powers)
        latest = stft.inverse(spectrogram, len(signal) + shift)[shift:].take(missing)
        np.minimum(np.maximum(latest, bounds[0], out=latest), bounds[1], out=latest)
        padded[lead:][missing] = latest + momentum * (latest - values)
        values = latest
        if index >= len(thresholds) - averaged:
            total += latest
    return total / averaged


def zones(missing: np.ndarray, own: slice, context: int) -> Iterator[slice]:
    """The stretches to solve: missing samples that `own` depends on, with `context` around them."""
    places = np.flatnonzero(missing)
    places = places[(places >= own.start - context) & (places < own.stop + context)]
    for group in np.split(places, np.flatnonzero(np.diff(places) > 2 * context) + 1):
        if len(group) and group[0] < own.stop and group[-1] >= own.start:
            yield slice(max(0, group[0] - context), group[-1] + 1 + context)
