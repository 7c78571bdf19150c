"""Recordings as streams of blocks, and work on them in bounded memory.

A block is a float32 or float64 array of shape (samples, channels), of any length.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np

from sparsekit.threads import ordered_map
from sparsekit.transforms.offset import without_offset

# Once glibc has freed a block this large, it keeps smaller ones for reuse. Until then it hands every scratch
# array back to the system, and faulting them in again takes up to a third of a job's time.
np.empty(31 << 20, np.uint8)


class Recording(Protocol):
    """A file, a pipe or an array. Each call of `blocks` starts again from the first sample."""

    @property
    def rate(self) -> int: ...

    @property
    def channels(self) -> int: ...

    def blocks(self) -> Iterator[np.ndarray]: ...


@dataclass(frozen=True)
class ArrayRecording:
    """A recording that is already in memory, as (samples, channels)."""

    samples: np.ndarray
    rate: int

    @property
    def channels(self) -> int:
        return self.samples.shape[1]

    def blocks(self) -> Iterator[np.ndarray]:
        yield self.samples


def energy(samples: np.ndarray) -> float:
    """The sum of squares, in float64."""
    return float(np.einsum("i,i", samples.ravel(), samples.ravel(), dtype=float))


def at_unit_peak(samples: np.ndarray) -> tuple[np.ndarray, float]:
    """As `scaled_to_unit_peak`. Any DC offset is left out, so that no analysis takes it for a sound."""
    return scaled_to_unit_peak(without_offset(samples))


def scaled_to_unit_peak(samples: np.ndarray) -> tuple[np.ndarray, float]:
    """(samples, channels) as float32 (channels, samples) whose squares are in range, and the old peak."""
    peak = max(samples.max(initial=0), -samples.min(initial=0)) or samples.dtype.type(1)
    return np.divide(samples.T, peak, out=np.empty(samples.T.shape, np.float32)), float(peak)


class Stretch(NamedTuple):
    """Part of a recording with the audio around it. `samples[own]` begins at sample `start`."""

    samples: np.ndarray
    own: slice
    start: int


def stretches(
    blocks: Iterable[np.ndarray], size: int, margin: int, ahead: int | None = None
) -> Iterator[Stretch]:
    """Cut a stream into stretches of `size` samples, with up to `margin` more on each side.

    `ahead` is a shorter margin after each, for results that must not wait long.

    The cuts don't depend on the lengths of the blocks. The last stretch also owns what would have been its
    margin, and an empty stream has no stretches.
    """
    held: list[np.ndarray] = []
    count = lead = start = 0
    ahead = margin if ahead is None else ahead
    for block in blocks:
        held.append(block)
        count += len(block)
        while count > lead + size + ahead:
            samples = held[0] if len(held) == 1 else np.concatenate(held)
            yield Stretch(samples[: lead + size + ahead], slice(lead, lead + size), start)
            start += size
            held = [samples[max(0, lead + size - margin) :]]
            count, lead = len(held[0]), min(margin, start)
    if count > lead:
        yield Stretch(held[0] if len(held) == 1 else np.concatenate(held), slice(lead, count), start)


def map_blocks(
    function: Callable[[np.ndarray], np.ndarray],
    blocks: Iterable[np.ndarray],
    *,
    size: int,
    margin: int,
    threads: int | None,
) -> Iterator[np.ndarray]:
    """Stream through a function that keeps its input's length and looks at most `margin` samples around."""
    return ordered_map(
        lambda stretch: function(stretch.samples)[stretch.own], stretches(blocks, size, margin), threads
    )


def cross_faded(results: Iterable[tuple[np.ndarray, int]], fade: int) -> Iterator[np.ndarray]:
    """Join results that each have a length of their own, and then run on over the start of the next."""
    tail = None
    for result, length in results:
        if tail is not None:
            head = result[: len(tail)].T
            head += (tail.T - head) * np.linspace(1, 0, len(tail))
        tail = result[length : length + fade]
        yield result[:length]


def blended(
    function: Callable[[np.ndarray], np.ndarray],
    blocks: Iterable[np.ndarray],
    size: int,
    margin: int,
    threads: int | None,
) -> Iterator[np.ndarray]:
    """As `map_blocks`, for a function that adapts to each stretch: one result fades into the next."""

    def run_on(stretch: Stretch) -> tuple[np.ndarray, int]:
        return function(stretch.samples)[stretch.own.start :], stretch.own.stop - stretch.own.start

    return cross_faded(ordered_map(run_on, stretches(blocks, size, margin), threads), margin // 2)
