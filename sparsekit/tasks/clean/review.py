"""What a listener should check in a cleaned recording, and whether to doubt it."""

import heapq
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from sparsekit.tasks.clean.cleaning import Cleaning
from sparsekit.transforms.blocks import Recording, energy, stretches
from sparsekit.transforms.offset import without_offset

MOMENT_SECONDS = 3
_HEAVY_CLIPPING, _HEAVY_REMOVAL_DB, _HEAVY_LIMITING_DB = 0.05, 6, 6
_SPEECH_LOST = 0.7  # of its share before


class Moment(NamedTuple):
    """Mono samples, both at the gain of the result."""

    start: float  # seconds
    before: np.ndarray
    after: np.ndarray


def moments(original: Recording, cleaning: Cleaning, count: int) -> list[Moment]:
    """Those in which most was changed while something was kept: there, harm would be heard."""
    size, gain = MOMENT_SECONDS * original.rate, cleaning.level.gain

    def scored() -> Iterator[tuple[float, Moment]]:
        streams = (stretches(each.blocks(), size, 0, size // 2) for each in (original, cleaning))
        for before, after in zip(*streams, strict=True):
            old, new = without_offset(before.samples[before.own]) * gain, after.samples[after.own]
            moment = Moment(before.start / original.rate, old.mean(axis=1), new.mean(axis=1))
            yield energy(new - old) * energy(new) ** 0.5, moment

    chosen = heapq.nlargest(count, scored(), key=lambda each: each[0])
    return sorted((moment for _, moment in chosen), key=lambda moment: moment.start)


def doubts(figures: dict[str, Any], before: dict[str, Any], after: dict[str, Any]) -> list[str]:
    """From the figures of the cleaning, and those of surveys before and after it."""
    found = []
    if before["clipped_share"] > _HEAVY_CLIPPING:
        found.append(f"{before['clipped_share']:.0%} of it was clipped, so the rebuilt peaks are rough")
    if figures["removed_db"] > _HEAVY_REMOVAL_DB:
        found.append(f"most of its energy was taken for noise ({figures['removed_db']:.0f} dB)")
    if (after["speech_share"] or 0) < _SPEECH_LOST * (before["speech_share"] or 0) - 0.02:
        found.append("less speech is heard in it than before")
    if figures["model"] == "speech+general":
        found.append("it has speech in only a part, and the rest was cleaned more gently")
    if after["hum_hz"]:
        found.append(f"some hum is left at {after['hum_hz']:.0f} Hz")
    if figures["limited_db"] > _HEAVY_LIMITING_DB:
        found.append(f"its peaks were limited by up to {figures['limited_db']:.0f} dB")
    return found
