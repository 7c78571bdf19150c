"""Running statistics along the first axis, each from a finite stretch around its place."""

from collections.abc import Callable

import numpy as np


def pooled(values: np.ndarray, count: int) -> np.ndarray:
    """The mean of each `count` rows in turn. A short last group is filled from the rows before it."""
    if missing := -len(values) % count:
        values = mirrored(values, 0, missing)
    return values.reshape(-1, count, *values.shape[1:]).mean(axis=1)


def mirrored(values: np.ndarray, before: int, after: int) -> np.ndarray:
    """`values` with more rows at each end, which look like their neighbours where zeros would not."""
    places = np.concatenate([np.arange(-before, 0), len(values) + np.arange(after)]) % (2 * len(values))
    ends = values[np.minimum(places, 2 * len(values) - 1 - places)]
    return np.concatenate([ends[:before], values, ends[before:]])


def running(combine: Callable[..., np.ndarray], values: np.ndarray, reach: int) -> np.ndarray:
    """Combine each row with those up to `reach` away, in log(reach) passes.

    A cumulative sum would be quicker, but would leave a loud passage's rounding in the quiet ones after it.
    """
    width, length = 2 * reach + 1, len(values)
    spans, span = mirrored(values, reach, reach), 1
    result, covered = spans[:length], 1
    while covered < width:
        spans, span = combine(spans[:-span], spans[span:]), 2 * span
        if width & span:
            result, covered = combine(result, spans[covered : covered + length]), covered + span
    return result


def running_mean(values: np.ndarray, reach: int) -> np.ndarray:
    return running(np.add, values, reach) / (2 * reach + 1)


def runs(marked: np.ndarray) -> np.ndarray:
    """The start and end of each stretch in which `marked` is true."""
    return np.flatnonzero(np.diff(marked, prepend=False, append=False)).reshape(-1, 2)


def joined(spans: np.ndarray, distance: float) -> np.ndarray:
    """Spans that lie within `distance` of each other, as one."""
    apart = np.flatnonzero(spans[1:, 0] - spans[:-1, 1] > distance)
    return np.c_[np.r_[spans[:1, 0], spans[apart + 1, 0]], np.r_[spans[apart, 1], spans[-1:, 1]]]
