"""Made-up noises, which cover kinds that a few recordings would miss. Each is float32, at any level."""

import numpy as np
from scipy.fft import irfft, rfft

from sparsekit.deep.fitting.dice import Dice

_PERIOD = 8192  # samples in the table of one period of a tone


def hiss(dice: Dice, length: int, rate: int) -> np.ndarray:
    return dice.hiss(length)


def knocks(dice: Dice, length: int, rate: int) -> np.ndarray:
    """Keys, steps, cutlery, crackle or paper: a few struck objects, each of which sounds many times."""
    total = dice.hiss(length) * np.float32(dice.level(-75, -35))
    decay, count = rate * dice.ratio(3e-4, 0.06), dice.ratio(2, 60)
    size = min(1 << int(6 * decay + 256).bit_length(), length)
    envelope = np.exp(-np.arange(size, dtype=np.float32) / decay)
    octaves = np.log2(np.arange(size // 2 + 1) * rate / size + 60)
    for _ in range(dice.integers(1, 4)):
        resonances = dice.curve(octaves, dice.integers(5, 120), dice.uniform(2, 12))
        if dice.chance(0.3):
            starts = np.arange(dice.uniform(0, length / count), length, length / count)
        else:  # in flurries
            starts = dice.choice(dice.uniform(0, length, 6), int(count)) + dice.normal(
                0, rate / 5, int(count)
            )
        for start in starts.astype(int) % length:
            knock = irfft(rfft(dice.hiss(size)) * resonances, size) * envelope
            total[start : start + size] += knock[: length - start] * (dice.level(-18, 0) / resonances.std())
    return total


def beating(dice: Dice, length: int, rate: int, noise: np.ndarray) -> np.ndarray:
    """Loud moments of a recorded noise, in turn and at a pace, as steps, a hammer or a machine sound.

    Without these, all that has a beat would be music.
    """
    period = rate * dice.ratio(0.12, 1.1)
    size = min(int(period * dice.uniform(0.4, 1.6)), len(noise))
    energy = np.cumsum(np.square(noise[: len(noise) - size + 1]), dtype=np.float64)
    moments = np.searchsorted(energy, dice.uniform(0, energy[-1], dice.integers(1, 7)))
    time = np.arange(size, dtype=np.float32) / size
    envelope = np.minimum(time * dice.ratio(20, 400), 1) * (1 - time) ** dice.ratio(1, 12)
    hits = [noise[max(0, moment - size // 20) :][:size] * envelope for moment in moments]
    starts = np.arange(dice.uniform(0, period), length, period)
    starts = np.abs(starts + dice.normal(0, period * dice.ratio(0.003, 0.12), len(starts)))
    total = dice.hiss(length) * np.float32(noise.std() * dice.level(-70, -25))
    unevenness = dice.uniform(1, 12)
    for index, start in enumerate(starts.astype(int) % length):
        total[start : start + size] += hits[index % len(hits)][: length - start] * dice.level(-unevenness, 0)
    return total


def hum(dice: Dice, length: int, rate: int) -> np.ndarray:
    """Mains hum and buzz, or a motor whose speed may drift."""
    pitch = dice.choice([50, 60, 100, 120, dice.ratio(30, 400), dice.ratio(400, rate / 3)])
    drift = np.linspace(1, 1 + dice.normal(0, 0.01) * dice.chance(0.4), length)
    return tone(dice, pitch * drift / rate)


def tone(dice: Dice, cycles_per_sample: np.ndarray) -> np.ndarray:
    count = int(np.clip(0.5 / cycles_per_sample.max(), 1, 150))
    partials = dice.normal(size=(count, 2)) @ [1, 1j] * np.arange(1, count + 1) ** -dice.uniform(0, 2)
    period = irfft(np.r_[0, partials], _PERIOD).astype(np.float32)
    return period[(np.cumsum(cycles_per_sample) * _PERIOD).astype(int) % _PERIOD]
