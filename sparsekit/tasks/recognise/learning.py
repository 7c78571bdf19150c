"""Check recordings and their transcripts, and learn a recogniser from them. It loads torch only to fit."""

import hashlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from numbers import Real
from typing import NamedTuple

import numpy as np

from sparsekit.deep.fitting.fit import require_torch
from sparsekit.errors import SparsekitError
from sparsekit.models.deep_coder import Checkpoint, DeepCoder
from sparsekit.models.recogniser import Recogniser
from sparsekit.solvers.limits import whole_number
from sparsekit.tasks.recognise import hearing
from sparsekit.tasks.recognise.examples import BATCH_FRAMES, FINE_BANDS, Examples, Utterance
from sparsekit.tasks.recognise.graphs import Builder
from sparsekit.tasks.recognise.vocabulary import Lexicon, build_vocabulary, listed, numbered, words_in
from sparsekit.transforms.blocks import Recording
from sparsekit.transforms.excerpts import sample_excerpts

LOWEST_RATE, HIGHEST_RATE = 8000, 96_000
LONGEST_SECONDS, MOST_HOURS = 120, 20
# By default the audio is heard so many times, within these numbers of steps.
_PASSES, _FEWEST_STEPS, _MOST_STEPS = 60, 600, 30_000
_NOISE_ROOM = 6


class Transcribed(NamedTuple):
    name: str
    recording: Recording
    text: str


@dataclass(frozen=True)
class Settings:
    steps: int | None = None
    prune: float = 0
    rate: int = hearing.USUAL_RATE
    seed: int = 0

    def __post_init__(self) -> None:
        whole_number(1 if self.steps is None else self.steps, "steps")
        whole_number(self.seed, "the seed", 0)
        if whole_number(self.rate, "the rate", LOWEST_RATE) > HIGHEST_RATE:
            raise SparsekitError(f"the rate must be at most {HIGHEST_RATE} Hz, not {self.rate}")
        if not (isinstance(self.prune, Real) and 0 <= self.prune <= 0.99):
            raise SparsekitError(f"the share to prune must be from 0 to 0.99, not {self.prune!r}")
        require_torch("a recogniser")


class Lesson:
    """Reads all the audio, and names all that is wrong, before any fitting starts."""

    def __init__(
        self,
        given: Sequence[Transcribed],
        lexicon: Lexicon | None,
        noise: Iterable[Recording],
        settings: Settings,
    ) -> None:
        self._settings, rate = settings, settings.rate
        sentences = [words_in(each.text) for each in given]
        if not given:
            raise SparsekitError("there is nothing to learn from: give recordings and their transcripts")
        if empty := [each.name for each, words in zip(given, sentences, strict=True) if not words]:
            raise SparsekitError(
                f"the transcript has no words for {listed(empty)}: write them, or leave it out"
            )
        self.vocabulary = build_vocabulary(sentences, lexicon)
        self._builder = Builder(self.vocabulary)
        self.design = hearing.recogniser_design(rate, self.vocabulary.outputs)
        self._stft = hearing.stft_of(self.design)
        self._fine = hearing.mel_filters(rate, self._stft.size, FINE_BANDS)
        self._utterances = self._read(given, sentences)
        spans, rng = [(each, None) for each in noise], np.random.default_rng(settings.seed)
        excerpts = sample_excerpts(spans, rate, rng, _NOISE_ROOM).excerpts if spans else []
        self._noises = [self._bands(each) for each in excerpts if len(each) > self._stft.size]

        frames = sum(len(each.bands) for each in self._utterances)
        self.seconds = frames * self._stft.hop / rate
        self.steps = settings.steps or min(
            max(_PASSES * frames // (2 * BATCH_FRAMES), _FEWEST_STEPS), _MOST_STEPS
        )

    def _bands(self, signal: np.ndarray) -> np.ndarray:
        bands = hearing.powers_of(signal, self._stft) @ self._fine
        return bands / (bands.mean() or 1) if len(bands) else bands

    def _read(self, given: Sequence[Transcribed], sentences: list[list[str]]) -> list[Utterance]:
        rate, utterances, total = self._settings.rate, [], 0
        problems: dict[str, list[str]] = {}
        for (name, recording, _), sentence in zip(given, sentences, strict=True):
            blocks, words = [np.zeros(0, np.float32)], numbered(sentence, self.vocabulary)
            for block in hearing.resampled(recording, rate):
                blocks.append(block)
                if sum(map(len, blocks)) > LONGEST_SECONDS * rate:
                    break
            signal, fewest = np.concatenate(blocks), hearing.STRIDE * self._builder.fewest_frames(words)
            if len(signal) > LONGEST_SECONDS * rate:
                problems.setdefault(f"over {LONGEST_SECONDS} s long, so cut it into sentences", []).append(
                    name
                )
            elif not signal.any():
                problems.setdefault("silent", []).append(name)
            elif fewest * self._stft.hop > len(signal):
                problems.setdefault("the transcript is far too long for the audio", []).append(name)
            else:
                utterances.append(Utterance(self._bands(signal), words, fewest))
            if (total := total + len(signal)) > MOST_HOURS * 3600 * rate:
                raise SparsekitError(f"there is over {MOST_HOURS} hours of audio: give less")
        if problems:
            raise SparsekitError(
                "; ".join(f"{listed(names)}: {problem}" for problem, names in problems.items())
            )
        return utterances

    @property
    def fingerprint(self) -> str:
        """A checkpoint suits only the fit that has its fingerprint."""
        digest = hashlib.sha256(repr((self._settings, self.vocabulary.words)).encode())
        for bands, words, _ in self._utterances:
            digest.update(repr((len(bands), round(float(bands.std()), 2), words)).encode())
        digest.update(self.vocabulary.units.tobytes() + repr(list(map(len, self._noises))).encode())
        return digest.hexdigest()

    def run(self, threads: int | None, resumed: Checkpoint | None = None) -> Iterator[Checkpoint]:
        """Yields the beginning, and then after each step."""
        from sparsekit.deep.fitting import descent
        from sparsekit.tasks.recognise.fitting import fit_words

        rate, seed, prune = self._settings.rate, self._settings.seed, self._settings.prune
        yield (begun := resumed or descent.start(descent.untrained(self.design, rate, seed)))
        examples = Examples(self._utterances, self._noises, rate, self._stft, seed)
        sentences = [each.words for each in self._utterances]
        yield from fit_words(
            examples, sentences, self._builder, begun, steps=self.steps, prune=prune, threads=threads
        )

    def recogniser(self, coder: DeepCoder) -> Recogniser:
        return Recogniser(
            coder, hearing.mel_filters(coder.rate, self._stft.size, hearing.BANDS), self.vocabulary
        )
