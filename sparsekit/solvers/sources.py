"""What dictionaries of spectra explain of a mixture: with one for each source, or for one source alone."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from sparsekit.errors import SparsekitError
from sparsekit.models.spectra import Spectra, unit_atoms
from sparsekit.solvers.convolutive import SILENT, TINY, ConvolutiveCode, levelled
from sparsekit.transforms.bands import Bands

MOST_SOURCES = 16
MOST_JOINT_ATOMS = 16384

# More frames make the coder slower and no better, as it needs more steps.
_CODED_CONTEXT = 3
_STEPS = 20
_QUIET_SHARE = 0.15


class Background(NamedTuple):
    """How free the atoms that are learned from a mixture are, and the penalty on those that are given."""

    n_atoms: int
    speed: float  # the exponent of their updates
    penalty: float


# Noise must not be free to take the sources too, so it has few atoms, and they move at half speed.
NOISE = Background(10, 0.5, 0.12)
# Other voices and instruments need more freedom. Then the sources must be cheap, or a steady one is taken.
ANY_SOUND = Background(16, 1.0, 0.05)


@dataclass(frozen=True, eq=False)
class Sources:
    """Each source's (atoms, context, bands), on the lowest of `bands`: those that all of them have."""

    bands: Bands
    atoms: Sequence[np.ndarray]

    @classmethod
    def at_rate(cls, dictionaries: Sequence[Spectra], rate: int) -> Sources:
        total = sum(len(spectra.atoms) for spectra in dictionaries)
        if len(dictionaries) > MOST_SOURCES or total > MOST_JOINT_ATOMS:
            raise SparsekitError(
                f"{len(dictionaries)} dictionaries with {total} spectra are too many: "
                f"give at most {MOST_SOURCES}, with {MOST_JOINT_ATOMS} in all"
            )
        analyses = {replace(spectra.bands, rate=rate) for spectra in dictionaries}
        if len(analyses) > 1:
            raise SparsekitError("the dictionaries' spectra have different frames or bands: learn them again")
        lowest = min(rate, *(spectra.rate for spectra in dictionaries))
        return cls(analyses.pop(), [spectra.atoms_at(lowest) for spectra in dictionaries])

    def frames(self, spectra: np.ndarray) -> np.ndarray:
        """An STFT of (channels, frames, bins) as the (frames, bands) that the atoms can explain."""
        return levelled(self.bands.pool(spectra)[:, : self.atoms[0].shape[2]])

    def with_context(self, context: int) -> list[np.ndarray]:
        """The atoms, cut or padded to `context` frames around their middle."""
        padded = [np.pad(atoms, ((0, 0), (context, context), (0, 0))) for atoms in self.atoms]
        return [atoms[:, atoms.shape[1] // 2 - context // 2 :][:, :context] for atoms in padded]

    def explain(self, frames: np.ndarray, steps: int = _STEPS) -> np.ndarray:
        """The (sources, frames, bands) magnitudes that add up to about the frames."""
        return np.stack(
            self._models(ConvolutiveCode(frames, self._joined).solve(steps, wide_steps=steps // 4))
        )

    def explain_with_background(
        self, frames: np.ndarray, examples: np.ndarray | None = None, kind: Background = NOISE
    ) -> np.ndarray:
        """As `explain`, with one more source at the end: all else, as spectra learned from these frames.

        They start from `examples`, which are (frames, bands) of background at any level, or else from the
        quietest frames. A `kind` with no speed keeps them so.
        """
        quiet = frames[_quietest(frames)]
        atoms = _typical(quiet if examples is None else levelled(examples) * quiet.mean(), kind.n_atoms)
        weights = np.full((len(frames), len(atoms)), 1 / len(atoms), np.float32)
        code = ConvolutiveCode(frames, self._joined, kind.penalty)
        for _ in range(_STEPS):
            ratio = code.step(weights @ atoms + TINY)
            weights = np.maximum(weights * (ratio @ atoms.T) / atoms.sum(axis=1), TINY)
            atoms = atoms * (weights.T @ ratio / weights.sum(axis=0)[:, None]) ** kind.speed + TINY
        return np.stack([*self._models(code), weights @ atoms])

    @cached_property
    def _joined(self) -> np.ndarray:
        context = min(_CODED_CONTEXT, max(atoms.shape[1] for atoms in self.atoms))
        return unit_atoms(np.concatenate(self.with_context(context)))

    def _models(self, code: ConvolutiveCode) -> list[np.ndarray]:
        owners = np.repeat(np.arange(len(self.atoms)), [len(atoms) for atoms in self.atoms])
        return [code.model(owners == source) for source in range(len(self.atoms))]


def sounding(frames: np.ndarray) -> np.ndarray:
    """Which of the `levelled` frames are more than digital silence."""
    return frames.mean(axis=1) > 10 * SILENT


def _quietest(frames: np.ndarray) -> np.ndarray:
    """The indices of the quietest frames, but for silent ones, which tell nothing of the background."""
    heard = sounding(frames)
    order = np.argsort(np.where(heard, frames.mean(axis=1), np.inf), kind="stable")
    return order[: int(heard.sum() * _QUIET_SHARE) + 1]


def _typical(examples: np.ndarray, count: int) -> np.ndarray:
    """Starting atoms: frames from all over the examples, each half way to their mean."""
    places = np.linspace(0, len(examples) - 1, count).astype(int)
    return (examples[places] + examples.mean(axis=0)) / 2
