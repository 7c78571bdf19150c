"""Noisy examples for a deep coder, each one new, so that little audio goes a long way."""

from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from sparsekit.deep.fitting.dice import Dice
from sparsekit.deep.fitting.sounds import FRAMES, Sounds, Voice, at_unit_power, power


class Example(NamedTuple):
    """A spectrogram of shape (FRAMES, bins), and what each of a coder's three gains should leave of it."""

    noisy: np.ndarray
    kept: np.ndarray  # voice and music
    voice: np.ndarray
    dry: np.ndarray  # voice and music, without the voice's late echoes
    present: np.ndarray  # (FRAMES, 2): whether there is a voice, and music


class _Stock[Sound]:
    """Sounds that each serve a few examples, since making one costs as much as learning from it.

    A sound depends on its number alone, so a resumed fit draws what an unbroken one would.
    """

    SIZE = 128

    def __init__(self, make: Callable[[Dice], Sound], seed: tuple[int, int], new_per_example: float) -> None:
        self._sound = lru_cache(self.SIZE * 3 // 2)(lambda number: make(Dice((*seed, number))))
        self._new_per_example = new_per_example

    def draw(self, dice: Dice, example: int) -> Sound:
        # The stock starts small, so that a short fit does not spend its time on filling it.
        newest = int(example * self._new_per_example) + 8
        return self._sound(int(dice.integers(max(0, newest - self.SIZE), newest)))


class Mixer:
    """Makes the example of each number. Levels are in dB."""

    def __init__(self, sounds: Sounds, seed: int) -> None:
        self._seed, self._bins = seed, sounds.frame // 2 + 1
        self._bin_hz = sounds.rate / sounds.frame
        self._voices = _Stock(sounds.voice, (seed, 1), 0.5)
        self._noises = _Stock(sounds.noise, (seed, 2), 0.45)
        self._music = _Stock(sounds.music, (seed, 3), 0.12) if sounds.corpus.keep else None
        self._octaves = np.log2(np.arange(self._bins) + 2.0) - 4

    def example(self, number: int) -> Example:
        dice = Dice((self._seed, 0, number))
        first = self._voices.draw(dice, number)
        channel = self._channel(dice, first.wet.shape[1])
        wet, dry, speaking = self._speech(dice, number, first, channel)
        has_music = self._music is not None and dice.chance(0.24)
        if dice.chance(0.35 if has_music else 0.06):
            wet = dry = np.zeros_like(wet)
            speaking = np.zeros_like(speaking)

        kept, playing = wet, np.zeros(FRAMES, bool)
        if self._music and has_music:
            music = at_unit_power(self._coloured(dice, self._music.draw(dice, number), channel, 3.5))
            music *= dice.level(-24, 2) if speaking.any() else 1
            playing = ~playing
            if dice.chance(0.15):
                fade = _fade(dice)
                music, playing = music * fade, fade[:, 0] > 0.5
            kept = wet + music
            dry = kept if dry is wet else dry + music

        noise = self._noise(dice, number, channel)
        nearly_clean = dice.chance(0.35 if has_music else 0.07)
        snr = (28, 70) if nearly_clean else (5, 30) if has_music else (-6, 24)
        noise *= max(power(kept), 0.3) ** 0.5 / dice.level(*snr)
        example = Example(kept + noise, kept, wet, dry, np.stack([speaking, playing], axis=-1))
        if dice.chance(0.03):  # digital silence, as an edit or a gate leaves
            gap = np.arange(FRAMES) - dice.integers(-40, FRAMES)
            sounding = ((gap < 0) | (gap > dice.integers(5, 80)))[:, None]
            return Example(*(part * sounding for part in example))
        return example

    def _speech(self, dice: Dice, number: int, first: Voice, channel: np.ndarray) -> Voice:
        """One voice, or a turn by a second and fainter one."""
        voice = self._coloured_voice(dice, first, channel)
        if not dice.chance(0.15):
            return voice
        other = self._coloured_voice(dice, self._voices.draw(dice, number), channel)
        fade = _fade(dice)
        rest = (1 - fade) * np.float32(dice.level(-22, 0))
        return Voice(
            voice.wet * fade + other.wet * rest,
            voice.dry * fade + other.dry * rest,
            np.where(fade[:, 0] > 0.5, voice.present, other.present),
        )

    def _coloured_voice(self, dice: Dice, voice: Voice, channel: np.ndarray) -> Voice:
        gains = self._equaliser(dice, channel, 3.5, tilt=dice.normal(0.2, 0.8))
        wet = _filtered(voice.wet, gains)
        scale = np.float32((power(voice.wet) / power(wet)) ** 0.5)
        wet *= scale
        return Voice(
            wet, wet if voice.dry is voice.wet else _filtered(voice.dry, gains * scale), voice.present
        )

    def _noise(self, dice: Dice, number: int, channel: np.ndarray) -> np.ndarray:
        total = np.zeros((FRAMES, len(channel)), np.complex64)
        for _ in range(dice.choice([1, 1, 1, 2, 2, 3])):
            noise = self._coloured(dice, self._noises.draw(dice, number), channel, 4, dice.normal(0, 2))
            if dice.chance(0.15):
                noise *= dice.curve(np.arange(FRAMES), dice.integers(2, 20), 4.5)[:, None]
            if dice.chance(0.04):
                noise *= _fade(dice)
            noise *= dice.level(-15, 0) / power(noise) ** 0.5
            total += noise
        return at_unit_power(total)

    def _coloured(
        self, dice: Dice, spectrogram: np.ndarray, channel: np.ndarray, spread: float, tilt: float = 0
    ) -> np.ndarray:
        return _filtered(spectrogram, self._equaliser(dice, channel, spread, tilt))

    def _equaliser(self, dice: Dice, channel: np.ndarray, spread: float, tilt: float) -> np.ndarray:
        """Random gains for the channel's bins, with `spread` in dB and `tilt` in dB per octave."""
        curve = dice.curve(self._octaves, dice.integers(3, 18), spread * dice.uniform(0.2, 1.3))
        curve *= 10 ** (tilt * self._octaves / 20)
        return curve[: len(channel)] * channel

    def _channel(self, dice: Dice, voice_bins: int) -> np.ndarray:
        """What a sample rate, a telephone or a codec lets through, of the voice and the noise alike."""
        top = float(self._bins)
        if voice_bins < self._bins / 2 and dice.chance(0.85):
            # A narrow voice was recorded at 16 kHz, and may have been made lower or higher since.
            top = min(voice_bins, 8000 / self._bin_hz) if voice_bins < 10_000 / self._bin_hz else voice_bins
        if dice.chance(0.3):
            limits = [dice.uniform(3400, 4000), 8000, 8000, 11025, dice.uniform(5000, 22050)]
            top = min(top, dice.choice(limits) / self._bin_hz)
        bins = np.arange(min(int(top) + 1, self._bins))
        passed = np.clip((top + 1 - bins) / dice.ratio(1, 16), 0, 1) ** 2
        if dice.chance(0.4 if top * self._bin_hz < 4100 else 0.05):
            passed *= np.clip(bins / dice.uniform(3, 12), 0, 1) ** 3
        return passed.astype(np.float32)


def _filtered(spectrogram: np.ndarray, gains: np.ndarray) -> np.ndarray:
    """With as many bins as there are gains."""
    result = np.zeros((FRAMES, len(gains)), np.complex64)
    shared = min(len(gains), spectrogram.shape[1])
    np.multiply(spectrogram[:, :shared], gains[:shared].astype(np.complex64), out=result[:, :shared])
    return result


def _fade(dice: Dice) -> np.ndarray:
    """From 1 to 0, or back, at a random time, as a column."""
    fade = np.clip((np.arange(FRAMES, dtype=np.float32) - dice.uniform(0.2, 0.8) * FRAMES) / 2, 0, 1)[:, None]
    return fade if dice.chance(0.5) else 1 - fade
