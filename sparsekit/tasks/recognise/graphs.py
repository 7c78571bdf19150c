"""Hidden Markov models as graphs: of one transcript, of any run of words, and of a bigram.

A state takes a frame, and a junction takes none. A unit is a state for its first frame, and a state that it
may then stay in (Povey and others, 2016). Junction 0 is the start.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from sparsekit.models.recogniser import ANY_CONTEXT, SILENCE, Vocabulary

JUNCTION = NO_WORD = -1
_DISCOUNT = 0.7  # of each count of a pair of words, for the pairs that the transcripts lack


class Graph(NamedTuple):
    """The arcs that leave node n are those from firsts[n] to firsts[n + 1]. Their weights are logarithms."""

    outputs: np.ndarray  # (nodes, 2): the coder's outputs that add up to a state's score, or JUNCTION
    firsts: np.ndarray
    targets: np.ndarray
    weights: np.ndarray
    words: np.ndarray  # the word that each arc ends, or NO_WORD
    end: int  # the junction at which a path must finish


class Builder:
    """Makes the graphs of one vocabulary, one at a time."""

    def __init__(self, vocabulary: Vocabulary) -> None:
        self._vocabulary, self._edge = vocabulary, len(vocabulary.words)
        self._ways: list[list[list[list[int]]]] = [[] for _ in vocabulary.words]
        numbers, lengths = vocabulary.pronunciations.T
        for number, units in zip(numbers, np.split(vocabulary.units, np.cumsum(lengths)[:-1]), strict=True):
            self._ways[number].append(units.tolist())
        self._outputs: list[tuple[int, int]] = []
        self._arcs: list[tuple[int, int, float, int]] = []

    def fewest_frames(self, words: Sequence[int]) -> int:
        return sum(min(map(len, self._ways[word])) for word in words)

    def transcript(self, words: Sequence[int]) -> Graph:
        before = self._pause()
        for word in words:
            self._word(word, before, before := self._pause(), 0)
        return self._graph(before)

    def any_words(self) -> Graph:
        """Each word is as likely as it is common. It is what a transcript competes with in fitting."""
        pause, counts = self._pause(), np.bincount(self._vocabulary.pairs[:, 1], self._vocabulary.pairs[:, 2])
        for word, count in enumerate(counts[:-1]):
            self._word(word, pause, pause, math.log(count / counts[:-1].sum()))
        return self._graph(pause)

    def bigram(self, scale: float, penalty: float) -> Graph:
        """Interpolated Kneser-Ney, with its logarithms scaled, less a penalty for each word."""
        firsts, seconds, counts = self._vocabulary.pairs.T
        start, fallback = self._pause(), self._node()
        afters = [*(self._pause() for _ in self._ways), start]
        befores = [*(self._node() for _ in self._ways), start]
        totals, kinds = np.bincount(firsts, counts), np.bincount(firsts)
        novelty, spare = np.bincount(seconds) / len(seconds), _DISCOUNT * kinds / totals
        chances = (counts - _DISCOUNT) / totals[firsts] + spare[firsts] * novelty[seconds]
        for first, second, chance in zip(firsts.tolist(), seconds.tolist(), chances.tolist(), strict=True):
            self._arc(afters[first], befores[second], scale * math.log(chance))
        for word, (after, before) in enumerate(zip(afters, befores, strict=True)):
            self._arc(after, fallback, scale * math.log(spare[word]))
            self._arc(fallback, before, scale * math.log(novelty[word]))
            if word != self._edge:
                self._word(word, before, after, -penalty)
        return self._graph(start)

    def _node(self, outputs: tuple[int, int] = (JUNCTION, JUNCTION)) -> int:
        self._outputs.append(outputs)
        return len(self._outputs) - 1

    def _arc(self, source: int, target: int, weight: float = 0, word: int = NO_WORD) -> None:
        self._arcs.append((source, target, weight, word))

    def _pause(self) -> int:
        """A junction, at which any amount of silence may pass."""
        junction, silence = self._node(), self._node((SILENCE, ANY_CONTEXT))
        self._arc(junction, silence)
        self._arc(silence, junction)
        return junction

    def _word(self, word: int, before: int, after: int, weight: float) -> None:
        for units in self._ways[word]:
            sources, entry = [before], weight - math.log(len(self._ways[word]))
            for phone, context in units:
                first, later = self._node((phone, context)), self._node((phone + 1, context + 1))
                for source in sources:
                    self._arc(source, first, entry)
                sources, entry = [first, later], 0
                for source in sources:
                    self._arc(source, later)
            for source in sources:
                self._arc(source, after, word=word)

    def _graph(self, end: int) -> Graph:
        arcs, outputs = np.array(self._arcs), np.array(self._outputs)
        self._outputs, self._arcs = [], []
        arcs = arcs[np.argsort(arcs[:, 0], kind="stable")]
        sources, targets, _, words = np.ascontiguousarray(arcs.T, np.int64)
        firsts = np.searchsorted(sources, np.arange(len(outputs) + 1))
        return Graph(outputs, firsts, targets, arcs[:, 2].copy(), words, end)
