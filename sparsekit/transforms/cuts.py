"""Cut marked stretches out of a recording, in one pass."""

from collections.abc import Iterator, Sequence

import numpy as np

from sparsekit.transforms.blocks import Recording


def cut(recording: Recording, spans: Sequence[tuple[float, float]]) -> Iterator[tuple[int, np.ndarray, bool]]:
    """For spans in seconds, which may overlap: a span's index, its next samples, and whether they end it."""
    bounds, start = np.rint(np.reshape(spans, (-1, 2)) * recording.rate).astype(np.int64), 0
    for block in recording.blocks():
        firsts, ends = (bounds - start).T
        for index in np.flatnonzero((ends > 0) & (firsts < len(block))).tolist():
            yield index, block[max(0, firsts[index]) : ends[index]], bool(ends[index] <= len(block))
        start += len(block)
