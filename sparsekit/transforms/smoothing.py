"""Smooth a spectrogram's cells with their neighbours."""

from collections.abc import Sequence

import numpy as np


def smoothed(values: np.ndarray, over_time: Sequence[float], over_frequency: Sequence[float]) -> np.ndarray:
    """Weighted means over (..., frames, bins), with one pass for each weight that is given.

    In a pass a cell counts once, and each of its two neighbours by that weight. At an edge a cell stands in
    for its missing neighbour.
    """
    scale = 1.0
    for axis, weights in ((-2, over_time), (-1, over_frequency)):
        for weight in weights:
            cells = values.swapaxes(0, axis)
            total = cells * (1 / weight)
            total[1:] += cells[:-1]
            total[:-1] += cells[1:]
            total[:1] += cells[:1]
            total[-1:] += cells[-1:]
            values, scale = total.swapaxes(0, axis), scale / (2 + 1 / weight)
    return values * scale
