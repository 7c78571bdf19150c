"""Mend clipped peaks, gaps, clicks and dropouts, and leave every other sample as it is."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from numbers import Real
from typing import NamedTuple

import numpy as np

from sparsekit.errors import SparsekitError, Warn
from sparsekit.models.shelf import Shelf
from sparsekit.tasks.restore import declipping, gaps
from sparsekit.tasks.restore.clipping import ClipLevels, find_clip_levels
from sparsekit.tasks.restore.faults import LONGEST_DROPOUT_SECONDS, find_dropouts, find_wraps
from sparsekit.tasks.restore.gaps import LONGEST_BRIDGED_SECONDS
from sparsekit.tasks.restore.ticks import find_ticks, tick_spans
from sparsekit.threads import ordered_map
from sparsekit.transforms.blocks import Recording, Stretch, stretches
from sparsekit.transforms.tracking import joined, runs

CLIPPING, WRAP = "clipping", "wrap"
_NEAR_SECONDS = 0.1  # clipped peaks this close are listed as one stretch
_STRETCH_SECONDS = 10
LOWEST_CLIP_LEVEL = 1e-10  # under the last bit of 32


@dataclass(frozen=True)
class Faults:
    """What to mend. `clip_level` replaces the search for the levels.

    A gap is its start and end in seconds, and perhaps its channel, from 0. A `sensitivity` above 1 finds more
    clicks, and more that are none.
    """

    declip: bool = True
    clip_level: float | None = None
    gaps: Sequence[Sequence[float]] = ()
    clicks: bool = False
    dropouts: bool = False
    sensitivity: float = 1

    def __post_init__(self) -> None:
        for gap in self.gaps:
            if (
                np.shape(gap) not in ((2,), (3,))
                or np.asarray(gap).dtype.kind not in "fiu"
                or not 0 <= gap[0] < gap[1]
            ):
                raise SparsekitError(f"gaps are pairs of a start and a later end in seconds, not {gap}")
        if not (isinstance(self.sensitivity, Real) and 0.1 <= self.sensitivity <= 10):
            raise SparsekitError(f"the sensitivity must be from 0.1 to 10, not {self.sensitivity!r}")
        if (level := self.clip_level) is not None:
            if not (isinstance(level, Real) and level >= LOWEST_CLIP_LEVEL):
                raise SparsekitError(f"clip_level must be above {LOWEST_CLIP_LEVEL:g}, not {level!r}")
            if not self.declip:
                raise SparsekitError("a clip level is for declipping: leave one or the other out")


class Change(NamedTuple):
    """Samples from `start` to before `end` were rebuilt. Channels count from 0."""

    start: int
    end: int
    channel: int
    kind: str


class _Patch(NamedTuple):
    places: tuple[np.ndarray, ...]
    values: np.ndarray
    clipped: int
    changes: list[Change]


class Restoration:
    """Does the work at once, so that the new peaks are known before `blocks` gives any audio.

    It is itself a `Recording`. `levels` are those of its clipping, if they have been found already.
    """

    def __init__(
        self,
        recording: Recording,
        faults: Faults,
        threads: int | None,
        warn: Warn,
        levels: ClipLevels | None = None,
    ) -> None:
        self._recording, self._faults, self._rate = recording, faults, recording.rate
        self.levels = levels or _levels(recording, faults)
        spans = np.reshape([gap[:2] for gap in faults.gaps], (-1, 2))
        self._gaps = np.minimum(np.rint(spans * self._rate), 2.0**62).astype(np.int64)
        self._gap_channels = np.array([(*gap, -1)[2] for gap in faults.gaps], int)  # -1 is all
        if (highest := self._gap_channels.max(initial=0)) >= recording.channels:
            raise SparsekitError(f"a gap is in channel {highest + 1}, and there are {recording.channels}")
        longest = float(np.diff(spans).max(initial=LONGEST_DROPOUT_SECONDS * faults.dropouts))
        # Both of two stretches that share a gap see all of it, with all the audio that it is rebuilt from.
        margin = round(LONGEST_BRIDGED_SECONDS * self._rate) + gaps.context_for(longest, self._rate)
        self._size = max(_STRETCH_SECONDS * self._rate // recording.channels, 2 * margin)
        self.length, self.clipped, self.lowest, self.highest = 0, 0, 0.0, 0.0
        self.changes: list[Change] = []
        self._patches: Shelf[_Patch] = Shelf()
        for patch in ordered_map(
            self._mend, self._counted(stretches(recording.blocks(), self._size, margin)), threads
        ):
            self._patches.append(patch)
            self.clipped += patch.clipped
            self.changes += patch.changes
            self.lowest = float(patch.values.min(initial=self.lowest))
            self.highest = float(patch.values.max(initial=self.highest))
        self._margin = margin
        for (start, end), channel in zip(self._gaps.tolist(), self._gap_channels.tolist(), strict=True):
            if start >= self.length:
                raise SparsekitError(
                    f"the gap at {start / self._rate:g} s starts after the end, "
                    f"at {self.length / self._rate:g} s: give gaps in seconds"
                )
            channels = range(recording.channels) if channel < 0 else [channel]
            self.changes += [Change(start, min(end, self.length), each, "gap") for each in channels]
        self.changes.sort()
        if any(end - start > LONGEST_BRIDGED_SECONDS * self._rate + 1 for start, end in self._gaps.tolist()):
            warn(f"a gap of over {LONGEST_BRIDGED_SECONDS} s cannot be bridged, and fades out in its middle")

    def excess_db(self, ceiling: float) -> float:
        """How far the rebuilt peaks pass `ceiling` or -1, rounded up to 0.1 dB. Under 0, they fit."""
        excess = max(self.highest / ceiling, -self.lowest)
        return math.ceil(200 * math.log10(excess)) / 10 if excess else -math.inf

    def _counted(self, parts: Iterator[Stretch]) -> Iterator[Stretch]:
        for part in parts:
            self.length += part.own.stop - part.own.start
            yield part

    @property
    def rate(self) -> int:
        return self._rate

    @property
    def channels(self) -> int:
        return self._recording.channels

    def blocks(self) -> Iterator[np.ndarray]:
        return (mended for mended, _ in self.pairs())

    def pairs(self, gain_db: float = 0) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Blocks of the mended audio, each with the block that it was made from, both at this gain."""
        parts = stretches(self._recording.blocks(), self._size, self._margin)
        for (samples, own, _), patch in zip(parts, self._patches, strict=True):
            block = samples[own].copy()
            block[patch.places] = patch.values
            gain = 10 ** (gain_db / 20)
            yield (block * gain, samples[own] * gain) if gain_db else (block, samples[own])

    def _mend(self, stretch: Stretch) -> _Patch:
        samples, own, start = stretch
        offset, mended = start - own.start, samples.T.copy()
        changes, count = [], 0
        for channel, signal in enumerate(mended):
            found, clipped = self._mend_channel(signal, channel, own, offset)
            count += clipped
            for kind, spans in found.items():
                begun = spans[(spans[:, 0] >= own.start) & (spans[:, 0] < own.stop)] + offset
                changes += [Change(first, last, channel, kind) for first, last in begun.tolist()]
        places = np.divmod(np.flatnonzero(mended.T[own] != samples[own]), len(mended))
        return _Patch(places, mended.T[own][places], count, changes)

    def _mend_channel(
        self, signal: np.ndarray, channel: int, own: slice, offset: int
    ) -> tuple[dict[str, np.ndarray], int]:
        """In place. Gives the spans of each kind of fault, and the number of clipped samples.

        Each kind is mended before the next is sought, or the ends of a dropout would count as clicks.
        """
        faults, rate, found = self._faults, self._rate, {}
        lower, upper = (float(side[channel]) for side in self.levels)
        clipped = (signal <= lower) | (signal >= upper)
        if faults.declip:
            found[WRAP] = find_wraps(signal, rate)
            for first, last in found[WRAP]:
                signal[first:last] -= 2 * np.sign(signal[first])
                clipped[first:last] = False
        missing = _marked(self._gaps[np.isin(self._gap_channels, (-1, channel))] - offset, len(signal))
        gaps.fill(signal, missing, own, rate)
        clipped &= ~missing
        if faults.dropouts:
            held = find_dropouts(signal, rate)
            found["dropout"] = held[np.array([not clipped[first:last].all() for first, last in held], bool)]
            gaps.fill(signal, missing := _marked(found["dropout"], len(signal)), own, rate)
            clipped &= ~missing
        if clipped[own].any():
            declipping.declip(signal, clipped, own, rate, lower, upper)
            found[CLIPPING] = joined(runs(clipped[own]) + own.start, _NEAR_SECONDS * rate)
        if faults.clicks:
            ticks = find_ticks(signal, rate, faults.sensitivity)
            signal -= ticks
            found["click"] = tick_spans(ticks, rate)
        return found, int(np.count_nonzero(clipped[own]))


def _marked(spans: np.ndarray, length: int) -> np.ndarray:
    marks = np.zeros(length, bool)
    for first, last in spans[(spans[:, 1] > 0) & (spans[:, 0] < length)]:
        marks[max(0, first) : last] = True
    return marks


def _levels(recording: Recording, faults: Faults) -> ClipLevels:
    if faults.declip and faults.clip_level is None:
        return find_clip_levels(recording)
    levels = np.full(recording.channels, faults.clip_level if faults.declip else np.inf)
    return ClipLevels(-levels, levels)
