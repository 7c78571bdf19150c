"""Regularised SimCO (Dai, Xu and Wang, 2012): move all atoms and all values at once, on fixed supports.

The cost of a dictionary is the least ‖signals − codes @ atoms‖² + RIDGE·‖codes‖² on those supports. The ridge
keeps it from the nearly dependent atoms at which other learners stall. Atoms move down its gradient along
great circles, each by a step in proportion to one over its use, and the step is halved until the cost falls.
"""

import numpy as np
from scipy.sparse import csr_array

from sparsekit.learn.round import Round

RIDGE = 0.01
MOST_HALVINGS = 6
# Added to each atom's use, in signals of mean energy, so that one which is hardly used hardly moves.
INERTIA = 20.0
GATHERED_NUMBERS = 1 << 21


def simco(state: Round) -> np.ndarray:
    signals, atoms = state.signals, state.atoms
    cost, codes, residual = _refit(signals, atoms, state.codes)
    uses = codes.power(2).sum(axis=0) + INERTIA * np.vecdot(signals, signals).mean()
    descent = codes.T @ residual / uses[:, None]
    descent -= np.vecdot(descent, atoms)[:, None] * atoms
    lengths = np.linalg.norm(descent, axis=1, keepdims=True)
    for halving in range(MOST_HALVINGS):
        angles = np.arctan(lengths / 2**halving)
        moved = atoms * np.cos(angles) + descent / np.where(lengths > 0, lengths, 1) * np.sin(angles)
        if _refit(signals, moved, codes)[0] < cost:
            return moved
    return atoms


def _refit(signals: np.ndarray, atoms: np.ndarray, codes: csr_array) -> tuple[float, csr_array, np.ndarray]:
    """The cost, with the best codes on the same supports and their residual."""
    codes, counts = codes.copy(), np.diff(codes.indptr)
    for count in np.unique(counts[counts > 0]):
        alike = np.flatnonzero(counts == count)
        for rows in np.array_split(alike, 1 + len(alike) * count * atoms.shape[1] // GATHERED_NUMBERS):
            places = codes.indptr[rows, None] + np.arange(count)
            chosen = atoms[codes.indices[places]]
            grams = chosen @ chosen.mT + RIDGE * np.eye(count)
            codes.data[places] = np.linalg.solve(grams, chosen @ signals[rows, :, None])[..., 0]
    residual = signals - codes @ atoms
    return np.sum(residual**2, dtype=float) + RIDGE * np.sum(codes.data**2, dtype=float), codes, residual
