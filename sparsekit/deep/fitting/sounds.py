"""Spectrograms of single voices, noises and music, each drawn from a corpus and changed at random.

A clip is played faster by taking longer frames of it, which spares resampling. A spectrogram has only the
bins that its clip reaches, so those of 16 kHz clips are narrower.
"""

from typing import NamedTuple

import numpy as np
import soxr
from scipy.fft import irfft, next_fast_len, rfft

from sparsekit.deep.fitting import noises
from sparsekit.deep.fitting.corpus import Corpus
from sparsekit.deep.fitting.dice import Dice
from sparsekit.transforms.excerpts import Clip
from sparsekit.transforms.stft import Stft
from sparsekit.transforms.tracking import running_mean

FRAMES = 240
EARLY_SECONDS = 0.05  # echoes up to this late belong to the dry sound, since they make speech clearer
_PRESENT = 2e-3  # of a voice's mean power, above which it counts as sounding


class Voice(NamedTuple):
    wet: np.ndarray  # (FRAMES, bins), as it reaches the microphone
    dry: np.ndarray  # the same array if there is no room
    present: np.ndarray  # (FRAMES,)


def power(values: np.ndarray) -> float:
    """The sum of squares for each row."""
    return float(np.vdot(values, values).real) / len(values) + 1e-20


def at_unit_power(values: np.ndarray) -> np.ndarray:
    return values * np.float32(power(values) ** -0.5)


