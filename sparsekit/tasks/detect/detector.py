"""Say when things sound: score every frame, then join the frames that score well into events."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from math import inf
from typing import NamedTuple

import numpy as np

from sparsekit.deep.estimate import aligned_frames, margin_frames, stft_for
from sparsekit.errors import SparsekitError
from sparsekit.models.deep_coder import DeepCoder
from sparsekit.models.spectra import Spectra
from sparsekit.solvers.masking import stretch_sizes
from sparsekit.solvers.sources import Sources
from sparsekit.tasks.detect.scores import Scores, source_scores, speech_scores
from sparsekit.tasks.detect.timeline import OVERLAP, Event, Timeline
from sparsekit.threads import ordered_map
from sparsekit.transforms.blocks import Recording, Stretch, stretches
from sparsekit.transforms.tracking import runs

SPEECH = "speech"

_SPEECH_STRETCH_FRAMES = 2000
LOWEST_SPEECH_RATE = 4000
_PROMPT_SECONDS, _PROMPT_UNIT = 1.0, 8  # what is judged at once when events cannot wait, in so many frames
_PROMPT_PAST_SECONDS = 10  # from which the background is then learned
_BAND_SHARES = (0.03, 0.97)


class _Scoring(NamedTuple):
    """`score` takes a stretch of `size` samples, with a `margin` on each side."""

    score: Callable[[np.ndarray], Scores]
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
    def _has_spectra(self) -> bool:
        return not isinstance(self.model, DeepCoder)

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
            margin = (
                max(margin, _PROMPT_PAST_SECONDS * recording.rate // unit * unit)
                if self._has_spectra
                else margin
            )

        def heard_in(stretch: Stretch) -> tuple[list[Event], int]:
            samples, own, start = stretch
            (scores, extents, edges), end = score(samples), start + own.stop - own.start
            frames, events = slice(own.start // hop, -(-own.stop // hop)), []
            for label, levels, where in zip(self.labels, scores[:, frames], extents[:, frames], strict=True):
                for first, last in runs(levels > self.threshold).tolist():
                    began = max(start + (first - 0.5) * hop, 0)
                    ended = start + (last - 0.5) * hop if last < len(levels) else end
                    peak, band = float(levels[first:last].max()), _band(where[first:last].sum(axis=0), edges)
                    events.append(Event(began / recording.rate, ended / recording.rate, label, peak, *band))
            return events, end

        timeline, length = Timeline(self.min_gap, self.min_duration, tell), 0
        parts = stretches(recording.blocks(), size, margin, ahead)
        for heard, length in ordered_map(heard_in, parts, 1 if tell else threads):
            for event in heard:
                timeline.add(event)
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
            return _Scoring(partial(speech_scores, self.model, rate), hop, size, margin)
        sources = Sources.at_rate(list(self.model.values()), rate)
        stft = sources.bands.stft
        return _Scoring(partial(source_scores, sources), stft.hop, *stretch_sizes(recording, stft, 1))


def _band(weights: np.ndarray, edges: np.ndarray) -> list[float]:
    """The frequencies between which nearly all of the weight lies."""
    shares = np.r_[0, np.cumsum(weights + 1e-9 * weights.max() + 1e-30, dtype=float)]
    return np.interp(_BAND_SHARES, shares / shares[-1], edges).tolist()
