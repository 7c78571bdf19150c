"""Find the words in a recording, or the times of a known transcript's."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from sparsekit.errors import SparsekitError
from sparsekit.models.recogniser import Recogniser
from sparsekit.tasks.recognise.graphs import Builder, Graph
from sparsekit.tasks.recognise.hearing import STRIDE, state_scores, stft_of
from sparsekit.tasks.recognise.search import Search
from sparsekit.tasks.recognise.vocabulary import numbered, words_in
from sparsekit.transforms.blocks import Recording

# These were chosen with benchmarks/words.py.
BIGRAM_SCALE, WORD_PENALTY = 0.7, 0.5
_BEAM, _ALIGNING_BEAM = 25.0, 600.0


class Word(NamedTuple):
    """In seconds."""

    word: str
    start: float
    end: float


class Transcript(NamedTuple):
    text: str
    words: list[Word]


@dataclass
class _Counted:
    """A recording that knows its length once it has been read."""

    recording: Recording
    seconds: float = 0

    def __post_init__(self) -> None:
        self.rate, self.channels = self.recording.rate, self.recording.channels

    def blocks(self) -> Iterator[np.ndarray]:
        for block in self.recording.blocks():
            self.seconds += len(block) / self.rate
            yield block


@dataclass(frozen=True)
class Transcriber:
    """A recogniser made ready for any number of recordings."""

    model: Recogniser

    @cached_property
    def _bigram(self) -> Graph:
        return Builder(self.model.vocabulary).bigram(BIGRAM_SCALE, WORD_PENALTY)

    def transcribe(self, recording: Recording, known: str | None, threads: int | None) -> Transcript:
        """In one pass. With a `known` transcript, its words are timed."""
        vocabulary, coder, counted = self.model.vocabulary, self.model.coder, _Counted(recording)
        spelled = None if known is None else words_in(known)
        if spelled is None:
            search = Search(self._bigram, _BEAM)
        else:
            search = Search(Builder(vocabulary).transcript(numbered(spelled, vocabulary)), _ALIGNING_BEAM)
        for outputs in state_scores(counted, self.model, threads):
            search.hear(outputs)
        found, is_whole = search.finish()
        if spelled and not is_whole:
            raise SparsekitError(
                f"only {len(found)} of its transcript's {len(spelled)} words fit: check that they belong"
            )
        row = STRIDE * stft_of(coder.design).hop / coder.rate
        texts = spelled or [vocabulary.words[number] for number, _, _ in found]
        words = [
            Word(text, round(first * row, 6), round(min(end * row, counted.seconds), 6))
            for text, (_, first, end) in zip(texts, found, strict=True)
        ]
        return Transcript(" ".join(texts), words)
