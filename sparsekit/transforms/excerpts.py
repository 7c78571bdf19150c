"""A fair sample of any amount of audio, taken in one pass and in bounded memory."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
import soxr

from sparsekit.errors import SparsekitError
from sparsekit.transforms.blocks import Recording, at_unit_peak, stretches
from sparsekit.transforms.sampling import by_lottery
from sparsekit.transforms.tracking import runs

SLICE_SECONDS = 2
MOST_SECONDS = 200
MOST_SAMPLES = 10_000_000
# What float32 holds with room to spare.
PEAK_RANGE = (1e-30, 1e30)

type Spans = Sequence[tuple[float, float]]


class Clip(NamedTuple):
    samples: np.ndarray  # mono, float32
    rate: int


class Sample(NamedTuple):
    excerpts: list[np.ndarray]  # mono, float32, at `rate`
    rate: int
    seconds_heard: float  # of all the sound, sampled or not


class _Slice(NamedTuple):
    source: int
    start: int
    rate: int
    samples: np.ndarray


def sample_excerpts(
    recordings: Iterable[tuple[Recording, Spans | None]],
    rate: int | None,
    rng: np.random.Generator,
    room: float = 1,
) -> Sample:
    """`sample_clips`, all brought to `rate` or else to the rate that most of the audio has."""
    clips, seconds = sample_clips(recordings, rng, room, rate or 0)
    rate = rate or max(seconds, key=lambda own: (seconds[own], own))
    excerpts = [soxr.resample(run, own, rate) if own != rate else run for run, own in clips]
    return Sample(excerpts, rate, sum(seconds.values()))


def sample_clips(
    recordings: Iterable[tuple[Recording, Spans | None]],
    rng: np.random.Generator,
    room: float = 1,
    later_rate: int = 0,
) -> tuple[list[Clip], dict[int, float]]:
    """Sample recordings, or only their spans in seconds. Also gives the seconds of sound at each rate.

    Up to `room` times MOST_SECONDS is kept whole, and less if it is to be raised to a high `later_rate`.
    Digital silence is left out.
    """
    heard: Counter[int] = Counter()

    def share(each: _Slice) -> float:
        seconds = len(each.samples) / each.rate
        return max(seconds / MOST_SECONDS, seconds * max(each.rate, later_rate) / MOST_SAMPLES)

    def drawn() -> Iterator[tuple[float, _Slice]]:
        for source, (recording, spans) in enumerate(recordings):
            for start, samples in _slices(recording, spans):
                if samples.any():
                    heard[recording.rate] += len(samples)
                    yield rng.random(), _Slice(source, start, recording.rate, mono(samples))

    kept = by_lottery(drawn(), room, share)
    if not kept:
        raise SparsekitError("there is nothing to learn from: the audio is empty or silent")
    return list(_runs(kept)), {rate: count / rate for rate, count in heard.items()}


def _slices(recording: Recording, spans: Spans | None) -> Iterator[tuple[int, np.ndarray]]:
    bounds = np.rint(np.reshape([] if spans is None else spans, (-1, 2)) * recording.rate)
    for samples, _, start in stretches(recording.blocks(), SLICE_SECONDS * recording.rate, 0):
        wanted = np.full(len(samples), spans is None)
        near = bounds[(bounds[:, 1] > start) & (bounds[:, 0] < start + len(samples))]
        for first, end in np.clip(near - start, 0, len(samples)).astype(int):
            wanted[first:end] = True
        for first, end in runs(wanted):
            yield start + first, samples[first:end]


def mono(samples: np.ndarray) -> np.ndarray:
    """The mean of the channels, or the loudest of them if they mostly cancel, in float32."""
    channels, peak = at_unit_peak(samples)
    mean, energies = channels.mean(axis=0), np.vecdot(channels, channels)
    chosen = mean if mean @ mean > energies.max() / 10 else channels[energies.argmax()]
    return chosen * np.float32(np.clip(peak, *PEAK_RANGE))


def _runs(slices: list[_Slice]) -> Iterator[Clip]:
    """Join the slices that were neighbours."""
    run = slices[:1]
    for each in [*slices[1:], None]:
        last = run[-1]
        if not each or (each.source, each.start) != (last.source, last.start + len(last.samples)):
            yield Clip(np.concatenate([part.samples for part in run]), last.rate)
            run = []
        run += [each] if each else []
