"""Denoise a recording in one pass."""

import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

from sparsekit.errors import SparsekitError
from sparsekit.tasks.denoise.models import Found, by_models
from sparsekit.tasks.denoise.settings import AUTO, GENERAL, Settings
from sparsekit.transforms.blocks import Recording, blended
from sparsekit.transforms.offset import without_offset

if TYPE_CHECKING:
    from sparsekit.models.dictionary import Dictionary

_EXAMPLE_SECONDS = (0.1, 60)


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
        if self.settings.dictionary:
            found = self._by_dictionary(self.settings.dictionary)
        else:
            found = by_models(self.recording, self.settings, self.example, self.threads)
        for samples, noise, deep_share, active_share in found:
            noise *= depth
            clean = samples - noise
            totals["samples"] += len(samples)
            totals["deep"] += deep_share * len(samples)
            totals["active"] += active_share * deep_share * len(samples)
            before, after = (
                _energies(without_offset(block), self.recording.rate) for block in (samples, clean)
            )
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
        elif self.settings.is_general:
            model = GENERAL
        elif model == AUTO:
            figures["speech_share"] = share = totals["deep"] / (totals["samples"] or 1)
            model = "speech" if share > 0.99 else "general" if share < 0.01 else "speech+general"
        if totals["deep"]:
            figures["active_share"] = totals["active"] / totals["deep"]
        for name, part in (("removed_db", ""), ("quiet_removed_db", "quiet ")):
            before, after = totals[f"{part}before"], totals[f"{part}after"]
            figures[name] = 10 * math.log10(before / after) if before and after else 0.0
        return {"model": model, **figures}

    def _by_dictionary(self, dictionary: Dictionary) -> Iterator[Found]:
        from sparsekit.solvers.masking import stretch_sizes
        from sparsekit.tasks.denoise.dictionaries import by_omp, by_spectra
        from sparsekit.transforms.stft import Stft

        recording = self.recording
        method = self.settings.method or ("spectra" if dictionary.spectra else "omp")
        find = {"spectra": by_spectra, "omp": by_omp}[method](dictionary, recording.rate, self.example)
        sizes = stretch_sizes(recording, Stft.lasting(0.128, recording.rate), 2)
        for both in blended(
            lambda x: np.stack([x, find(x)], axis=1), recording.blocks(), *sizes, self.threads
        ):
            yield Found(both[:, 0], both[:, 1])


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
