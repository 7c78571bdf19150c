"""Set a finished recording's level: to a loudness under a true peak, or else so that it does not clip."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from sparsekit.errors import Warn
from sparsekit.measures.loudness import loudness
from sparsekit.models.shelf import Shelf
from sparsekit.transforms.peaks import limited

# A little under -1 dB, since meters differ. A lossy codec then adds peaks of its own.
_CEILING_DB, _LOSSY_CEILING_DB = -1.15, -2.0
_ROOM = 0.98  # the peak of audio that had to be turned down
_TOLERANCE = 0.1  # LU
_TRIALS = 6
_MOST_LIMITING_DB, _HEAVY_LIMITING_DB = 24, 10


@dataclass(frozen=True)
class Level:
    """With a `ceiling`, peaks are limited to it. `limited_db` is the most by which any was turned down."""

    audio: Shelf[np.ndarray]
    rate: int
    threads: int | None
    gain: float = 1
    ceiling: float | None = None
    lufs: float | None = None
    limited_db: float = 0

    def blocks(self) -> Iterator[np.ndarray]:
        if self.ceiling:
            return limited(self.audio, self.rate, self.gain, self.ceiling, self.threads)
        return (block * self.gain for block in self.audio)

    @property
    def figures(self) -> dict[str, float | None]:
        return {
            "gain_db": 20 * math.log10(self.gain),
            "limited_db": self.limited_db,
            "loudness_lufs": self.lufs,
        }


def set_level(
    audio: Shelf[np.ndarray],
    rate: int,
    channels: int,
    target: float | None,
    is_lossy: bool,
    threads: int | None,
    warn: Warn,
) -> Level:
    level = Level(audio, rate, threads)
    peak = max((max(float(block.max(initial=0)), -float(block.min(initial=0))) for block in audio), default=0)
    if target is not None:
        # At full scale, since the meter takes all that is very quiet for silence.
        lufs, true_peak = loudness(audio, rate, channels, 1 / (peak or 1))
        if lufs is not None:
            ceiling = 10 ** ((_LOSSY_CEILING_DB if is_lossy else _CEILING_DB) / 20)
            plain = replace(level, gain=10 ** ((target - lufs) / 20) / peak, lufs=target)
            if true_peak * peak * plain.gain <= ceiling:
                return plain
            return _with_limiter(replace(plain, ceiling=ceiling), channels, true_peak * peak, warn)
        warn("it is silent, or too short to have a loudness, so none was set")
    return replace(level, gain=_ROOM / peak) if peak > 1 - 2**-16 else level


def _with_limiter(level: Level, channels: int, true_peak: float, warn: Warn) -> Level:
    """Limiting takes some loudness away, so the gain is raised until it is back."""
    assert level.ceiling and level.lufs is not None
    target, fitting = level.lufs, 20 * math.log10(level.ceiling / true_peak)
    gain_db, slope, last = 20 * math.log10(level.gain), 1.0, None
    for _ in range(_TRIALS):
        level = replace(level, gain=10 ** (gain_db / 20), limited_db=gain_db - fitting)
        lufs = loudness(level.blocks(), level.rate, channels).lufs or target
        if abs(target - lufs) <= _TOLERANCE or level.limited_db >= _MOST_LIMITING_DB - 1e-6:
            break
        if last:
            slope = float(np.clip((lufs - last[1]) / (gain_db - last[0]), 0.2, 1))
        last, gain_db = (gain_db, lufs), min(gain_db + (target - lufs) / slope, fitting + _MOST_LIMITING_DB)
    if abs(target - lufs) > 5 * _TOLERANCE:
        warn(f"it reaches only {lufs:.1f} LUFS under the true peak: ask for less")
    elif level.limited_db > _HEAVY_LIMITING_DB:
        warn(f"its highest peaks were turned down by {level.limited_db:.0f} dB to reach that loudness")
    return replace(level, lufs=lufs)
