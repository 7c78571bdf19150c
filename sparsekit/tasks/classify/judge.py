"""Label a recording, or each window of it, in one pass and in bounded memory."""

import math
from collections.abc import Iterator
from functools import cached_property
from itertools import groupby
from typing import NamedTuple

import numpy as np
import soxr
from scipy.special import softmax

from sparsekit.errors import SparsekitError, Warn
from sparsekit.models.classifier import AudioNet, Classifier, Exemplars, Net
from sparsekit.tasks.classify.exemplars import Matcher, band_frames
from sparsekit.tasks.classify.familiarity import familiarities, familiarity_by_fit
from sparsekit.tasks.classify.mel import log_mel, patches_in
from sparsekit.tasks.classify.pooling import Featuriser
from sparsekit.threads import ordered_map
from sparsekit.transforms.blocks import Recording, stretches
from sparsekit.transforms.excerpts import mono

# Longer audio is learned from and judged in segments of this length.
SEGMENT_SECONDS = 5
SHORTEST_WINDOW = 0.05


class Segment(NamedTuple):
    start: float
    end: float
    samples: np.ndarray  # mono


class Verdict(NamedTuple):
    """`label` is None in silence, and where `probability` is too low.

    `probabilities` compare the labels. `probability` is the highest, times how familiar the sound is.
    """

    label: str | None
    probability: float
    probabilities: dict[str, float]
    start: float
    end: float
    windows: tuple[Verdict, ...] = ()


def segments(recording: Recording, rate: int, seconds: float = SEGMENT_SECONDS) -> Iterator[Segment]:
    """Cut a recording up, at `rate`. A last segment of under half the length joins the one before it."""
    size = max(1, round(seconds * recording.rate))
    for samples, own, start in stretches(recording.blocks(), size, size // 2):
        part = mono(samples[own]) if samples[own].any() else np.zeros(0, np.float32)
        if len(part) and recording.rate != rate:
            part = soxr.resample(part, recording.rate, rate)
        yield Segment(start / recording.rate, (start + own.stop - own.start) / recording.rate, part)


class Judge:
    """A classifier made ready for any number of recordings."""

    def __init__(
        self, classifier: Classifier, window: float | None = None, min_probability: float = 0
    ) -> None:
        if not isinstance(classifier, Classifier):
            raise SparsekitError(f"give a classifier or its file, not a {type(classifier).__name__}")
        if window is not None and not SHORTEST_WINDOW <= window < math.inf:
            raise SparsekitError(f"the window must be {SHORTEST_WINDOW} s or more, not {window}")
        if not 0 <= min_probability <= 1:
            raise SparsekitError(f"min_probability must be from 0 to 1, not {min_probability}")
        self.classifier, self._window, self._least = classifier, window, min_probability

    def classify(self, recording: Recording, threads: int | None, warn: Warn) -> Verdict:
        """A stretch's logits are the mean of those of its segments that have sound."""
        per_window = math.ceil(self._window / SEGMENT_SECONDS) if self._window else 1
        cut = segments(
            recording, self.classifier.rate, self._window / per_window if self._window else SEGMENT_SECONDS
        )
        # Each row is a segment's end, its seconds of sound, and its logits and familiarities times those.
        rows = enumerate(ordered_map(self._weigh, cut, threads))
        total, start, windows = np.zeros(1 + 2 * len(self.classifier.labels)), 0.0, []
        for _, group in groupby(rows, lambda numbered: numbered[0] // per_window):
            block = np.array([row for _, row in group])
            sums, end = block[:, 1:].sum(axis=0), float(block[-1, 0])
            if self._window:
                windows.append(self._verdict(sums, start, end))
            total, start = total + sums, end
        if not total[0]:
            warn("it is silent, so it has no label")
        elif (rate := recording.rate) < self.classifier.rate:
            warn(f"at {rate} Hz it lacks treble that the classifier knows: learn with --rate {rate}")
        return self._verdict(total, 0.0, start)._replace(windows=tuple(windows))

    def _weigh(self, segment: Segment) -> np.ndarray:
        if not segment.samples.any():
            return np.r_[segment.end, np.zeros(1 + 2 * len(self.classifier.labels))]
        familiar = np.ones(len(self.classifier.labels))
        match self.classifier.model:
            case AudioNet(Net(_, weights, biases, centres), filters):
                bands = log_mel(segment.samples, self.classifier.rate, filters)
                features = self._featuriser.features([bands])[0]
                logits = features @ weights + biases
                familiar = familiarities(centres, features) if centres else familiar
            case Exemplars(spectra, _, sharpness, usual_misfit):
                evidence, misfit = self._matcher.weigh(band_frames(segment.samples, spectra.bands))
                logits = sharpness * evidence
                familiar *= familiarity_by_fit(misfit, usual_misfit) if usual_misfit else 1
        return np.r_[segment.end, (segment.end - segment.start) * np.r_[1, logits, familiar]]

    def _verdict(self, sums: np.ndarray, start: float, end: float) -> Verdict:
        if not sums[0]:
            return Verdict(None, 0.0, {}, start, end)
        labels, (logits, familiar) = self.classifier.labels, np.split(sums[1:] / sums[0], 2)
        probabilities, best = dict(zip(labels, softmax(logits).tolist(), strict=True)), int(logits.argmax())
        probability = probabilities[labels[best]] * float(familiar[best])
        return Verdict(
            labels[best] if probability >= self._least else None, probability, probabilities, start, end
        )

    @cached_property
    def _featuriser(self) -> Featuriser:
        assert isinstance(self.classifier.model, AudioNet)
        return Featuriser(self.classifier.model.net.stack, patches_in)

    @cached_property
    def _matcher(self) -> Matcher:
        assert isinstance(self.classifier.model, Exemplars)
        return Matcher(self.classifier.model, len(self.classifier.labels))
