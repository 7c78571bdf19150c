"""Online dictionary learning (Mairal, Bach, Ponce and Sapiro, 2009), which lowers the LASSO's objective.

Batches are coded in turn. Two running sums stand for all the batches so far, and after each the atoms take
one pass of block coordinate descent on them. A round is one pass over the signals.
"""

import numpy as np
from scipy.sparse import csr_array

from sparsekit.learn.round import Round
from sparsekit.solvers.coder import Coder
from sparsekit.solvers.table import Stop

BATCH_SIGNALS = 1024
# The paper's penalty, for signals of unit norm, is this over the root of the dimension.
PENALTY = 1.2
# The paper's slow start: each atom counts as if it had been used for this many signals of mean energy.
INERTIA = 2.0


class RunningSums:
    """All that the batches so far say of the `atoms`, which `learn_from` moves."""

    def __init__(self, atoms: np.ndarray, mean_energy: float) -> None:
        self.atoms, inertia = atoms.copy(), INERTIA * mean_energy
        self._together, self._targets = inertia * np.eye(len(atoms), dtype=atoms.dtype), inertia * atoms

    def learn_from(self, signals: np.ndarray, codes: csr_array, memory: float = 1) -> None:
        """Earlier batches count for `memory` times what they did, since worse atoms coded them."""
        self._together = memory * self._together + (codes.T @ codes).toarray()
        self._targets = memory * self._targets + codes.T @ signals
        for index, shared in enumerate(self._together):
            if shared[index] > np.finfo(shared.dtype).tiny:
                atom = self.atoms[index] + (self._targets[index] - shared @ self.atoms) / shared[index]
                self.atoms[index] = atom / np.linalg.norm(atom)


def online(state: Round) -> np.ndarray:
    norms = np.linalg.norm(state.signals, axis=1)
    sums = RunningSums(state.atoms, float(np.mean(norms**2)))
    for batch in np.array_split(state.rng.permutation(len(norms)), -(-len(norms) // BATCH_SIGNALS)):
        signals, stop = (
            state.signals[batch],
            Stop(penalty=PENALTY / state.atoms.shape[1] ** 0.5 * norms[batch]),
        )
        coder = Coder(sums.atoms, "lasso", threads=state.threads)
        sums.learn_from(signals, coder.code(signals, stop, state.threads, lambda message: None))
    return sums.atoms