class Sounds:
    """Draws sounds for a coder whose frames have `frame` samples at `rate`."""

    def __init__(self, corpus: Corpus, rate: int, frame: int) -> None:
        self.corpus, self.rate, self.frame = corpus, rate, frame
        # A long noise is drawn more often than a short one, but cannot crowd out the variety of the rest.
        self._odds = {
            kind: np.cumsum([(len(clip.samples) / clip.rate) ** exponent for clip in getattr(corpus, kind)])
            for kind, exponent in (("clean", 1), ("noise", 0.6), ("keep", 0.7), ("rooms", 0))
        }

    def voice(self, dice: Dice) -> Voice:
        """At the level at which its whole clip has unit power, so that a breath in a pause stays faint."""
        clip = self._clip(dice, "clean")
        stft = self._stft(dice, clip.rate, 0.55 if dice.chance(0.12) else 0.22)
        dry = self._phrases(dice, clip, _length(stft))
        if dice.chance(0.03):
            whisper = self._whispered(dice, dry, stft)
            return Voice(whisper, whisper, _is_present(whisper))
        if not dice.chance(0.3):
            spectrogram = self._spectrogram(dry, stft)
            if dice.chance(0.07):
                spectrogram = self._with_images(dice, spectrogram)
            return Voice(spectrogram, spectrogram, _is_present(spectrogram))
        response = self._room(dice, clip.rate)
        fade = np.clip((EARLY_SECONDS - np.arange(len(response)) / clip.rate) / 0.01 + 0.5, 0, 1)
        wet, dry = _convolved(dry, np.stack([response, response * fade.astype(np.float32)]))
        early = self._spectrogram(dry, stft)
        return Voice(self._spectrogram(wet, stft), early, _is_present(early))

    def music(self, dice: Dice) -> np.ndarray:
        clip = self._clip(dice, "keep")
        stft = self._stft(dice, clip.rate, 0.45)
        audio = _excerpt(dice, clip.samples, _length(stft))
        if dice.chance(0.15):
            audio = _convolved(audio, self._room(dice, clip.rate))
        return self._spectrogram(audio, stft)

    def noise(self, dice: Dice) -> np.ndarray:
        kind = dice.choice(5, p=[0.75, 0.08, 0.06, 0.08, 0.03])
        if kind == 1:
            return self._babble(dice)
        if kind == 0:
            clip = self._clip(dice, "noise")
            stft, rate = self._stft(dice, clip.rate, 0.8), clip.rate
            audio = _excerpt(dice, clip.samples, _length(stft))[:: -1 if dice.chance(0.1) else 1]
            if dice.chance(0.15):
                audio = noises.beating(dice, len(audio), rate, audio)
        else:
            stft, rate = Stft(self.frame, self.frame // 2), self.rate
            audio = (noises.hiss, noises.knocks, noises.hum)[kind - 2](dice, _length(stft), rate)
        if dice.chance(0.12):
            audio = _convolved(audio, self._room(dice, rate))
        spectrogram = self._spectrogram(audio, stft)
        if kind > 0:  # made white, where real noises mostly fall toward the treble
            octaves = np.log2(np.arange(spectrogram.shape[1], dtype=np.float32) + 2)
            slope = dice.normal(-3, 3) if kind == 2 else dice.normal(-1.5, 2)
            spectrogram *= 10 ** (slope * octaves / 20) * dice.curve(octaves, dice.integers(3, 40), 4)
        return spectrogram

    def _babble(self, dice: Dice) -> np.ndarray:
        clips = [self._clip(dice, "clean") for _ in range(dice.integers(10, 36))]
        rate = clips[0].rate
        stft = self._stft(dice, rate, 0.2)
        crowd = np.zeros(_length(stft), np.float32)
        for clip in (clip for clip in clips if clip.rate == rate):
            crowd += at_unit_power(_excerpt(dice, clip.samples, len(crowd))) * dice.level(-6, 0)
        return self._spectrogram(_convolved(crowd, self._room(dice, rate, direct=(-20, 0))), stft)

    def _phrases(self, dice: Dice, clip: Clip, length: int) -> np.ndarray:
        """A stretch of the clip. A short one is followed, after a pause, by others at its rate."""
        audio, rate = np.zeros(length, np.float32), clip.rate
        spare = len(clip.samples) - length
        place = -dice.integers(spare + 1) if spare > 0 else dice.integers(min(-spare, rate) + 1)
        if dice.chance(0.35):
            place += int(dice.uniform(-0.5, 0.6) * min(length, len(clip.samples)))
        while place < length:
            if clip.rate == rate:
                part = clip.samples[max(-place, 0) : length - place]
                audio[max(place, 0) :][: len(part)] = part * np.float32(power(clip.samples) ** -0.5)
                place += len(clip.samples)
            place += int(dice.ratio(0.05, 1.5) * rate)
            clip = self._clip(dice, "clean")
        return audio

    def _whispered(self, dice: Dice, audio: np.ndarray, stft: Stft) -> np.ndarray:
        """Breath with the voice's formants. Read speech has no whispers, which would then pass for noise."""
        voiced = self._spectrogram(audio, stft)
        formants = running_mean(running_mean(np.square(np.abs(voiced.T)), 4), 3).T
        bins = np.arange(voiced.shape[1], dtype=np.float32)
        thin = np.minimum(bins / dice.uniform(20, 45), 1) ** 2
        whisper = self._spectrogram(dice.hiss(len(audio)), stft) * np.sqrt(formants) * thin
        return at_unit_power(whisper) * np.float32(power(voiced) ** 0.5)

    def _with_images(self, dice: Dice, voice: np.ndarray) -> np.ndarray:
        """With copies in the treble, as an exciter or crude resampling makes. They belong to the voice."""
        bins = self.frame // 2 + 1
        width = min(voice.shape[1], bins // 3)
        wide = np.zeros((FRAMES, bins + width), voice.dtype)
        centre = int(dice.integers(width + bins // 6, bins))
        wide[:, centre : centre + width] = voice[:, :width]
        wide[:, centre - width : centre] = voice[:, :width][:, ::-1].conj()
        wide *= dice.level(-34, -12)
        wide[:, : voice.shape[1]] += voice
        return wide[:, :bins]

    def _room(self, dice: Dice, rate: int, direct: tuple[float, float] = (-3, 9)) -> np.ndarray:
        """An impulse response of unit energy, whose direct sound is changed by `direct` dB."""
        if self.corpus.rooms and dice.chance(0.8):
            room = self._clip(dice, "rooms")
            response = soxr.resample(room.samples, room.rate * dice.ratio(0.75, 1.2), rate, "LQ")
            response = response[max(0, np.abs(response).argmax() - rate // 1000) :][: rate * 3 // 2].copy()
        else:
            length = int(rate * dice.uniform(0.15, 1))
            response = dice.hiss(length) * np.logspace(0, -3, length, dtype=np.float32)
            response[: int(rate * dice.uniform(0.002, 0.015))] = 0
            response[0] = np.linalg.norm(response) * dice.level(-5, 10)
        response[: rate // 400] *= dice.level(*direct)
        return response / (np.linalg.norm(response) + np.float32(1e-20))

    def _clip(self, dice: Dice, kind: str) -> Clip:
        odds = self._odds[kind]
        return getattr(self.corpus, kind)[np.searchsorted(odds, dice.uniform(0, odds[-1]))]

    def _stft(self, dice: Dice, rate: int, octaves: float) -> Stft:
        """The transform under which audio at `rate` sounds up to `octaves` higher or lower."""
        speed = 2 ** round(dice.uniform(-octaves, octaves), 2) if dice.chance(0.85) else 1
        hop = next_fast_len(max(2, round(speed * self.frame / 2 * rate / self.rate)))
        return Stft(2 * hop, hop)

    def _spectrogram(self, audio: np.ndarray, stft: Stft) -> np.ndarray:
        """Scaled so that a frame's power is that of the audio."""
        spectrogram = stft.forward(audio)[1:-1, : self.frame // 2 + 1]
        return spectrogram * np.float32(2 / stft.size**0.5)


def _length(stft: Stft) -> int:
    return (FRAMES + 1) * stft.hop


def _excerpt(dice: Dice, samples: np.ndarray, length: int) -> np.ndarray:
    """A short clip is repeated."""
    if len(samples) < 2 * length:
        samples = np.resize(samples, len(samples) + length)
    start = dice.integers(len(samples) - length + 1)
    return samples[start : start + length]


def _convolved(audio: np.ndarray, responses: np.ndarray) -> np.ndarray:
    size = next_fast_len(len(audio) + responses.shape[-1], real=True)
    return irfft(rfft(audio, size) * rfft(responses, size), size)[..., : len(audio)]


def _is_present(spectrogram: np.ndarray) -> np.ndarray:
    return np.vecdot(spectrogram, spectrogram).real > _PRESENT
