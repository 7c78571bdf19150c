"""One round of tuning a sparse-coded net's atoms for the labels, with its softmax held."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.special import softmax

from sparsekit.models.classifier import POOLS, Stack
from sparsekit.models.rows import unit_rows
from sparsekit.tasks.classify.pooling import BATCH_EXAMPLES, Coded, Featuriser, pool

# The examples nearest to being wrong have nearly all of the gradient.
MOST_EXAMPLES = 240
# The typical change of a pooled code, and the largest, in nepers.
STEP, LARGEST_STEP = 0.3, 1.0
# Added to each atom's use, as a share of the mean, so that one which is hardly used hardly moves.
INERTIA = 0.2


def fine_tuned(
    featuriser: Featuriser,
    examples: Sequence[Any],
    classes: np.ndarray,
    logits: np.ndarray,
    weights: np.ndarray,
) -> Stack:
    """Move the pooled codes down the gradient, scale the patches' codes to match, and refit the atoms."""
    errors = softmax(logits, axis=1) - np.eye(logits.shape[1], dtype=np.float32)[classes]
    hardest = np.argsort(errors[np.arange(len(classes)), classes], kind="stable")[:MOST_EXAMPLES]
    pulls = [np.zeros_like(layer.atoms) for layer in featuriser.layers]
    uses = [np.zeros(len(layer.atoms)) for layer in featuriser.layers]
    for batch in np.array_split(hardest, -(-len(hardest) // BATCH_EXAMPLES)):
        gradients = errors[batch] @ weights.T
        for index, coded in enumerate(featuriser.code([examples[number] for number in batch])):
            own, gradients = np.hsplit(gradients, [POOLS * coded.shape[1]])
            atoms, codes = featuriser.layers[index].atoms, coded.codes
            moved = codes.copy()
            moved.data *= _factors(coded, own)[coded.examples, coded.cells]
            # Less what the codes as they were would ask for, which owes nothing to the labels.
            pulls[index] += moved.T @ (coded.signals - moved @ atoms) - codes.T @ (
                coded.signals - codes @ atoms
            )
            uses[index] += np.bincount(moved.col, moved.data**2, len(atoms))

    layers = []
    for layer, pull, use in zip(featuriser.layers, pulls, uses, strict=True):
        atoms = layer.atoms + pull / (use + (INERTIA * use.mean() or 1))[:, None]
        layers.append(layer._replace(atoms=unit_rows(atoms)[0].astype(layer.atoms.dtype)))
    top = layers.pop() if featuriser.stack.top else None
    return featuriser.stack._replace(layers=tuple(layers), top=top)


def _factors(coded: Coded, gradients: np.ndarray) -> np.ndarray:
    """By how much to scale each example's codes in each cell, given the gradients of its features."""
    slopes = np.zeros(coded.shape, np.float32)
    blocks = np.hsplit(gradients, [(POOLS - 1) * coded.shape[1]])
    # The loss's slope against the logarithm of a cell's codes, through the unit norm and the root.
    for features, gradient, exponent in zip(pool(coded), blocks, (0.5, 1), strict=True):
        slope = exponent * features * (gradient - features * np.vecdot(features, gradient)[:, None])
        slopes += slope.reshape(len(slopes), -1, coded.shape[1]).sum(axis=1)
    steps = STEP * unit_rows(slopes.reshape(1, -1))[0].reshape(coded.shape) * np.count_nonzero(slopes) ** 0.5
    return np.exp(-np.clip(steps, -LARGEST_STEP, LARGEST_STEP))
