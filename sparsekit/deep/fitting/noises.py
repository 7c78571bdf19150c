"""Made-up noises, which cover kinds that a few recordings would miss. Each is float32, at any level."""

import numpy as np
from scipy.fft import irfft, next_fast_len, rfft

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


def wavering(dice: Dice, noise: np.ndarray) -> np.ndarray:
    """A recorded noise at a speed that keeps changing, so that its tones bend as a voice's do."""
    samples = np.arange(len(noise))
    speeds = dice.curve(samples, int(dice.ratio(2, 40)), dice.ratio(0.3, 4))
    return np.interp(np.cumsum(speeds, dtype=float) % len(noise), samples, noise).astype(np.float32)


def hum(dice: Dice, length: int, rate: int) -> np.ndarray:
    """Mains hum and buzz, or a motor whose speed may drift."""
    pitch = dice.choice([50, 60, 100, 120, dice.ratio(30, 400), dice.ratio(400, rate / 3)])
    drift = np.linspace(1, 1 + dice.normal(0, 0.01) * dice.chance(0.4), length)
    return tone(dice, pitch * drift / rate)


def whine(dice: Dice, length: int, rate: int) -> np.ndarray:
    """Motors that step or glide between speeds, as in a printer, a drill or a servo, and a case that rings.

    Without these, all harmonics that move as fast as syllables would be a voice.
    """
    total = np.zeros(length, np.float32)
    usual_pitch, usual_run = dice.ratio(70, 1500), rate * dice.ratio(0.06, 1.5)
    for _ in range(dice.choice([1, 1, 2, 3])):
        runs = usual_run * 2 ** dice.normal(0, dice.uniform(0, 1.2), 64)
        ends = np.cumsum(runs) - dice.uniform(0, runs[0])
        knots = np.stack([ends - runs * (1 - dice.ratio(0.03, 0.99)), ends], axis=1).ravel()
        speeds = 2 ** dice.normal(0, dice.uniform(0.1, 0.8), dice.integers(2, 12))
        pitches = dice.choice(np.minimum(usual_pitch * speeds, rate / 4), len(runs))
        levels = 10 ** (dice.normal(0, 0.2, len(runs))) * (dice.random(len(runs)) > dice.uniform(-0.3, 0.4))
        pitch, level = (np.interp(np.arange(length), knots, each.repeat(2)) for each in (pitches, levels))
        pitch *= dice.curve(np.arange(length), int(dice.ratio(20, 2000)), dice.ratio(0.005, 0.3))
        motor = tone(dice, pitch / rate)
        rattle = dice.hiss(length) * (motor if dice.chance(0.5) else motor.std()) * dice.level(-35, -3)
        total += (motor + rattle) * (level * dice.level(-12, 0) / motor.std())
        usual_pitch *= dice.ratio(0.5, 2)
    size = next_fast_len(length, real=True)
    octaves = np.log2(np.arange(size // 2 + 1) * rate / size + 60)
    case = dice.curve(octaves, dice.integers(8, 80), dice.uniform(2, 11))
    return irfft(rfft(total + dice.hiss(length) * np.float32(1e-3), size) * case, size)[:length]


def tone(dice: Dice, cycles_per_sample: np.ndarray) -> np.ndarray:
    count = int(np.clip(0.5 / cycles_per_sample.max(), 1, 150))
    partials = dice.normal(size=(count, 2)) @ [1, 1j] * np.arange(1, count + 1) ** -dice.uniform(0, 2)
    period = irfft(np.r_[0, partials], _PERIOD).astype(np.float32)
    return period[(np.cumsum(cycles_per_sample) * _PERIOD).astype(int) % _PERIOD]
