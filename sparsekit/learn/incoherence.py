"""Hold mutual coherence under a limit by iterative projections and rotations (Barchiesi and Plumbley, 2013).

Clipping the Gram matrix makes it incoherent, and cutting its rank makes it a dictionary's again. The paper
cuts the rank by a full eigendecomposition. One step of subspace iteration from the last projection's
eigenvectors comes to nearly the same, for atoms² × dimension multiplications.
"""

import numpy as np

from sparsekit.errors import SparsekitError
from sparsekit.learn.round import Round
from sparsekit.measures.coherence import welch_bound
from sparsekit.models.rows import unit_rows

MOST_PROJECTIONS = 400
# Projections only approach their aim, so the aim lies this share of the way from the limit to the Welch
# bound.
MARGIN = 0.1
# Cutting the rank takes back most of the clipping, so each projection clips this much harder than the last.
INSISTENCE = 0.02
# Enough noise to part equal atoms.
JITTER = 1e-3


def check_limit(limit: float, count: int, size: int) -> None:
    bound = welch_bound(count, size)
    if not (bound <= limit <= 1 and limit > 0):
        raise SparsekitError(
            f"{count} atoms of {size} samples cannot have a coherence of {limit}: "
            f"give a limit between the Welch bound, {bound:.4f}, and 1"
        )


def limit_coherence(
    atoms: np.ndarray, limit: float, rng: np.random.Generator, fit: Round | None = None
) -> np.ndarray:
    """Unit atoms with no inner product over `limit`, turned to fit the codes of `fit`, or else `atoms`."""
    aim = limit - MARGIN * (limit - welch_bound(*atoms.shape))
    allowed = limit - 16 * np.finfo(atoms.dtype).eps if limit < 1 else np.inf
    moved, lowest = atoms, 1.0
    for projection in range(MOST_PROJECTIONS):
        gram = moved @ moved.T
        np.fill_diagonal(gram, 0)
        lowest = min(lowest, max(gram.max(), -gram.min()))
        if lowest <= allowed:
            return _rotated(moved, atoms, fit) if projection else atoms
        if projection == 0:
            basis = np.linalg.qr(atoms + JITTER * rng.standard_normal(atoms.shape, atoms.dtype)).Q
            gram += JITTER * rng.standard_normal(gram.shape, atoms.dtype)
        gram -= min(1 + INSISTENCE * projection, 2) * (gram - np.clip(gram, -aim, aim))
        np.fill_diagonal(gram, 1)
        basis = np.linalg.qr(gram @ basis).Q
        values, vectors = np.linalg.eigh(basis.T @ gram @ basis)
        moved = unit_rows(basis @ (vectors * np.sqrt(np.maximum(values, JITTER))))[0]
    raise SparsekitError(
        f"the coherence came down to {lowest:.4f} and no further: raise the limit, or ask for fewer atoms"
    )


def _rotated(moved: np.ndarray, atoms: np.ndarray, fit: Round | None) -> np.ndarray:
    """The orthogonal Procrustes problem. The old atoms settle the directions that the codes leave open."""
    targets = atoms if fit is None else fit.codes.T @ fit.signals + JITTER * atoms
    left, _, right = np.linalg.svd((moved.T @ targets).astype(float), full_matrices=False)
    return (moved @ (left @ right)).astype(atoms.dtype)
