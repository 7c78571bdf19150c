"""Label a recording, or each window of it, in one pass and in bounded memory."""

import math
from collections.abc import Iterator
from functools import cached_property
from itertools import groupby
from typing import NamedTuple

import numpy as np
import soxr
from scipy.special import softmax

from sparsekit.errors import SparsekitError
from sparsekit.learn.class_exemplars import Matcher, band_frames
from sparsekit.learn.excerpts import mono
from sparsekit.learn.pooling import Encoder
from sparsekit.models.classifier import Classifier, Exemplars, Net
from sparsekit.threads import ordered_map
from sparsekit.transforms.blocks import Recording, stretches
from sparsekit.transforms.mel import log_mel, patches_in

# Longer audio is learned from and judged in pieces of this length.
PIECE_SECONDS = 5
SHORTEST_WINDOW = 0.05


class Piece(NamedTuple):
    start: float
    end: float
    samples: np.ndarray  # mono


class Verdict(NamedTuple):
    """`label` is None in silence, and where `probability`, which is the likeliest label's, is too low."""

    label: str | None
    probability: float
    probabilities: dict[str, float]
    start: float
    end: float
    windows: tuple["Verdict", ...] = ()


def pieces(recording: Recording, rate: int, seconds: float = PIECE_SECONDS) -> Iterator[Piece]:
    """Cut a recording up, at `rate`. A last piece of under half the length joins the one before it."""
    size = max(1, round(seconds * recording.rate))
    for samples, own, start in stretches(recording.blocks(), size, size // 2):
        part = mono(samples[own]) if samples[own].any() else np.zeros(0, np.float32)
        if len(part) and recording.rate != rate:
            part = soxr.resample(part, recording.rate, rate)
        yield Piece(start / recording.rate, (start + own.stop - own.start) / recording.rate, part)


class Judge:
    """A classifier made ready for any number of recordings."""

    def __init__(
        self, classifier: Classifier, window: float | None = None, min_probability: float = 0
    ) -> None:
        if window is not None and not SHORTEST_WINDOW <= window < math.inf:
            raise SparsekitError(f"the window must be {SHORTEST_WINDOW} s or more, not {window}")
        if not 0 <= min_probability <= 1:
            raise SparsekitError(f"min_probability must be from 0 to 1, not {min_probability}")
        self.classifier, self._window, self._least = classifier, window, min_probability

    def classify(self, recording: Recording, threads: int | None = 1) -> Verdict:
        """A stretch's logits are the mean of those of its pieces that have sound."""
        per_window = math.ceil(self._window / PIECE_SECONDS) if self._window else 1
        cut = pieces(
            recording, self.classifier.rate, self._window / per_window if self._window else PIECE_SECONDS
        )
        # Each row is a piece's end, its seconds of sound, and its logits times those seconds.
        rows = enumerate(ordered_map(self._weigh, cut, threads))
        total, start, windows = np.zeros(1 + len(self.classifier.labels)), 0.0, []
        for _, group in groupby(rows, lambda numbered: numbered[0] // per_window):
            block = np.array([row for _, row in group])
            sums, end = block[:, 1:].sum(axis=0), float(block[-1, 0])
            if self._window:
                windows.append(self._verdict(sums, start, end))
            total, start = total + sums, end
        return self._verdict(total, 0.0, start)._replace(windows=tuple(windows))

    def _weigh(self, piece: Piece) -> np.ndarray:
        if not piece.samples.any():
            return np.r_[piece.end, np.zeros(1 + len(self.classifier.labels))]
        match self.classifier.model:
            case Net(_, weights, biases):
                logits = (
                    self._encoder.features([log_mel(piece.samples, self.classifier.rate)])[0] @ weights
                    + biases
                )
            case Exemplars(spectra, _, sharpness):
                logits = sharpness * self._matcher.evidence(band_frames(piece.samples, spectra.bands))
        return np.r_[piece.end, (piece.end - piece.start) * np.r_[1, logits]]

    def _verdict(self, sums: np.ndarray, start: float, end: float) -> Verdict:
        if not sums[0]:
            return Verdict(None, 0.0, {}, start, end)
        probabilities = dict(zip(self.classifier.labels, softmax(sums[1:] / sums[0]).tolist(), strict=True))
        label = max(probabilities, key=probabilities.__getitem__)
        is_sure = probabilities[label] >= self._least
        return Verdict(label if is_sure else None, probabilities[label], probabilities, start, end)

    @cached_property
    def _encoder(self) -> Encoder:
        assert isinstance(self.classifier.model, Net)
        return Encoder(self.classifier.model.stack, patches_in)

    @cached_property
    def _matcher(self) -> Matcher:
        assert isinstance(self.classifier.model, Exemplars)
        return Matcher(self.classifier.model, len(self.classifier.labels))
