"""A fair sample of any amount of audio, taken in one pass and in bounded memory."""

import heapq
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
import soxr
from numpy.lib.stride_tricks import sliding_window_view

from sparsekit.errors import SparsekitError
from sparsekit.models.rows import unit_rows
from sparsekit.transforms.blocks import Recording, at_unit_peak, stretches
from sparsekit.transforms.framing import sine_window
from sparsekit.transforms.tracking import runs

PIECE_SECONDS = 2
MOST_SECONDS = 200
MOST_SAMPLES = 10_000_000
# Frames with less of their excerpt's mean power than this are left out, as pauses.
QUIETEST = 1e-4
# Each sample lies in at most this many of the frames: an atom must see a sound at many alignments.
MOST_OVERLAP = 8
# What float32 holds with room to spare.
PEAK_RANGE = (1e-30, 1e30)

Spans = Sequence[tuple[float, float]]


class Sample(NamedTuple):
    excerpts: list[np.ndarray]  # mono, float32, at `rate`
    rate: int
    seconds_heard: float  # of all the sound, sampled or not


class _Piece(NamedTuple):
    ticket: float  # drawn at random: those with the highest are kept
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
    """Sample recordings, or only their spans in seconds, at `rate` or else the rate that most of it has.

    Up to `room` times MOST_SECONDS is kept whole. Digital silence is left out.
    """
    kept: list[_Piece] = []
    heard: Counter[int] = Counter()
    load = 0.0

    def share(piece: _Piece) -> float:
        seconds = len(piece.samples) / piece.rate
        return max(seconds / MOST_SECONDS, seconds * max(piece.rate, rate or 0) / MOST_SAMPLES)

    for source, (recording, spans) in enumerate(recordings):
        for start, samples in _pieces(recording, spans):
            if samples.any():
                piece = _Piece(rng.random(), source, start, recording.rate, mono(samples))
                heapq.heappush(kept, piece)
                heard[recording.rate] += len(samples)
                load += share(piece)
                while load > room:
                    load -= share(heapq.heappop(kept))
    if not kept:
        raise SparsekitError("there is nothing to learn from: the audio is empty or silent")
    rate = rate or max(heard, key=lambda own: (heard[own] / own, own))
    excerpts = [soxr.resample(run, own, rate) if own != rate else run for run, own in _runs(kept)]
    return Sample(excerpts, rate, sum(count / own for own, count in heard.items()))


def _pieces(recording: Recording, spans: Spans | None) -> Iterator[tuple[int, np.ndarray]]:
    bounds = np.rint(np.reshape([] if spans is None else spans, (-1, 2)) * recording.rate)
    for samples, _, start in stretches(recording.blocks(), PIECE_SECONDS * recording.rate, 0):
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


def _runs(pieces: list[_Piece]) -> Iterator[tuple[np.ndarray, int]]:
    """Join the pieces that were neighbours."""
    pieces = sorted(pieces, key=lambda piece: (piece.source, piece.start))
    run = pieces[:1]
    for piece in [*pieces[1:], None]:
        last = run[-1]
        if not piece or (piece.source, piece.start) != (last.source, last.start + len(last.samples)):
            yield np.concatenate([part.samples for part in run]), last.rate
            run = []
        run += [piece] if piece else []


def sample_frames(excerpts: list[np.ndarray], size: int, count: int, rng: np.random.Generator) -> np.ndarray:
    """Up to `count` frames under a sine window, from random places.

    Every excerpt is brought to one level. Within it a frame's norm becomes its square root: loud frames make
    most of a code's error, but a dictionary for them alone would have too little to learn from.
    """
    sounding = (unit_rows(excerpt[None])[0][0] * len(excerpt) ** 0.5 for excerpt in excerpts if excerpt.any())
    joined = [np.pad(excerpt, size // 2) for excerpt in sounding]
    if not joined:
        raise SparsekitError("there is nothing to learn from: the audio is too short")
    candidates = sliding_window_view(np.concatenate(joined), size)[:: max(1, size // MOST_OVERLAP)]
    powers = np.vecdot(candidates, candidates) / size
    chosen = rng.permutation(np.flatnonzero(powers > QUIETEST))[:count]
    return candidates[chosen] * sine_window(size, np.float32) / powers[chosen, None] ** 0.25
