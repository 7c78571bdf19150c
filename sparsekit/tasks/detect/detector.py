"""Say when things sound: score every frame, then join the frames that score well into events."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from math import inf
from typing import NamedTuple

import numpy as np

from sparsekit.deep.estimate import Hearing, aligned_frames, margin_frames, stft_for
from sparsekit.errors import SparsekitError
from sparsekit.models.deep_coder import DeepCoder
from sparsekit.models.spectra import Spectra
from sparsekit.solvers.convolutive import TINY
from sparsekit.solvers.masking import stretch_sizes
from sparsekit.solvers.sources import Sources, sounding
from sparsekit.tasks.detect.timeline import OVERLAP, Event, Timeline
from sparsekit.threads import ordered_map
from sparsekit.transforms.blocks import Recording, Stretch, at_unit_peak, stretches
from sparsekit.transforms.tracking import running_mean, runs

SPEECH = "speech"

_SPEECH_STRETCH_FRAMES = 2000
LOWEST_SPEECH_RATE = 4000
_PROMPT_SECONDS, _PROMPT_UNIT = 1.0, 8  # what is judged at once when events cannot wait, in so many frames
_SMOOTHING_FRAMES = 2
_FLOOR_QUANTILE = 0.15
# The share that a source has of its own bands when it is plainly there, which scores 1.
_PLAIN_SHARE = 0.6


class _Scoring(NamedTuple):
    """`score` takes (samples, channels) to (labels, frames) from 0 to 1. Frame n is around sample n * hop."""

    score: Callable[[np.ndarray], np.ndarray]
    hop: int
    size: int
    margin: int


@dataclass(frozen=True)
class Detector:
    """The choices of `detect`. `model` is a coder of speech, or the spectra of each sound by its label."""

    model: DeepCoder | Mapping[str, Spectra]
    threshold: float = 0.5
    min_gap: float = 0.25
    min_duration: float = 0.08

    def __post_init__(self) -> None:
        if not 0 < self.threshold < 1:
            raise SparsekitError(f"the threshold must be between 0 and 1, not {self.threshold}")
        if not (0 <= self.min_gap < inf and 0 <= self.min_duration < inf):
            raise SparsekitError(f"times must be 0 or more, not {self.min_gap} and {self.min_duration}")
        if OVERLAP in self.labels and len(self.labels) > 1:
            raise SparsekitError(f"{OVERLAP} labels sounds that come together: rename that dictionary")

    @property
    def labels(self) -> list[str]:
        return [SPEECH] if isinstance(self.model, DeepCoder) else list(self.model)

    def events(
        self, recording: Recording, threads: int | None, tell: Callable[[Event], None] | None = None
    ) -> tuple[list[Event], float]:
        """The events in order of their starts, and the recording's length in seconds. One pass.

        With `tell`, little is heard ahead, and it gets each event within a few seconds of its end.
        """
        score, hop, size, margin = self._scoring(recording)
        ahead = margin
        if tell:
            unit = hop * _PROMPT_UNIT
            size = ahead = min(size, max(1, round(_PROMPT_SECONDS * recording.rate / unit)) * unit)

        def scored(stretch: Stretch) -> tuple[np.ndarray, int, int]:
            samples, own, start = stretch
            scores = score(samples)[:, own.start // hop : -(-own.stop // hop)]
            return scores > self.threshold, start, start + own.stop - own.start

        timeline, length = Timeline(self.min_gap, self.min_duration, tell), 0
        parts = stretches(recording.blocks(), size, margin, ahead)
        for heard, start, length in ordered_map(scored, parts, 1 if tell else threads):
            for label, frames in zip(self.labels, heard, strict=True):
                edges = runs(frames)
                places = np.where(edges < len(frames), np.maximum(start + (edges - 0.5) * hop, 0), length)
                timeline.add(label, (places / recording.rate).tolist())
            timeline.advance((length - hop) / recording.rate)
        timeline.advance(inf)
        return sorted(timeline.events), length / recording.rate

    def _scoring(self, recording: Recording) -> _Scoring:
        rate = recording.rate
        if isinstance(self.model, DeepCoder):
            if rate < LOWEST_SPEECH_RATE:
                raise SparsekitError(f"speech cannot be told at {rate} Hz: give a dictionary of the sound")
            design, hop = self.model.design, stft_for(rate, self.model).hop
            step, margin = aligned_frames(design) * hop, margin_frames(design) * hop
            size = max(_SPEECH_STRETCH_FRAMES * hop // recording.channels // step * step, 2 * margin)
            return _Scoring(partial(_speech_scores, self.model, rate), hop, size, margin)
        sources = Sources.at_rate(list(self.model.values()), rate)
        stft = sources.bands.stft
        return _Scoring(partial(_source_scores, sources), stft.hop, *stretch_sizes(recording, stft, 1))


def _speech_scores(model: DeepCoder, rate: int, samples: np.ndarray) -> np.ndarray:
    """Channels are heard apart, since each may have its own talker, and their sum may cancel."""
    each = (at_unit_peak(channel[:, None])[0] for channel in samples.T)
    heard = (Hearing(signal, slice(0, len(samples)), rate, model).estimate for signal in each)
    scores = np.max([estimate.presence[0, :, 0] for estimate in heard], axis=0)
    return running_mean(scores, _SMOOTHING_FRAMES)[None] * samples.any()


def _source_scores(sources: Sources, samples: np.ndarray) -> np.ndarray:
    """How much each source has of the bands that its active atoms cover.

    A quiet bird over loud traffic has little of the whole, but much of its own bands. Atoms that only stand
    in for another sound fit badly, or stay near the floor, and both count against them.
    """
    frames = sources.frames(sources.bands.stft.forward(at_unit_peak(samples)[0]))
    models = sources.explain_with_background(frames)
    whole, own = models.sum(axis=0), models[:-1]
    floor = np.quantile(running_mean(frames, 1), _FLOOR_QUANTILE, axis=0)
    shares = own / (whole + np.abs(frames - whole) + floor) * sounding(frames)[:, None]
    held, total = (running_mean(each.sum(axis=2).T, _SMOOTHING_FRAMES).T for each in (own * shares, own))
    # Frames overlap four times, so the second is the one around the first sample.
    return np.minimum(held / (total + TINY) / _PLAIN_SHARE, 1)[:, 1:]
