"""What a recording suffers from, as the other jobs' own finders see it."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np

from sparsekit.measures.bandwidth import bandwidth
from sparsekit.measures.loudness import decibels, loudness
from sparsekit.models.deep_coder import DeepCoder
from sparsekit.tasks.denoise.floor import FRAME_SECONDS
from sparsekit.tasks.denoise.hum import find_hum, find_rumble
from sparsekit.tasks.detect.detector import LOWEST_SPEECH_RATE, Detector
from sparsekit.tasks.restore.clipping import ClipLevels, find_clip_levels
from sparsekit.tasks.restore.ticks import find_ticks, tick_spans
from sparsekit.transforms.blocks import Recording, energy, stretches
from sparsekit.transforms.excerpts import mono
from sparsekit.transforms.offset import offsets_of
from sparsekit.transforms.resolutions import Resolutions
from sparsekit.transforms.sampling import evenly_spaced
from sparsekit.transforms.stft import Stft

# Faults that last are judged on two to four excerpts from all over a recording.
_EXCERPT_SECONDS, _EXCERPTS, _EXCERPT_VALUES = 12, 2, 1 << 22
_CLICK_SECONDS = 8  # in all
_FLOOR_SECONDS, _FLOOR_QUANTILE = 0.1, 0.1
_AUDIBLE_HUM, _AUDIBLE_RUMBLE = 1e-5, 1e-2  # as shares of the energy
# Crackle is this many clicks a second, even in the half seconds that have few. Drums and lips have pauses.
_CRACKLE_PER_SECOND, _CRACKLE_QUANTILE = 10, 0.25


class Survey:
    """Each finding is worked out when it is first asked for."""

    def __init__(self, recording: Recording) -> None:
        self._recording, self._rate = recording, recording.rate
        self._resolutions = Resolutions(self._rate, Stft.lasting(FRAME_SECONDS, self._rate).hop)

    @cached_property
    def _excerpts(self) -> list[np.ndarray]:
        size = min(_EXCERPT_SECONDS * self._rate, _EXCERPT_VALUES // self._recording.channels)
        parts = (samples[own] for samples, own, _ in stretches(self._recording.blocks(), size, 0, size // 2))
        return [mono(part) for part in evenly_spaced((part for part in parts if part.any()), _EXCERPTS)]

    @cached_property
    def clip_levels(self) -> ClipLevels:
        return find_clip_levels(self._recording)

    @cached_property
    def hum_hz(self) -> float | None:
        found = ((find_hum(_unit(each), self._resolutions), energy(_unit(each))) for each in self._excerpts)
        pitches = [hum.hertz for hum, whole in found if hum and energy(hum.samples) > _AUDIBLE_HUM * whole]
        return round(float(np.median(pitches)), 2) if pitches else None

    @cached_property
    def has_rumble(self) -> bool:
        excerpts = [_unit(each) for each in self._excerpts]
        low = sum(energy(find_rumble(each, self._resolutions)) for each in excerpts)
        return low > _AUDIBLE_RUMBLE * sum(map(energy, excerpts))

    @cached_property
    def _click_rates(self) -> np.ndarray:
        """Clicks a second, in each half second that was looked at."""
        rates, half = [], max(1, self._rate // 2)
        for excerpt in self._excerpts:
            part = excerpt[: _CLICK_SECONDS * self._rate // len(self._excerpts)]
            starts = tick_spans(find_ticks(part, self._rate), self._rate)[:, 0]
            rates += (2 * np.bincount(starts // half, minlength=len(part) // half)).tolist()
        return np.array(rates or [0])

    @property
    def has_crackle(self) -> bool:
        return bool(np.quantile(self._click_rates, _CRACKLE_QUANTILE) >= _CRACKLE_PER_SECOND)

    def figures(self, speech_model: DeepCoder, threads: int | None) -> dict[str, Any]:
        """All that `info` says of audio beyond its form. A figure that has no meaning is None."""
        recording, (lower, upper) = self._recording, self.clip_levels
        clipped = count = 0
        offsets: list[float] = []

        def counted() -> Iterator[np.ndarray]:
            nonlocal clipped, count
            for samples, _, _ in stretches(recording.blocks(), max(4096, (1 << 20) // recording.channels), 0):
                clipped, count = (
                    clipped + int(np.count_nonzero((samples <= lower) | (samples >= upper))),
                    count + samples.size,
                )
                offsets.append(float(max(offsets_of(samples), key=abs)))
                yield samples

        lufs, true_peak = loudness(counted(), recording.rate, recording.channels)
        return {
            "loudness_lufs": lufs,
            "true_peak_dbfs": decibels(true_peak),
            "noise_floor_dbfs": self._noise_floor(),
            "dc_offset": float(np.median(offsets or [0])),
            "bandwidth_hz": round(bandwidth(_unit(np.concatenate(self._excerpts)), self._rate))
            if self._excerpts
            else None,
            "clipped_share": clipped / count if count else 0.0,
            "hum_hz": self.hum_hz,
            "clicks_per_second": float(self._click_rates.mean()),
            "speech_share": self._speech_share(speech_model, threads),
        }

    def _noise_floor(self) -> float | None:
        """The level that the quietest tenth of the time stays under."""
        size = max(1, round(_FLOOR_SECONDS * self._rate))
        frames = (each[: len(each) // size * size].reshape(-1, size) for each in self._excerpts)
        levels = np.concatenate([np.zeros(0), *(np.std(each, axis=1, dtype=float) for each in frames)])
        return decibels(float(np.quantile(levels[levels > 0], _FLOOR_QUANTILE))) if levels.any() else None

    def _speech_share(self, model: DeepCoder, threads: int | None) -> float | None:
        if self._rate < LOWEST_SPEECH_RATE:
            return None
        events, seconds = Detector(model).events(self._recording, threads)
        return sum(event.end - event.start for event in events) / seconds if seconds else 0.0


def _unit(signal: np.ndarray) -> np.ndarray:
    return signal / (np.abs(signal).max() or 1)
