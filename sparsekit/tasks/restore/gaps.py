"""Fill gaps, with frames that are long enough to span them."""

import math
from functools import cache

import numpy as np

from sparsekit.tasks.restore.inpainting import Schedule, inpaint, zones
from sparsekit.transforms.stft import Stft
from sparsekit.transforms.tracking import runs

# Speech suits the first and held notes the last.
_FRAME_SECONDS = (0.046, 0.093, 0.186)
# Frames are stretched until the shortest spans a gap, up to this length. A longer gap fades in its middle.
LONGEST_BRIDGED_SECONDS = 0.25
_THRESHOLDS = (1.0, 0.0003)  # the first and last at 44.1 kHz, as multiples of the peak around a gap
# More rounds gain a little more. Low rates can afford them, so they follow the rate between these limits.
_ROUNDS_AT_44100, _MOST_ROUNDS = 105, 270


def context_for(gap_seconds: float, rate: int) -> int:
    """How many samples on each side a gap is rebuilt from."""
    return _schedule(rate, _stretching(gap_seconds)).transforms[-1].size


def _stretching(gap_seconds: float) -> int:
    return max(1, round(min(gap_seconds, LONGEST_BRIDGED_SECONDS) / _FRAME_SECONDS[0]))


@cache
def _schedule(rate: int, stretching: int) -> Schedule:
    rounds = min(max(_ROUNDS_AT_44100 * 44100 // rate, _ROUNDS_AT_44100), _MOST_ROUNDS)
    # A partial's coefficients grow with the root of the number of samples in a frame.
    thresholds = np.geomspace(*_THRESHOLDS, rounds) * math.sqrt(stretching * rate / 44100)
    transforms = [Stft.lasting(seconds * stretching, rate) for seconds in _FRAME_SECONDS]
    return Schedule(transforms, thresholds, momentum=0.9, over_time=[0.5], over_frequency=[0.3])


def fill(signal: np.ndarray, missing: np.ndarray, own: slice, rate: int) -> None:
    """Gaps of like length are solved together, with frames to suit them. The longest go first."""
    gaps = runs(missing)
    if not len(gaps):
        return
    known = np.flatnonzero(~missing)
    signal[missing] = 0
    stretchings = np.array([_stretching((last - first) / rate) for first, last in gaps])
    for stretching in np.unique(stretchings)[::-1].tolist() if len(known) else ():
        schedule, these = _schedule(rate, stretching), np.zeros(len(signal), bool)
        for first, last in gaps[stretchings == stretching]:
            these[first:last] = True
        for zone in zones(these, own, schedule.transforms[-1].size):
            part, places = signal[zone], np.flatnonzero(missing[zone])
            if peak := float(np.abs(part).max()):
                values = inpaint((part / peak).astype("f4"), places, (-1.0, 1.0), rate, schedule)
                wanted = these[zone][places]
                part[places[wanted]] = values[wanted].astype(float) * peak
