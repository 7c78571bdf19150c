"""Rebuild clipped peaks, with frames that suit the sound and as many rounds as the damage calls for."""

import math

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


def declip(
    signal: np.ndarray, clipped: np.ndarray, own: slice, rate: int, lower: float, upper: float
) -> None:
    """In place, for the `own` samples. Those that are `clipped` lay at or beyond one of the two levels."""
    for zone in zones(clipped, own, context(rate)):
        part, places = signal[zone], np.flatnonzero(clipped[zone])
        # From the middle, so that a DC offset makes no difference.
        middle = float(np.mean(part, dtype=float)) if np.isinf(upper - lower) else (upper + lower) / 2
        level = min(upper - middle, middle - lower) or 1.0
        above = part[places] >= upper
        bounds = np.where(above, upper, -np.inf), np.where(above, np.inf, lower)
        scaled, low, high = (((each - middle) / level).astype(np.float32) for each in (part, *bounds))
        values = inpaint(scaled, places, (low, high), rate, _schedule(scaled, len(places) / len(part), rate))
        part[places] = np.clip(values * level + middle, *bounds)


def _schedule(signal: np.ndarray, share: float, rate: int) -> Schedule:
    # Low rates can afford more rounds.
    rounds = round(float(np.interp(share, _SHARES, _ROUNDS)) * float(np.clip(44100 / rate, 1, 1.5)))
    choices = [Stft.lasting(seconds, rate) for seconds in _FRAME_SECONDS]
    # The frames that suit a sound are those in which it is sparsest.
    costs = [np.abs(stft.forward(signal)).sum() * _LONGER_BIAS**index for index, stft in enumerate(choices)]
    best = int(np.argmin(costs))
    transforms = [choices[best]] if best else choices[:2]
    # A partial's coefficients grow with the root of the number of samples in a frame.
    thresholds = np.geomspace(*_THRESHOLDS, rounds) * math.sqrt(rate / 44100)
    momentum = min(1 - _DAMPING / rounds, _MOST_MOMENTUM)
    return Schedule(transforms, thresholds, momentum, over_time=[1, 1], over_frequency=[0.1], tilt=_TILT)
