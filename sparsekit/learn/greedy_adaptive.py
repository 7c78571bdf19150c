"""The greedy adaptive dictionary (Jafari and Plumbley, 2011): orthogonal atoms that are themselves sparse.

Each atom is the residual with the least ratio of ℓ1 to ℓ2 norm, and is then taken out of all the residuals.
That costs signals × dimension for each atom.
"""

import numpy as np

from sparsekit.errors import SparsekitError
from sparsekit.learn.round import Round
from sparsekit.models.rows import unit_rows

MOST_SIGNALS = 4096
# A residual with less of its signal's norm than this is rounding error.
SPENT = 1e-4


def greedy_adaptive(state: Round) -> np.ndarray:
    count, size = state.atoms.shape
    if count > size:
        raise SparsekitError(
            f"gad's atoms are orthogonal, so {size} samples allow {size} of them, not {count}"
        )
    residual = unit_rows(state.rng.permutation(state.signals)[:MOST_SIGNALS])[0]
    atoms = np.zeros((count, size))
    for index in range(count):
        norms = np.sqrt(np.vecdot(residual, residual))
        if norms.max() > SPENT:
            ratios = np.abs(residual).sum(axis=1) / np.maximum(norms, SPENT)
            atom = residual[np.where(norms > SPENT, ratios, np.inf).argmin()]
        else:  # The signals are used up, so the sparsest of all vectors complete the basis.
            atom = np.eye(1, size, np.sum(atoms**2, axis=0).argmin())[0]
        atom = atom - atoms @ atom @ atoms
        atoms[index] = atom / np.linalg.norm(atom)
        direction = atoms[index].astype(residual.dtype)
        residual -= np.outer(residual @ direction, direction)
    return atoms
