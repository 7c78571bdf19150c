"""Find the threshold at which a code over a dictionary just meets its SNR."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from sparsekit.models.code import Code
from sparsekit.tasks.codec.encode import ERROR_POWER
from sparsekit.transforms.blocks import ArrayRecording, Recording, energy, stretches
from sparsekit.transforms.sampling import evenly_spaced

# The error may end this far below its goal, as a logarithm: 0.1 dB.
_TOLERANCE = 0.023
_MOST_TRIALS = 8
# A threshold this far below the first guess, as a logarithm, takes every atom that could help.
_DEEPEST = -9.0
_EXCERPT_SAMPLES, _EXCERPT_PARTS = 1 << 20, 128


class Trial(NamedTuple):
    level: float  # the logarithm of the threshold, over the first guess at it
    excess: float  # the logarithm of the error, over its goal
    code: Code


def survey(recording: Recording) -> tuple[float, int, ArrayRecording]:
    """The energy, the length, and evenly spaced parts, on which most of the search can be done."""
    total, length = 0.0, 0
    size = max(1, _EXCERPT_SAMPLES // _EXCERPT_PARTS // recording.channels)

    def parts() -> Iterator[np.ndarray]:
        nonlocal total, length
        for samples, _, _ in stretches(recording.blocks(), size, 0):
            total, length = total + energy(samples), length + len(samples)
            yield samples.copy()

    kept = [np.zeros((0, recording.channels), np.float32), *evenly_spaced(parts(), _EXCERPT_PARTS)]
    return total, length, ArrayRecording(np.concatenate(kept), recording.rate)


def search(trial: Callable[[float], Trial], level: float) -> Trial:
    """The highest level whose error is within its goal, by the secant method. Failing that, the deepest."""
    met: Trial | None = None
    missed: Trial | None = None
    count = 0
    while True:
        last, count = trial(level), count + 1
        met, missed = (last, missed) if last.excess <= 0 else (met, last)
        if (met and (met.excess > -_TOLERANCE or count >= _MOST_TRIALS)) or level <= _DEEPEST:
            return met or last
        if met and missed:
            part = (-_TOLERANCE / 2 - met.excess) / (missed.excess - met.excess)
            level = met.level + min(max(part, 0.1), 0.9) * (missed.level - met.level)
        else:
            step = (last.excess + _TOLERANCE / 2) / ERROR_POWER * count
            level = max(_DEEPEST, level - min(max(step, -1), count))
