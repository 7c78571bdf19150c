"""The sparse-coded net (Gwon, Cha, Campbell, Kung and Dagli, 2016).

Dictionaries are learned without labels, their pooled codes feed a softmax, and on request the atoms are then
tuned for the labels, for as long as that helps examples which the tuning did not see.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from sparsekit.errors import SparsekitError
from sparsekit.learn.waveforms import learn_atoms
from sparsekit.models.classifier import MOST_ATOMS, POOLS, SOLVERS, Layer, Net, Stack
from sparsekit.solvers.limits import whole_number
from sparsekit.tasks.classify.fine_tuning import fine_tuned
from sparsekit.tasks.classify.mel import Patches
from sparsekit.tasks.classify.pooling import Cut, Featuriser, top_patches
from sparsekit.tasks.classify.softmax import Softmax, assign_folds, calibrate
from sparsekit.threads import serial_blas

SAMPLED_PATCHES, SAMPLED_EXAMPLES, ITERATIONS = 24_000, 800, 4
DIMENSION = 96
# Whitening adds this share of the mean variance to each direction's, so as not to raise noise.
WHITENING_FLOOR = 0.1
# A round of fine-tuning is kept if it lowers the held-out loss by this share.
LEAST_IMPROVEMENT = 0.01


@dataclass(frozen=True)
class NetSettings:
    """A view whose patches lie at several places gets half of `n_atoms`. `fine_tune` is the most rounds."""

    n_atoms: int = 512
    solver: str = "omp"
    sparsity: int = 3
    layers: int = 1
    fine_tune: int = 0
    seed: int = 0

    def __post_init__(self) -> None:
        for name, least in (("n_atoms", 1), ("sparsity", 1), ("fine_tune", 0), ("seed", 0)):
            whole_number(getattr(self, name), name, least)
        if (
            self.solver not in SOLVERS
            or self.layers not in (1, 2)
            or max(self.n_atoms, self.sparsity) > MOST_ATOMS
        ):
            raise SparsekitError(
                f"a net has solver omp or lars, 1 or 2 layers and at most {MOST_ATOMS} atoms, "
                f"not {self.solver!r}, {self.layers} and {self.n_atoms}"
            )


class Fitted(NamedTuple):
    """`guesses` are each example's class by cross-validation before fine-tuning, or -1 if it had no turn.

    `losses` are those of the held-out fold: before fine-tuning, and after each round that was kept.
    """

    net: Net
    guesses: np.ndarray
    losses: list[float]


def learn_net(
    examples: Sequence[Any],
    classes: np.ndarray,
    sources: np.ndarray,
    *,
    cut: Cut,
    views: int,
    settings: NetSettings,
    unlabelled: Sequence[Any] = (),
    report: Callable[[float, str], object] = lambda fraction, stage: None,
    threads: int | None = None,
) -> Fitted:
    """`classes` count from 0. Examples of one source are not validated against each other."""
    folds, everything = assign_folds(classes, sources), np.ones(len(classes), bool)
    with serial_blas():
        report(0, "learning dictionaries")
        featuriser = Featuriser(_learn_stack([*examples, *unlabelled], cut, views, settings, threads), cut)
        report(0.2, "coding")
        cells = [coded.shape[1] for coded in featuriser.code(examples[:1])]
        edges = np.r_[0, np.cumsum(np.outer(cells, [POOLS - 1, 1]))]
        softmax = Softmax(featuriser.features(examples, threads), edges)

        report(0.45, "validating")
        logits, held_out = np.zeros((len(classes), classes.max() + 1)), folds == 0
        for fold in np.unique(folds[folds >= 0]):
            logits[folds == fold] = softmax.logits(folds != fold, classes)[folds == fold]
        sharpness = calibrate(logits[folds >= 0], classes[folds >= 0])[0]
        losses = [calibrate(logits[held_out], classes[held_out])[1]] if held_out.any() else []
        best = featuriser.stack, *softmax.weights(everything, classes), softmax.centres(classes, folds)

        for turn in range(settings.fine_tune if losses else 0):
            report(0.6 + 0.4 * turn / settings.fine_tune, "fine-tuning")
            seen = np.flatnonzero(~held_out).tolist()
            weights, own_logits = softmax.weights(~held_out, classes)[0], softmax.logits(~held_out, classes)
            del softmax  # Its features are most of the memory.
            stack = fine_tuned(
                featuriser, [examples[i] for i in seen], classes[seen], own_logits[seen], weights
            )
            featuriser = Featuriser(stack, cut)
            softmax = Softmax(featuriser.features(examples, threads), edges)
            loss = calibrate(softmax.logits(~held_out, classes)[held_out], classes[held_out])[1]
            if loss > (1 - LEAST_IMPROVEMENT) * losses[-1]:
                break
            losses.append(loss)
            best = stack, *softmax.weights(everything, classes), softmax.centres(classes, folds)
    stack, weights, biases, centres = best
    guesses = np.where(folds >= 0, logits.argmax(axis=1), -1)
    return Fitted(Net(stack, sharpness * weights, sharpness * biases, centres), guesses, losses)


def _learn_stack(
    examples: list[Any], cut: Cut, views: int, settings: NetSettings, threads: int | None
) -> Stack:
    rng = np.random.default_rng(settings.seed)
    chosen = [examples[index] for index in rng.permutation(len(examples))[:SAMPLED_EXAMPLES]]

    def learn_layer(patches: Iterable[Patches]) -> Layer:
        samples = []
        for values, _ in patches:
            rows = values.reshape(-1, values.shape[2])
            samples.append(rows[rng.permutation(len(rows))[: SAMPLED_PATCHES // len(chosen)]])
        count = settings.n_atoms if values.shape[1] == 1 else max(1, settings.n_atoms // 2)
        return _learn_layer(np.concatenate(samples), count, settings, threads)

    layers = tuple(learn_layer(cut(example, view) for example in chosen) for view in range(views))
    top = None
    if settings.layers == 2:
        first = Featuriser(Stack(layers[:1], None, settings.solver, settings.sparsity), cut)
        top = learn_layer(top_patches(next(first.code([example])))[0] for example in chosen)
    return Stack(layers, top, settings.solver, settings.sparsity)


def _learn_layer(patches: np.ndarray, count: int, settings: NetSettings, threads: int | None) -> Layer:
    # Patches of digital silence are all alike, and would only spend atoms.
    patches = patches[np.abs(patches).max(axis=1) >= 1e-3 * np.abs(patches).max()]
    mean = patches.mean(axis=0)
    variances, directions = np.linalg.eigh(
        ((patches - mean).T @ (patches - mean)).astype(float) / len(patches)
    )
    variances, directions = np.maximum(variances[-DIMENSION:], 0), directions[:, -DIMENSION:]
    whitening = directions / np.sqrt(variances + (WHITENING_FLOOR * variances.mean() or 1))
    layer = Layer(mean, whitening.astype(mean.dtype), np.eye(count, len(variances), dtype=mean.dtype))
    if not variances.any():
        return layer
    learned = learn_atoms(
        layer.whiten(patches),
        count,
        sparsity=min(settings.sparsity, count),
        iterations=ITERATIONS,
        seed=settings.seed,
        threads=threads,
    )
    return layer._replace(atoms=learned.atoms)
