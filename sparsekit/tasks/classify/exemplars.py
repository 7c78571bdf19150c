"""Classify by which class's exemplars explain a recording (Gemmeke, Virtanen and Hurmalainen, 2011).

Magnitudes add up, so exemplars of noise can take the noise, and leave the classes to compete for the rest.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import kl_div

from sparsekit.errors import SparsekitError
from sparsekit.learn.exemplars import draw_exemplars
from sparsekit.models.classifier import Exemplars
from sparsekit.models.dictionary import Dictionary
from sparsekit.models.spectra import MOST_ATOMS, Spectra, unit_atoms
from sparsekit.solvers.convolutive import ConvolutiveCode, levelled
from sparsekit.solvers.limits import whole_number
from sparsekit.tasks.classify.familiarity import usual_misfit
from sparsekit.tasks.classify.softmax import assign_folds, calibrate
from sparsekit.threads import ordered_map
from sparsekit.transforms.bands import Bands

# An exemplar lasts about a syllable, in bands too wide to show pitch, which says little about a class.
FRAME_SECONDS, BAND_WIDTH, CONTEXT = 0.064, 0.12, 14
USUAL_ATOMS, FEWEST_PER_CLASS, MOST_NOISE_ATOMS = 2000, 30, 300
# Magnitudes are raised to this power, or the loudest bands would decide alone.
COMPRESSION = 0.5
VALIDATED_FRAMES = 10_000
LEAST_SHARE = 1e-3


@dataclass(frozen=True)
class ExemplarSettings:
    n_atoms: int | None = None  # for each class
    noise: Dictionary | None = None
    seed: int = 0

    def __post_init__(self) -> None:
        whole_number(self.seed, "seed", 0)
        if self.n_atoms is not None:
            whole_number(self.n_atoms, "n_atoms")
        if self.noise:
            self.noise.require_spectra()


def bands_at(rate: int) -> Bands:
    return Bands(rate, FRAME_SECONDS, BAND_WIDTH)


def band_frames(samples: np.ndarray, bands: Bands) -> np.ndarray:
    """Mono samples that are not all zero, at any gain, to (frames, bands) that average 1."""
    return levelled(bands.forward((samples / np.abs(samples).max()).astype(np.float32)))


class Matcher:
    """Exemplars made ready to weigh examples, which are `band_frames`."""

    def __init__(self, exemplars: Exemplars, classes: int) -> None:
        self._owners, self._classes = exemplars.owners, classes
        self._atoms = unit_atoms(exemplars.spectra.atoms**COMPRESSION)

    def weigh(self, frames: np.ndarray) -> tuple[np.ndarray, float]:
        """The logarithm of each class's share of the activations, and the misfit of all of them together.

        That is the mean Kullback-Leibler divergence, once the model has the level that the penalty took.
        """
        code = ConvolutiveCode(levelled(frames**COMPRESSION), self._atoms).solve()
        totals = np.bincount(self._owners, code.activations().sum(axis=0), self._classes)[: self._classes]
        misfit = kl_div(code.frames, levelled(code.model())).mean()
        return np.log(totals / totals.sum() + LEAST_SHARE), float(misfit)


def learn_exemplars(
    examples: Sequence[np.ndarray],
    classes: np.ndarray,
    sources: np.ndarray,
    bands: Bands,
    settings: ExemplarSettings,
    *,
    report: Callable[[float, str], object] = lambda fraction, stage: None,
    threads: int | None = None,
) -> tuple[Exemplars, np.ndarray]:
    """The exemplars, and each example's class by cross-validation, or -1 if it had no turn."""
    count, rng = classes.max() + 1, np.random.default_rng(settings.seed)
    per_class = settings.n_atoms or max(FEWEST_PER_CLASS, USUAL_ATOMS // count)
    if per_class * count + MOST_NOISE_ATOMS > MOST_ATOMS:
        most = (MOST_ATOMS - MOST_NOISE_ATOMS) // count
        raise SparsekitError(
            f"{count} classes can have {most} exemplars each, not {per_class}: ask for fewer"
        )
    noises = [_fitted_noise(settings.noise.require_spectra(), bands, rng)] if settings.noise else []

    def draw(known: np.ndarray) -> Exemplars:
        groups = []
        for kind in range(count):
            # Silence between examples, so that no exemplar spans two.
            own = [
                np.pad(examples[i], ((0, CONTEXT), (0, 0)))
                for i in np.flatnonzero(known & (classes == kind)).tolist()
            ]
            groups.append(
                draw_exemplars(np.concatenate(own) ** COMPRESSION, per_class, CONTEXT, rng)
                ** (1 / COMPRESSION)
            )
        owners = np.repeat(np.arange(count + len(noises)), [len(group) for group in groups + noises])
        return Exemplars(Spectra(np.concatenate(groups + noises), bands, exemplars=True), owners, 1.0)

    folds, order = assign_folds(classes, sources), rng.permutation(len(classes))
    affordable = order[np.cumsum([len(examples[index]) for index in order]) <= VALIDATED_FRAMES]
    tried = np.isin(np.arange(len(classes)), affordable) & (folds >= 0)
    evidence, turns = np.zeros((len(classes), count)), np.unique(folds[tried])
    misfits = np.zeros(len(classes))
    for done, fold in enumerate(turns):
        report(done / len(turns), "validating")
        own, matcher = np.flatnonzero(tried & (folds == fold)), Matcher(draw(folds != fold), count)
        weighed = ordered_map(matcher.weigh, (examples[index] for index in own.tolist()), threads)
        evidence[own], misfits[own] = zip(*weighed, strict=True)
    exemplars = draw(np.ones(len(classes), bool))._replace(
        sharpness=calibrate(evidence[tried], classes[tried])[0], usual_misfit=usual_misfit(misfits[tried])
    )
    return exemplars, np.where(tried, evidence.argmax(axis=1), -1)


def _fitted_noise(noise: Spectra, bands: Bands, rng: np.random.Generator) -> np.ndarray:
    """Some of the noise's spectra, drawn out to the exemplars' length and bands."""
    atoms = rng.permutation(noise.atoms)[:MOST_NOISE_ATOMS]
    nearest_bins = np.minimum(noise.bands.frequencies * bands.stft.size / bands.rate, bands.stft.bins - 1)
    shared = noise.bands.frequencies <= bands.rate / 2
    pooled = np.sqrt(atoms**2 @ (bands.weights[:, np.rint(nearest_bins).astype(int)] * shared).T)
    return pooled[:, np.arange(CONTEXT) * noise.context // CONTEXT]
