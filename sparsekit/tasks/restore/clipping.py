"""Find the levels at which a recording clipped, from the pile of samples that lies at its extremes."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from sparsekit.tasks.restore.plateaus import is_square, smeared_level
from sparsekit.transforms.blocks import Recording, stretches
from sparsekit.transforms.sampling import by_lottery

_VALUES_KEPT, _VALUE_BITS = 1024, 20
# How far the peaks of a tone wander, as a share of its level, when its phase was computed in float32.
_JITTER = 1e-4
_SAMPLES_AT_ONCE, _MOMENTS_KEPT = 1 << 18, 20
# A sine, which lingers at its peak more than any other smooth signal, has a ratio of up to 1 / (√2 − 1).
_PILE_RATIO = 2.5
_FEWEST_CLIPPED = 3
# Dither that was added after the clipping spreads the pile, by no more than this share of the level.
_WIDEST_SPREAD, _MOST_DITHER_STEPS = 0.01, 32
# Where the highest values are neighbours on the format's grid, chance alone can make a small pile.
_GRID_RATIO, _GRID_EXCESS = 3.0, 8


class ClipLevels(NamedTuple):
    """For each channel, the samples at or beyond these are clipped. A side that didn't clip is infinite."""

    lower: np.ndarray
    upper: np.ndarray


def find_clip_levels(recording: Recording) -> ClipLevels:
    """One pass, which counts the samples at the most extreme values, and keeps the loudest moments."""
    channels = recording.channels
    tallies = [(np.zeros(0), np.zeros(0))] * (2 * channels)
    size = max(4096, min(recording.rate // 2, _SAMPLES_AT_ONCE // channels))

    def moments() -> Iterator[tuple[float, np.ndarray]]:
        for samples, _, _ in stretches(recording.blocks(), size, 0):
            sides = np.concatenate([-samples.T, samples.T])
            peaks = sides.max(axis=1)
            for index, side in enumerate(sides):
                if len(tallies[index][0]) < _VALUES_KEPT or peaks[index] >= tallies[index][0][0]:
                    tallies[index] = _tally(*tallies[index], side)
            yield float(peaks.max()), sides[channels:].copy()

    loudest = by_lottery(moments(), _MOMENTS_KEPT)
    signals = np.concatenate([np.zeros((channels, 0), np.float32), *loudest], axis=1)
    levels = np.array([_level(values[::-1], counts[::-1]) for values, counts in tallies])
    # Whatever smears one side of a channel smears the other too.
    has_pile = np.isfinite(levels).reshape(2, -1).any(axis=0)
    for index, signal in enumerate([*-signals, *signals]):
        levels[index] = levels[index] if has_pile[index % channels] else smeared_level(signal)
        if is_square(signal, levels[index]):
            levels[index] = np.inf
    return ClipLevels(-levels[:channels], levels[channels:])


def _tally(values: np.ndarray, counts: np.ndarray, samples: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Add samples to rising values and their counts. Values that differ by rounding count as their lowest."""
    high = samples[samples >= values[0]] if len(values) == _VALUES_KEPT else samples
    merged = np.r_[values, high]
    order = np.argsort(merged)
    mantissas, exponents = np.frexp(merged[order])
    rounded = np.ldexp(np.rint(np.ldexp(mantissas, _VALUE_BITS)), exponents - _VALUE_BITS)
    starts = np.flatnonzero(np.diff(rounded, prepend=-np.inf))[-_VALUES_KEPT:]
    return merged[order[starts]], np.add.reduceat(np.r_[counts, np.ones(len(high))][order], starts)


def _level(values: np.ndarray, counts: np.ndarray) -> float:
    """`values` fall from the peak. The pile is the fewest at the top that far outnumber those just below."""
    # Silence is no pile, and a square wave has nothing between its levels to rebuild from.
    if len(values) < 4 or values[0] <= 0:
        return np.inf
    depths, totals = 1 - values / values[0], np.cumsum(counts)
    steps = np.diff(depths[: _MOST_DITHER_STEPS + 1])
    on_grid = np.median(steps[:8]) <= 2.01 * steps.min() < 8 * _WIDEST_SPREAD
    # Only neighbours on the format's grid can be one level under dither.
    joined = (steps < 2.5 * steps.min()) & (depths[1 : len(steps) + 1] <= _WIDEST_SPREAD)
    widest = min(len(values) // 2, 1 + int(np.cumprod(joined).sum()))
    for width in range(1, widest + 1):
        # A steady tone repeats a few values, so the group below takes in the whole of the next one.
        beyond = min(int(np.searchsorted(depths, depths[width - 1] + _JITTER)), len(values) - 1)
        end = max(2 * width, int(np.searchsorted(depths, 1.5 * depths[beyond])))
        pile, below = totals[width - 1], totals[end - 1] - totals[width - 1]
        if end < _VALUES_KEPT and _outnumbers(pile, below, on_grid or width > 1):
            # Dither spreads the pile as far below its commonest value as above, or a step farther.
            width = max(width, min(2 * int(counts[:width].argmax()) + 1, widest))
            while width < widest and _outnumbers(counts[width], np.median(counts[width:][:16]), on_grid=True):
                width += 1
            return values[width - 1]
    return np.inf


def _outnumbers(pile: float, below: float, on_grid: bool) -> bool:
    return pile >= (
        _GRID_RATIO * below + _GRID_EXCESS if on_grid else max(_FEWEST_CLIPPED, _PILE_RATIO * below)
    )
