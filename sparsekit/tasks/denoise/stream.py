"""Denoise a recording in one pass."""

import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

from sparsekit.errors import SparsekitError
from sparsekit.models.deep_coder import DeepCoder
from sparsekit.tasks.denoise.floor import measure_floor
from sparsekit.tasks.denoise.models import Finder, Found, Plan
from sparsekit.threads import ordered_map
from sparsekit.transforms.blocks import Recording, Stretch, at_unit_peak, stretches

if TYPE_CHECKING:
    from sparsekit.models.dictionary import Dictionary

_STRETCH_STEPS = (12, 96)
_STRETCH_VALUES = 1 << 22  # of all channels together, which bounds the memory
_LINKED_CHANNELS = 16  # comparing every pair of more would cost more than cleaning them
_EXAMPLE_SECONDS = (0.1, 60)


@dataclass(frozen=True)
class Settings:
    """`model` is "auto", "general", or any name for `coder`. A `dictionary` and its `method` replace both."""

    model: str
    max_attenuation: float
    coder: DeepCoder | None = None
    dictionary: "Dictionary | None" = None
    method: str | None = None


@dataclass
class Denoising:
    """Iterating gives pairs of blocks, the clean audio and the noise. `figures` describes those given so far.

    `example` is the noise alone, from `noise_example`.
    """

    recording: Recording
    settings: Settings
    example: np.ndarray | None = None
    threads: int | None = None
    _totals: defaultdict[str, float] = field(default_factory=lambda: defaultdict(float))

    def __iter__(self) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        depth = 1 - 10 ** (-self.settings.max_attenuation / 20)
        if not depth:
            yield from ((block, np.zeros_like(block)) for block in self.recording.blocks())
            return
        totals = self._totals
        for samples, (noise, deep_share, active_share) in (
            self._by_dictionary(self.settings.dictionary) if self.settings.dictionary else self._by_models()
        ):
            noise *= depth
            clean = samples - noise
            totals["samples"] += len(samples)
            totals["deep"] += deep_share * len(samples)
            totals["active"] += active_share * deep_share * len(samples)
            before, after = (_energies(block, self.recording.rate) for block in (samples, clean))
            sounding = np.flatnonzero(before)
            quietest = sounding[np.argsort(before[sounding])[: len(sounding) // 10 + 1]]
            for name, energies in (("before", before), ("after", after)):
                totals[name] += energies.sum()
                totals[f"quiet {name}"] += energies[quietest].sum()
            yield clean, noise

    @property
    def figures(self) -> dict[str, Any]:
        totals, model = self._totals, self.settings.model
        figures: dict[str, Any] = {}
        if self.settings.dictionary:
            model = "dictionary"
        elif model == "auto":
            figures["speech_share"] = share = totals["deep"] / (totals["samples"] or 1)
            model = "speech" if share > 0.99 else "general" if share < 0.01 else "speech+general"
        if totals["deep"]:
            figures["active_share"] = totals["active"] / totals["deep"]
        for name, part in (("removed_db", ""), ("quiet_removed_db", "quiet ")):
            before, after = totals[f"{part}before"], totals[f"{part}after"]
            figures[name] = 10 * math.log10(before / after) if after else 0.0
        return {"model": model, **figures}

    def _by_models(self) -> Iterator[tuple[np.ndarray, Found]]:
        recording = self.recording
        plan = Plan(recording.rate, self.settings.coder, choose=self.settings.model == "auto")
        floors = []
        if self.example is not None:
            examples, example_peak = at_unit_peak(self.example)
            floors = [measure_floor(signal, plan.resolutions) for signal in examples]

        def find(stretch: Stretch) -> tuple[np.ndarray, Found]:
            samples = stretch.samples[stretch.own]
            noise, shares = np.empty_like(samples), []
            for first in range(0, recording.channels, _LINKED_CHANNELS):
                group = slice(first, first + _LINKED_CHANNELS)
                signals, peak = at_unit_peak(stretch.samples[:, group])
                given = [floor.louder(example_peak / peak) for floor in floors[group]]
                found = Finder(plan, signals, stretch.own, given).find()
                np.multiply(found.noise.T, samples.dtype.type(peak), out=noise[:, group])
                shares.append(found[1:])
            return samples, Found(noise, *np.mean(shares, axis=0).tolist())

        steps = int(np.clip(_STRETCH_VALUES // (plan.step * recording.channels), *_STRETCH_STEPS))
        return ordered_map(find, stretches(recording.blocks(), steps * plan.step, plan.margin), self.threads)

    def _by_dictionary(self, dictionary: "Dictionary") -> Iterator[tuple[np.ndarray, Found]]:
        from sparsekit.tasks.denoise.dictionaries import by_omp, by_spectra
        from sparsekit.tasks.masking import blended, stretch_sizes
        from sparsekit.transforms.stft import Stft

        recording = self.recording
        method = self.settings.method or ("spectra" if dictionary.spectra else "omp")
        find = {"spectra": by_spectra, "omp": by_omp}[method](dictionary, recording.rate, self.example)
        sizes = stretch_sizes(recording, Stft.lasting(0.128, recording.rate), 2)
        for both in blended(
            lambda x: np.stack([x, find(x)], axis=1), recording.blocks(), *sizes, self.threads
        ):
            yield both[:, 0], Found(both[:, 1], 0, 0)


def _energies(block: np.ndarray, rate: int) -> np.ndarray:
    """Of each tenth of a second, in float64, but for a last part that is shorter."""
    size = min(len(block), rate // 10 + 1)
    rows = block[: len(block) // size * size].reshape(len(block) // size, -1)
    return np.einsum("ij,ij->i", rows, rows, dtype=float)


def noise_example(source: Recording, like: Recording, span: tuple[float, float] | None = None) -> np.ndarray:
    """Up to a minute of `source` from a span in seconds, at the rate and with the channels of `like`."""
    (shortest, longest), span = _EXAMPLE_SECONDS, span or (0, math.inf)
    first, last = span[0] * source.rate, min(span[1], span[0] + longest) * source.rate
    pieces, place = [np.empty((0, source.channels), np.float32)], 0
    for block in source.blocks():
        if place + len(block) > first:
            pieces.append(block[max(0, round(first) - place) : max(0, round(last) - place)])
        if (place := place + len(block)) >= last:
            break
    example = np.concatenate(pieces)
    if len(example) < round(shortest * source.rate):
        raise SparsekitError(
            f"the noise given lasts {len(example) / source.rate:.2g} s: give {shortest} s or more"
        )
    if not example.any():
        raise SparsekitError("the noise given is digital silence: give a stretch in which the noise sounds")
    if source.rate != like.rate:
        import soxr

        example = soxr.resample(example, source.rate, like.rate)
    return example[:, np.arange(like.channels) % source.channels]
