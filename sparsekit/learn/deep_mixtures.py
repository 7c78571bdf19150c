"""Noisy examples for the deep coder, each one new, so that little audio goes a long way."""

import hashlib
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import soxr
from scipy.fft import irfft, rfft

from sparsekit.models.deep_inputs import BINS, FRAME
from sparsekit.transforms.stft import Stft

FRAMES = 160
_STFT = Stft(FRAME, FRAME // 2)
_LENGTH = (FRAMES + 1) * _STFT.hop
_OCTAVES = np.log2(np.arange(BINS) + 2.0) - 1  # from 0 to 7


class Corpus(NamedTuple):
    """Mono float32 clips at the model's rate. `keep` is sound that is neither wanted nor noise."""

    clean: Sequence[np.ndarray]
    noise: Sequence[np.ndarray]
    keep: Sequence[np.ndarray] = ()

    def digest(self) -> str:
        """Tells one corpus from another, by the lengths of its clips."""
        return hashlib.sha256(repr([[len(clip) for clip in clips] for clips in self]).encode()).hexdigest()


class Example(NamedTuple):
    """Spectrograms of shape (FRAMES, BINS)."""

    noisy: np.ndarray
    target: np.ndarray
    wanted: np.ndarray  # the part of the target that is not there just to be kept
    has_kept_sound: bool


def _unit(values: np.ndarray) -> np.ndarray:
    return values * np.float32(1 / np.sqrt(np.vdot(values, values).real / values.size + 1e-20))


class Mixer:
    """Draws examples from a corpus. Levels are in dB."""

    def __init__(self, corpus: Corpus, rate: int) -> None:
        self.rate = rate
        self.corpus = Corpus(*([_unit(clip) for clip in clips if clip.any()] for clips in corpus))
        # A long clip is drawn more often than a short one, but cannot crowd out the variety of the rest.
        self.odds = {
            kind: np.cumsum([len(clip) ** 0.75 for clip in clips])
            for kind, clips in self.corpus._asdict().items()
        }
        self.rng = np.random.default_rng(0)

    def examples(self, count: int, seed: Sequence[int]) -> list[Example]:
        self.rng = np.random.default_rng(seed)
        return [self._example() for _ in range(count)]

    def _example(self) -> Example:
        wanted = target = self._voices()
        has_kept_sound = bool(self.corpus.keep) and self._chance(0.14)
        if has_kept_sound:
            kept = _unit(self._spectrogram(self._excerpt("keep", 0.6), 4))
            wanted = wanted * (self._level(-8, 14) if self._chance(0.35) else 0)
            target = _unit(wanted + kept)
        noise = sum(self._noise() * self._level(-12, 0) for _ in range(self.rng.choice([1, 1, 2, 2, 3])))
        nearly_clean = self._chance(0.3 if has_kept_sound else 0.07)
        snr = (22, 70) if nearly_clean else (2, 22) if has_kept_sound else (-3, 22)
        noise = _unit(np.asarray(noise)) / self._level(*snr)
        if not has_kept_sound and self._chance(0.04):
            wanted = target = target * 0
        channel = self._channel()
        return Example((target + noise) * channel, target * channel, wanted * channel, has_kept_sound)

    def _voices(self) -> np.ndarray:
        voice = self._excerpt("clean", 0.6 if self._chance(0.1) else 0.22)
        if self._chance(0.25):  # a pause, or a turn by a second and fainter voice
            turn = self._switch()
            other = self._excerpt("clean", 0.22) * self._level(-22, 0) if self._chance(0.6) else 0
            voice = voice * turn + other * (1 - turn)
        if self._chance(0.15):
            voice = self._reverberant(voice, self._level(-18, 2))
        # Not scaled to unit power, since that would make a voice of the breath in a pause.
        return self._spectrogram(voice, 3.5)

    def _noise(self) -> np.ndarray:
        kind = self.rng.choice(5, p=[0.64, 0.12, 0.09, 0.09, 0.06])
        noise = (self._recorded, self._babble, self._hiss, self._knocks, self._hum)[kind]()
        if self._chance(0.2):
            knots = self.rng.normal(0, 0.5, self.rng.integers(2, 20))
            noise = noise * np.interp(
                np.linspace(0, len(knots) - 1, _LENGTH), range(len(knots)), np.exp(knots)
            )
        if self._chance(0.04):
            noise = noise * self._switch()
        return _unit(
            self._spectrogram(
                noise, 4 if kind < 2 else 9, tilt=self.rng.normal(-0.5 if kind < 2 else -3, 2.5)
            )
        )

    def _recorded(self) -> np.ndarray:
        return self._excerpt("noise", 0.8)[:: -1 if self._chance(0.15) else 1]

    def _babble(self) -> np.ndarray:
        talkers = (self._excerpt("clean", 0) * self._level(-6, 0) for _ in range(self.rng.integers(5, 20)))
        return self._reverberant(np.asarray(sum(talkers)), self._level(-3, 12))

    def _hiss(self) -> np.ndarray:
        return self.rng.standard_normal(_LENGTH, np.float32)

    def _knocks(self) -> np.ndarray:
        envelope, decay = np.zeros(_LENGTH, np.float32), self.rate * 10 ** self.rng.uniform(-3, -1.2)
        knock = np.exp(-np.arange(int(6 * decay), dtype=np.float32) / decay)
        for start in self.rng.integers(_LENGTH, size=self.rng.integers(2, 40)):
            envelope[start : start + len(knock)] += knock[: _LENGTH - start] * self._level(-15, 0)
        return self._hiss() * (envelope + self._level(-50, -20))

    def _hum(self) -> np.ndarray:
        pitch = self.rng.choice([50, 60, 100, 120, 10 ** self.rng.uniform(1.5, 3.3)])
        count = int(np.clip(self.rate / 2 / pitch, 1, 100))
        partials = (
            self.rng.normal(size=(count, 2)) @ [1, 1j] * np.arange(1, count + 1) ** -self.rng.uniform(0, 2)
        )
        period = _unit(irfft(np.r_[0, partials], 8192))
        drift = np.linspace(1, 1 + self.rng.normal(0, 0.01) * self._chance(0.4), _LENGTH)
        return period[(np.cumsum(drift) * (pitch * 8192 / self.rate)).astype(int) % 8192]

    def _excerpt(self, kind: str, octaves: float) -> np.ndarray:
        """A random stretch of a random clip, played up to `octaves` higher or lower."""
        odds = self.odds[kind]
        clip = getattr(self.corpus, kind)[np.searchsorted(odds, self.rng.uniform(0, odds[-1]))]
        speed = 2 ** self.rng.uniform(-octaves, octaves) if self._chance(0.8) else 1
        needed = int(_LENGTH * speed) + 16
        start = self.rng.integers(max(1, len(clip) - needed))
        audio = np.resize(clip[start : start + needed], needed)
        return (audio if speed == 1 else soxr.resample(audio, speed, 1, "MQ"))[:_LENGTH]

    def _reverberant(self, audio: np.ndarray, tail_level: float) -> np.ndarray:
        length = min(int(self.rate * self.rng.uniform(0.15, 0.8)), _LENGTH // 2)
        tail = self.rng.standard_normal(length, np.float32) * np.logspace(0, -3, length, dtype=np.float32)
        tail[: self.rng.integers(20, 200)] = 0
        response = tail * np.float32(tail_level / np.linalg.norm(tail))
        response[0] = 1
        size = 1 << (_LENGTH + length).bit_length()
        return irfft(rfft(audio, size) * rfft(response / np.linalg.norm(response), size))[:_LENGTH]

    def _spectrogram(self, audio: np.ndarray, spread: float, tilt: float = 0) -> np.ndarray:
        """Through a random equaliser, with `spread` in dB and `tilt` in dB per octave."""
        knots = self.rng.normal(0, spread * self.rng.uniform(0.2, 1.3), self.rng.integers(3, 16))
        curve = np.interp(_OCTAVES, np.linspace(0, _OCTAVES[-1], len(knots)), knots) + tilt * (_OCTAVES - 3)
        return _STFT.forward(audio.astype(np.float32))[1:-1] * (10 ** (curve / 20)).astype(np.float32)

    def _channel(self) -> np.ndarray:
        """What a telephone, a codec or an edit lets through, of the voice and the noise alike."""
        passed = np.ones((FRAMES, BINS), np.float32)
        if self._chance(0.2):
            top = self.rng.uniform(0.43, 0.5) if self._chance(0.55) else self.rng.uniform(0.6, 1)
            passed *= np.clip((top * BINS - np.arange(BINS)) / self.rng.uniform(1, 8), 0, 1) ** 2
            if self._chance(0.3):
                passed *= np.clip(np.arange(BINS) / self.rng.uniform(3, 12), 0, 1) ** 3
        if self._chance(0.03):
            passed[self.rng.integers(FRAMES) :][: self.rng.integers(5, 60)] = 0
        return passed

    def _switch(self) -> np.ndarray:
        """A fade from 1 to 0, or back, at a random time."""
        fade = np.clip(
            (np.arange(_LENGTH, dtype=np.float32) - self.rng.uniform(0.2, 0.8) * _LENGTH) / 400, 0, 1
        )
        return fade if self._chance(0.5) else 1 - fade

    def _level(self, low: float, high: float) -> float:
        return 10 ** (self.rng.uniform(low, high) / 20)

    def _chance(self, probability: float) -> bool:
        return self.rng.random() < probability
