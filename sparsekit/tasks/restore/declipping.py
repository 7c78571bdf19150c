"""Rebuild clipped peaks, with frames that suit the sound and as many rounds as the damage calls for."""

import math
from collections import defaultdict
from typing import NamedTuple

import numpy as np

from sparsekit.tasks.restore.inpainting import Schedule, inpaint, zones
from sparsekit.transforms.stft import Stft

_FRAME_SECONDS = (0.046, 0.093, 0.186)
_THRESHOLDS = (1.0, 0.002)  # the first and last at 44.1 kHz, as multiples of the clipping level
# Shares of a zone's samples that are clipped, and the rounds that they get. The more is missing, the more
# slowly it settles.
_SHARES, _ROUNDS = (0.01, 0.1, 0.25, 0.6), (150, 360, 1100, 1700)
_MOST_MOMENTUM, _DAMPING = 0.985, 10
_TILT = 0.3
_LONGER_BIAS = 0.97


def context(rate: int) -> int:
    """How many samples on each side a peak is rebuilt from."""
    return 2 * Stft.lasting(_FRAME_SECONDS[-1], rate).size


class _Zone(NamedTuple):
    """A stretch around clipped samples, less its `middle` and over its `level`, so that it clipped at 1."""

    scaled: np.ndarray
    places: np.ndarray  # of the clipped samples
    start: int
    middle: float
    level: float


def declip(
    signal: np.ndarray, clipped: np.ndarray, own: slice, rate: int, lower: float, upper: float
) -> None:
    """In place, for the `own` samples. Those that are `clipped` lay at or beyond one of the two levels."""
    alike: defaultdict[tuple[int, int], list[_Zone]] = defaultdict(list)
    for span in zones(clipped, own, context(rate)):
        part, places = signal[span], np.flatnonzero(clipped[span])
        # From the middle, so that a DC offset makes no difference.
        middle = float(np.mean(part, dtype=float)) if np.isinf(upper - lower) else (upper + lower) / 2
        level = min(upper - middle, middle - lower) or 1.0
        zone = _Zone(((part - middle) / level).astype(np.float32), places, span.start, middle, level)
        alike[_best_frames(zone.scaled, rate), _rounds(len(places) / len(part), rate)].append(zone)
    # Zones that need the same schedule are rebuilt in one go, since for one peak the calls cost the most.
    for (best, rounds), group in alike.items():
        _rebuild(signal, group, rate, (lower, upper), _schedule(best, rounds, rate))


def _rebuild(
    signal: np.ndarray, group: list[_Zone], rate: int, levels: tuple[float, float], schedule: Schedule
) -> None:
    (lower, upper), counts = levels, [len(zone.places) for zone in group]
    # Zeros keep each zone out of the next one's frames.
    parts = [np.pad(zone.scaled, (0, context(rate))) for zone in group]
    starts = np.cumsum([0, *map(len, parts[:-1])])
    missing = np.concatenate([start + zone.places for start, zone in zip(starts, group, strict=True)])
    places = np.concatenate([zone.start + zone.places for zone in group])
    middles, scales = np.repeat([(zone.middle, zone.level) for zone in group], counts, axis=0).T
    above = signal[places] >= upper
    bounds = np.where(above, upper, -np.inf), np.where(above, np.inf, lower)
    low, high = (((each - middles) / scales).astype(np.float32) for each in bounds)
    values = inpaint(np.concatenate(parts), missing, (low, high), rate, schedule)
    signal[places] = np.clip(values * scales + middles, *bounds)


def _rounds(share: float, rate: int) -> int:
    """Low rates can afford more."""
    return round(float(np.interp(share, _SHARES, _ROUNDS)) * float(np.clip(44100 / rate, 1, 1.5)))


def _best_frames(signal: np.ndarray, rate: int) -> int:
    """Which of _FRAME_SECONDS suits a sound: that in which it is sparsest."""
    sums = [np.abs(Stft.lasting(seconds, rate).forward(signal)).sum() for seconds in _FRAME_SECONDS]
    return int(np.argmin(sums * _LONGER_BIAS ** np.arange(len(sums))))


def _schedule(best: int, rounds: int, rate: int) -> Schedule:
    choices = [Stft.lasting(seconds, rate) for seconds in _FRAME_SECONDS]
    transforms = [choices[best]] if best else choices[:2]
    # A partial's coefficients grow with the root of the number of samples in a frame.
    thresholds = np.geomspace(*_THRESHOLDS, rounds) * math.sqrt(rate / 44100)
    momentum = min(1 - _DAMPING / rounds, _MOST_MOMENTUM)
    return Schedule(transforms, thresholds, momentum, over_time=[1, 1], over_frequency=[0.1], tilt=_TILT)
