"""Put unused, weak and repeated atoms to better use.

A learner that is stuck usually has one atom doing the work of two, and another doing next to none. The first
shows in the residuals of its signals, which then share a direction. It is split in two along that direction.
"""

import numpy as np

from sparsekit.learn.round import Round, leading_direction
from sparsekit.models.rows import unit_rows

DUPLICATE_COHERENCE = 0.99
# The most of the atoms that are replaced for weakness in a round. Some may only be waiting for other audio.
WEAK_SHARE = 0.02
# The tangent of the angle by which each half of a split atom leaves it.
SPREAD = 0.3
# About this share of an atom's work is lost with it. Other atoms take over the rest.
LOSS = 0.5
BLOCK_ATOMS = 512


def replace_useless(atoms: np.ndarray, state: Round) -> None:
    """Change `atoms`, which are those of `state` after an update. New atoms are not trusted."""
    uses, errors = state.codes.tocsc(), np.vecdot(state.residual, state.residual)
    worth, repeats = uses.power(2).sum(axis=0), _repeats(atoms)
    weakest = np.lexsort((state.rng.random(len(atoms)), worth))[: max(1, int(WEAK_SHARE * len(atoms)))]
    weakest = weakest[(worth[weakest] == 0) | ~state.trusted[weakest]]
    worth[repeats] = 0
    useless = np.r_[repeats, weakest[~np.isin(weakest, repeats)]]
    # How much worse its signals are coded than most, so that an atom isn't split for being popular.
    burdens = (uses != 0).T @ (errors - np.median(errors))
    burdens[useless] = 0
    for index, parent in zip(useless, np.argsort(-burdens, kind="stable"), strict=False):
        if burdens[parent] > 0:
            span = slice(*uses.indptr[parent : parent + 2])
            lacks = state.residual[uses.indices[span]] * np.sign(uses.data[span])[:, None]
            direction = leading_direction(lacks)
            along = (lacks @ direction).astype(float)
            if along @ along > LOSS * worth[index]:
                # A trusted atom stays. Its child goes further, to the side where the worst signals are.
                spreads = (
                    [np.copysign(1, np.sum(along**3)), 0] if state.trusted[parent] else [SPREAD, -SPREAD]
                )
                atoms[[index, parent]] = unit_rows(atoms[parent] + np.outer(spreads, direction))[0]
                state.trusted[index] = False
        elif index in repeats:  # No atom is left to split.
            atoms[index] = unit_rows(state.rng.standard_normal((1, atoms.shape[1])))[0]


def _repeats(atoms: np.ndarray) -> np.ndarray:
    """The atoms that are all but the same as an earlier one."""
    products = (
        np.tril(atoms[start : start + BLOCK_ATOMS] @ atoms[: start + BLOCK_ATOMS].T, start - 1)
        for start in range(0, len(atoms), BLOCK_ATOMS)
    )
    return np.flatnonzero(
        np.concatenate([np.abs(block).max(axis=1) for block in products]) > DUPLICATE_COHERENCE
    )
