"""Mend clipped peaks, gaps, clicks and dropouts, and leave every other sample as it is."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from numbers import Real
from typing import NamedTuple

import numpy as np

from sparsekit.errors import SparsekitError, Warn
from sparsekit.models.shelf import Shelf
from sparsekit.tasks.restore.clipping import ClipLevels, find_clip_levels
from sparsekit.tasks.restore.faults import LONGEST_DROPOUT_SECONDS, find_clicks, find_dropouts
from sparsekit.tasks.restore.inpainting import inpaint
from sparsekit.threads import ordered_map
from sparsekit.transforms.blocks import Recording, Stretch, stretches
from sparsekit.transforms.stft import Stft
from sparsekit.transforms.tracking import runs

# Speech suits the first and held notes the last.
_FRAME_SECONDS = (0.046, 0.093, 0.186)
# Frames are stretched until the shortest spans a gap, up to this length. A longer gap fades in its middle.
LONGEST_BRIDGED_SECONDS = 0.25
# The first and last threshold at 44.1 kHz, as multiples of the clipping level or of the peak around a gap.
_CLIPPING_THRESHOLDS, _GAP_THRESHOLDS = (1.0, 0.003), (1.0, 0.0003)
# More rounds gain a little more. Low rates can afford them, so they follow the rate between these limits.
_ROUNDS_AT_44100, _MOST_ROUNDS = 105, 270
_STRETCH_SECONDS = 6
LOWEST_CLIP_LEVEL = 1e-10  # under the last bit of 32


@dataclass(frozen=True)
class Faults:
    """What to mend. `gaps` are in seconds, and `clip_level` replaces the search for the levels."""

    declip: bool = True
    clip_level: float | None = None
    gaps: Sequence[tuple[float, float]] = ()
    clicks: bool = False
    dropouts: bool = False

    def __post_init__(self) -> None:
        for gap in self.gaps:
            if np.shape(gap) != (2,) or np.asarray(gap).dtype.kind not in "fiu" or not 0 <= gap[0] < gap[1]:
                raise SparsekitError(f"gaps are pairs of a start and a later end in seconds, not {gap}")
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
    """Does the work at once, so that the new peaks are known before `blocks` gives any audio."""

    def __init__(self, recording: Recording, faults: Faults, threads: int | None, warn: Warn) -> None:
        self._recording, self._faults, self._rate = recording, faults, recording.rate
        self.levels = _levels(recording, faults)
        self._gaps = np.minimum(np.rint(np.reshape(faults.gaps, (-1, 2)) * self._rate), 2.0**62).astype(
            np.int64
        )
        longest = max(
            [LONGEST_DROPOUT_SECONDS * faults.dropouts, *(end - start for start, end in faults.gaps)]
        )
        # Both of two stretches that share a gap see all of it, with all the audio that it is rebuilt from.
        margin = (
            round(LONGEST_BRIDGED_SECONDS * self._rate)
            + _transforms(self._rate, _stretching(longest))[-1].size
        )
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
        for start, end in self._gaps.tolist():
            if start >= self.length:
                raise SparsekitError(
                    f"the gap at {start / self._rate:g} s starts after the end, "
                    f"at {self.length / self._rate:g} s: give gaps in seconds"
                )
            self.changes += [
                Change(start, min(end, self.length), n, "gap") for n in range(recording.channels)
            ]
        self.changes.sort()
        if any(end - start > LONGEST_BRIDGED_SECONDS * self._rate + 1 for start, end, _, _ in self.changes):
            warn(f"a gap of over {LONGEST_BRIDGED_SECONDS} s cannot be bridged, and fades out in its middle")

    def excess_db(self, ceiling: float) -> float:
        """How far the rebuilt peaks pass `ceiling` or -1, rounded up to 0.1 dB. Under 0, they fit."""
        excess = max(self.highest / ceiling, -self.lowest)
        return math.ceil(200 * math.log10(excess)) / 10 if excess else -math.inf

    def _counted(self, parts: Iterator[Stretch]) -> Iterator[Stretch]:
        for part in parts:
            self.length += part.own.stop - part.own.start
            yield part

    def blocks(self, gain_db: float = 0) -> Iterator[np.ndarray]:
        parts = stretches(self._recording.blocks(), self._size, self._margin)
        for (samples, own, _), patch in zip(parts, self._patches, strict=True):
            block = samples[own].copy()
            block[patch.places] = patch.values
            yield block * 10 ** (gain_db / 20)

    def _mend(self, stretch: Stretch) -> _Patch:
        samples, own, start = stretch
        offset, mended = start - own.start, samples.T.copy()
        marked = np.zeros(len(samples), bool)
        for first, last in self._gaps[
            (self._gaps[:, 1] > offset) & (self._gaps[:, 0] < offset + len(marked))
        ]:
            marked[max(0, first - offset) : last - offset] = True
        finders: dict[str, Callable[[np.ndarray, int], np.ndarray]] = {
            **({"dropout": find_dropouts} if self._faults.dropouts else {}),
            **({"click": find_clicks} if self._faults.clicks else {}),
        }
        changes, count = [], 0
        for channel, (signal, lower, upper) in enumerate(zip(mended, *self.levels, strict=True)):
            clipped = ((signal <= lower) | (signal >= upper)) & ~marked
            _fill(signal, marked, own, self._rate)
            # Each kind is mended before the next is sought, or the ends of a dropout would count as clicks.
            for kind, find in finders.items():
                missing = np.zeros(len(signal), bool)
                for first, last in find(signal, self._rate).tolist():
                    if kind == "click" or not clipped[first:last].all():
                        missing[first:last] = True
                        if own.start <= first < own.stop:
                            changes.append(Change(first + offset, last + offset, channel, kind))
                _fill(signal, missing, own, self._rate)
                clipped &= ~missing
            _declip(signal, clipped, own, self._rate, lower, upper)
            count += int(np.count_nonzero(clipped[own]))
        places = np.nonzero(mended.T[own] != samples[own])
        return _Patch(places, mended.T[own][places], count, changes)


def _levels(recording: Recording, faults: Faults) -> ClipLevels:
    if faults.declip and faults.clip_level is None:
        return find_clip_levels(recording)
    levels = np.full(recording.channels, faults.clip_level if faults.declip else np.inf)
    return ClipLevels(-levels, levels)


@cache
def _transforms(rate: int, stretching: int) -> list[Stft]:
    return [Stft.lasting(seconds * stretching, rate) for seconds in _FRAME_SECONDS]


def _stretching(gap_seconds: float) -> int:
    return max(1, round(min(gap_seconds, LONGEST_BRIDGED_SECONDS) / _FRAME_SECONDS[0]))


def _thresholds(first_and_last: tuple[float, float], rate: int) -> np.ndarray:
    rounds = min(max(_ROUNDS_AT_44100 * 44100 // rate, _ROUNDS_AT_44100), _MOST_ROUNDS)
    # A partial's coefficients grow with the root of the number of samples in a frame.
    return np.geomspace(*first_and_last, rounds) * math.sqrt(rate / 44100)


def _zones(missing: np.ndarray, own: slice, context: int) -> Iterator[slice]:
    """The stretches to solve: missing samples that `own` depends on, with `context` around them."""
    places = np.flatnonzero(missing)
    places = places[(places >= own.start - context) & (places < own.stop + context)]
    for group in np.split(places, np.flatnonzero(np.diff(places) > 2 * context) + 1):
        if len(group) and group[0] < own.stop and group[-1] >= own.start:
            yield slice(max(0, group[0] - context), group[-1] + 1 + context)


def _declip(
    signal: np.ndarray, clipped: np.ndarray, own: slice, rate: int, lower: float, upper: float
) -> None:
    transforms, level = _transforms(rate, 1), float(min(-lower, upper))
    for zone in _zones(clipped, own, transforms[-1].size):
        part, places = signal[zone], np.flatnonzero(clipped[zone])
        above = part[places] > 0
        bounds = np.where(above, upper, -np.inf), np.where(above, np.inf, lower)
        scaled_bounds = (bounds[0] / level).astype("f4"), (bounds[1] / level).astype("f4")
        thresholds = _thresholds(_CLIPPING_THRESHOLDS, rate)
        values = inpaint((part / level).astype("f4"), places, scaled_bounds, transforms, thresholds)
        part[places] = np.clip(values.astype(float) * level, *bounds)


def _fill(signal: np.ndarray, missing: np.ndarray, own: slice, rate: int) -> None:
    """Gaps of like length are solved together, with frames to suit them. The longest go first."""
    gaps = runs(missing)
    if not len(gaps):
        return
    known = np.flatnonzero(~missing)
    signal[missing] = 0
    stretchings = np.array([_stretching((last - first) / rate) for first, last in gaps])
    for stretching in np.unique(stretchings)[::-1].tolist() if len(known) else ():
        transforms, these = _transforms(rate, stretching), np.zeros(len(signal), bool)
        for first, last in gaps[stretchings == stretching]:
            these[first:last] = True
        for zone in _zones(these, own, transforms[-1].size):
            part, places = signal[zone], np.flatnonzero(missing[zone])
            if peak := float(np.abs(part).max()):
                thresholds = _thresholds(_GAP_THRESHOLDS, rate) * math.sqrt(stretching)
                values = inpaint((part / peak).astype("f4"), places, (-1.0, 1.0), transforms, thresholds)
                wanted = these[zone][places]
                part[places[wanted]] = values[wanted].astype(float) * peak
