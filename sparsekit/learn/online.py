"""Online dictionary learning (Mairal, Bach, Ponce and Sapiro, 2009), which lowers the LASSO's objective.

Batches are coded in turn. Two running sums stand for all the batches so far, and after each the atoms take
one pass of block coordinate descent on them. A round is one pass over the signals.
"""

import numpy as np

from sparsekit.learn.round import Round
from sparsekit.solvers.coder import Coder
from sparsekit.solvers.table import Stop

BATCH_SIGNALS = 1024
# The paper's penalty, for signals of unit norm, is this over the root of the dimension.
PENALTY = 1.2
# The paper's slow start: each atom counts as if it had been used for this many signals of mean energy.
INERTIA = 2.0


def online(state: Round) -> np.ndarray:
    atoms, norms = state.atoms.copy(), np.linalg.norm(state.signals, axis=1)
    inertia = INERTIA * np.mean(norms**2)
    together, targets = inertia * np.eye(len(atoms), dtype=atoms.dtype), inertia * atoms
    for batch in np.array_split(state.rng.permutation(len(norms)), -(-len(norms) // BATCH_SIGNALS)):
        signals, stop = state.signals[batch], Stop(penalty=PENALTY / atoms.shape[1] ** 0.5 * norms[batch])
        codes = Coder(atoms, "lasso", threads=state.threads).code(signals, stop, state.threads)
        together += (codes.T @ codes).toarray()
        targets += codes.T @ signals
        for index, shared in enumerate(together):
            atom = atoms[index] + (targets[index] - shared @ atoms) / shared[index]
            atoms[index] = atom / np.linalg.norm(atom)
    return atoms
