"""Examples for a recogniser to learn from, each one new: another speed, voice, line and noise.

They are mixed as powers in fine mel bands, which costs far less than mixing samples.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from sparsekit.deep.fitting import noises
from sparsekit.deep.fitting.dice import Dice
from sparsekit.tasks.recognise.hearing import BANDS, STRIDE, cues_of, mel_filters, powers_of
from sparsekit.transforms.stft import Stft

FINE_BANDS = 100
BATCH_FRAMES = 1900
_LENGTH_STEP = 16 * STRIDE  # few shapes of batch, since torch prepares anew for each
_NOISE_FRAMES, _NOISES = 600, 200
# The shares of the examples that have each change.
NOISY, NARROW, WORDLESS = 0.6, 0.15, 0.06
SPEED, WARP = 1.15, 1.1  # the most by which time, and frequency, are stretched


class Utterance(NamedTuple):
    bands: np.ndarray  # (frames, FINE_BANDS) of power, with a mean of 1
    words: list[int]
    fewest_frames: int  # that its words fit in


class Examples:
    """Makes the batch of each number."""

    def __init__(
        self,
        utterances: Sequence[Utterance],
        recorded: Sequence[np.ndarray],
        rate: int,
        stft: Stft,
        seed: int,
    ) -> None:
        """`recorded` are noises, in the bands that the utterances have."""
        self._utterances, self._recorded, self._seed = utterances, recorded, seed
        fine, self._filters = (mel_filters(rate, stft.size, bands) for bands in (FINE_BANDS, BANDS))
        self._hertz = np.fft.rfftfreq(stft.size, 1 / rate)
        self._centres = np.maximum.accumulate(self._hertz @ fine) + 1e-3 * np.arange(FINE_BANDS)
        dice = Dice((seed, 1))
        makers = [noises.hiss, noises.knocks, noises.hum, noises.knocks, _calls] * (_NOISES // 5)
        self._made = [powers_of(make(dice, _NOISE_FRAMES * stft.hop, rate), stft) @ fine for make in makers]
        self._by_length = np.argsort([len(each.bands) for each in utterances], kind="stable")
        self._ends = np.cumsum([len(utterances[index].bands) for index in self._by_length])

    def batch(self, number: int) -> tuple[np.ndarray, list[int | None]]:
        """(examples, frames, bands, cues) of like length, and the utterance that each holds, if any."""
        dice = Dice((self._seed, 0, number))
        middle = int(np.searchsorted(self._ends, dice.uniform(0, self._ends[-1])))
        count = max(1, BATCH_FRAMES // len(self._utterances[self._by_length[middle]].bands))
        spread = max(count, len(self._ends) // 16)
        near = self._by_length[max(0, middle - spread) : middle + spread + 1]
        chosen = dice.choice(near, count).tolist()
        voices = [self._at_new_speed(dice, self._utterances[index]) for index in chosen]
        frames = -(-max(map(len, voices)) // _LENGTH_STEP) * _LENGTH_STEP
        held = [None if dice.chance(WORDLESS) else index for index in chosen][
            : max(1, BATCH_FRAMES // frames)
        ]
        mixtures = (
            self._mixture(dice, _padded(dice, voice, frames), index is not None)
            for voice, index in zip(voices, held, strict=False)
        )
        return np.stack([cues_of(each) for each in mixtures]), held

    def _at_new_speed(self, dice: Dice, utterance: Utterance) -> np.ndarray:
        length = len(utterance.bands)
        frames = max(round(length * dice.ratio(1 / SPEED, SPEED)), utterance.fewest_frames)
        return utterance.bands[(np.arange(frames) * length + dice.integers(length)) // frames]

    def _mixture(self, dice: Dice, voice: np.ndarray, has_words: bool) -> np.ndarray:
        coloured = voice * self._colour(dice, 3, 0.7)
        total, voice_power = coloured * has_words, _unraised(coloured, self._centres)
        if dice.chance(NOISY if has_words else 0.9):
            noise = np.sum([self._noise(dice, len(voice)) for _ in range(dice.integers(1, 3))], axis=0)
            noise *= np.float32(dice.level(-28, 0) ** 2 * voice_power / _unraised(noise, self._centres))
            beats = np.cos(np.float32(np.pi) * dice.random(total.shape, np.float32))
            total = total + noise + 1.4 * np.sqrt(total * noise) * beats
        return total @ self._channel(dice)

    def _noise(self, dice: Dice, frames: int) -> np.ndarray:
        if self._recorded and dice.chance(0.6):
            sources, spread = [self._recorded[int(dice.integers(len(self._recorded)))]], 3
        elif dice.chance(0.2):
            talkers = dice.integers(len(self._utterances), size=dice.integers(4, 10))
            sources, spread = [self._utterances[index].bands[::-1] for index in talkers], 3
        else:
            sources, spread = [self._made[dice.integers(len(self._made))]], 6
        rows = (each.take(np.arange(frames) + dice.integers(len(each)), 0, mode="wrap") for each in sources)
        noise = sum(rows, np.float32(1e-20)) * self._colour(dice, spread, 2, -3 * (spread > 3))
        if dice.chance(0.4):
            noise *= dice.curve(np.arange(frames), dice.integers(2, 3 + frames // 12), 4)[:, None] ** 2
        return noise / np.float32(_unraised(noise, self._centres))

    def _colour(self, dice: Dice, spread: float, tilts: float, tilt: float = 0) -> np.ndarray:
        """Gains of power, with a `spread` in dB, and tilts in dB for each octave."""
        octaves = np.log2(self._centres / 1000 + 0.05)
        slope = 10 ** (dice.normal(tilt, tilts) * octaves / 10)
        return (dice.curve(np.arange(FINE_BANDS), dice.integers(3, 12), spread) ** 2 * slope).astype(
            np.float32
        )

    def _channel(self, dice: Dice) -> np.ndarray:
        """(FINE_BANDS, BANDS), for a longer or shorter throat, and perhaps a line of 8 kHz."""
        places = np.interp(self._hertz * dice.ratio(1 / WARP, WARP), self._centres, np.arange(FINE_BANDS))
        spreading = np.maximum(1 - np.abs(places - np.arange(FINE_BANDS)[:, None]), 0)
        if dice.chance(NARROW):
            spreading *= np.clip((dice.uniform(3500, 4050) - self._hertz) / 300, 0, 1) ** 2
            spreading *= np.clip(self._hertz / dice.ratio(30, 400), 0, 1) ** 4
        return spreading.astype(np.float32) @ self._filters


def _calls(dice: Dice, length: int, rate: int) -> np.ndarray:
    """Birds, beeps and squeaks: a tone that wanders, and comes and goes."""
    places = np.arange(length)
    pitch = dice.ratio(200, rate / 4) * dice.curve(places, dice.integers(2, 80), dice.uniform(0, 2.5))
    return noises.tone(dice, np.minimum(pitch / rate, 0.45)) * dice.curve(places, dice.integers(8, 80), 15)


def _unraised(bands: np.ndarray, centres: np.ndarray) -> float:
    """The power that the sound had before its treble was raised, which is what an SNR is stated in."""
    return float(bands.mean(axis=0) @ (np.gradient(centres) / (centres**2 + 1e4))) + 1e-30


def _padded(dice: Dice, voice: np.ndarray, frames: int) -> np.ndarray:
    """With its own quietest frames around it, or digital silence."""
    quiet = np.argsort(voice.sum(axis=1), kind="stable")[: len(voice) // 10 + 1]
    padded = voice[dice.choice(quiet, frames)] * dice.chance(0.8)
    start = dice.integers(frames - len(voice) + 1)
    padded[start : start + len(voice)] = voice
    return padded
