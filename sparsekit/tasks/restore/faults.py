"""Find dropouts and wrapped peaks in one channel. Each is a row of (first sample, sample after the last)."""

import numpy as np

from sparsekit.transforms.tracking import runs

LONGEST_DROPOUT_SECONDS = 0.25
_LONGEST_WRAP_SECONDS, _MOST_WRAP_BEND = 0.01, 0.4
_FEWEST_HELD_SAMPLES = 6
_DROPOUT_CONTEXT_SECONDS = 0.005
# Beside a dropout few samples repeat, and one of its ends jumps by many of the format's steps.
_MOST_REPEATS, _LEAST_JUMP_STEPS = 0.25, 8


def find_dropouts(signal: np.ndarray, rate: int) -> np.ndarray:
    """Short stretches of one value, zero or held, that cut abruptly into sound."""
    steps = np.abs(np.diff(signal))
    context = max(8, round(_DROPOUT_CONTEXT_SECONDS * rate))
    held = runs(steps == 0)
    lengths = held[:, 1] - held[:, 0] + 1
    likely = (lengths >= _FEWEST_HELD_SAMPLES) & (lengths <= LONGEST_DROPOUT_SECONDS * rate)
    found = []
    for start, end in held[likely & (held[:, 0] >= context) & (held[:, 1] <= len(steps) - context)]:
        sides = np.stack([steps[start - context : start], steps[end : end + context]])
        if np.mean(sides == 0, axis=1).max() <= _MOST_REPEATS:
            least = max(_LEAST_JUMP_STEPS * sides[sides > 0].min(), np.median(sides) / 2)
            if max(steps[start - 1], steps[end]) >= min(least, 2 * _LEAST_JUMP_STEPS * np.median(sides)):
                # A held value is sound the first time.
                found.append((start + (signal[start] != 0), end + 1))
    return np.array(found, int).reshape(-1, 2)


def find_wraps(signal: np.ndarray, rate: int) -> np.ndarray:
    """Peaks that overflowed their integers, and came out at the other end of the scale.

    Each begins and ends with a jump of nearly twice full scale, against the way that the signal was going.
    """
    steps = np.diff(signal)
    jumps = np.flatnonzero(np.abs(steps) > 1)
    jumps = jumps[(jumps >= 2) & (jumps < len(steps) - 2)]
    if len(jumps) < 2 or np.abs(signal).max() > 1:
        return np.empty((0, 2), int)
    unwrapped = (steps[jumps[:, None] + np.arange(-2, 3)] + 1) % 2 - 1
    is_smooth = np.abs(np.diff(unwrapped)).max(axis=1) < _MOST_WRAP_BEND
    # A square wave jumps from a standstill, and noise at full scale is smooth only by chance.
    is_wrap = is_smooth & (unwrapped[:, 1] != 0) & (unwrapped[:, 3] != 0)
    found, index = [], 0
    while index + 1 < len(jumps) and is_wrap.mean() > 0.5:
        start, end = jumps[index : index + 2]
        is_peak = steps[start] * steps[end] < 0 and end - start <= _LONGEST_WRAP_SECONDS * rate
        if is_peak := is_peak and is_wrap[index : index + 2].any() and _bulges(signal[start + 1 : end + 1]):
            found.append((start + 1, end + 1))
        index += 1 + is_peak
    return np.array(found, int).reshape(-1, 2)


def _bulges(stretch: np.ndarray) -> bool:
    """Whether it stays on its side of zero, as a peak of under twice full scale does."""
    return bool((stretch * stretch[0] > 0).all())
