"""Hold mutual coherence under a limit by iterative projections and rotations (Barchiesi and Plumbley, 2013).

Clipping the Gram matrix makes it incoherent, and cutting its rank makes it a dictionary's again. The paper
cuts the rank by an eigendecomposition. One step of Nyström's method from the present atoms comes to nearly
the same, for atoms² × dimension multiplications.
"""

import numpy as np

from sparsekit.errors import SparsekitError
from sparsekit.learn.round import Round
from sparsekit.models.rows import unit_rows

MOST_PROJECTIONS = 400
MOST_ATOMS = 8192
# Projections only approach their aim, so the aim lies this share of the way from the limit to the Welch
# bound.
MARGIN = 0.1
# Enough noise to part equal atoms, and to give a flat dictionary room to spread into.
JITTER = 1e-3


def check_limit(limit: float, count: int, size: int) -> None:
    bound = welch_bound(count, size)
    if not (bound <= limit <= 1 and limit > 0):
        raise SparsekitError(
            f"{count} atoms of {size} samples cannot have a coherence of {limit}: "
            f"give a limit between the Welch bound, {bound:.4f}, and 1"
        )
    if count > MOST_ATOMS:
        raise SparsekitError(f"coherence can be limited for at most {MOST_ATOMS} atoms, not {count}")


def limit_coherence(
    atoms: np.ndarray, limit: float, rng: np.random.Generator, fit: Round | None = None
) -> np.ndarray:
    """Unit atoms near these with no inner product over `limit`, turned so as to fit the codes of `fit` best."""
    aim = limit - MARGIN * (limit - welch_bound(*atoms.shape))
    rounding = 16 * np.finfo(atoms.dtype).eps
    for projection in range(MOST_PROJECTIONS):
        excess = atoms @ atoms.T
        np.fill_diagonal(excess, 0)
        if (reached := max(excess.max(), -excess.min())) <= limit - rounding or limit == 1:
            return atoms if fit is None else _rotated(atoms, fit)
        excess -= np.clip(excess, -aim, aim)
        if projection == 0:
            atoms = atoms + JITTER * rng.standard_normal(atoms.shape, atoms.dtype)
        atoms = unit_rows(_factor(atoms, excess))[0]
    raise SparsekitError(
        f"the coherence came down to {reached:.4f} and no further: raise the limit, or ask for fewer atoms"
    )


def _factor(atoms: np.ndarray, excess: np.ndarray) -> np.ndarray:
    """Atoms whose Gram matrix is nearest to that of `atoms` less `excess`."""
    basis, strengths, turn = np.linalg.svd(atoms, full_matrices=False)
    image = basis * strengths**2 - excess @ basis
    values, vectors = np.linalg.eigh(basis.T @ image)
    # The floor keeps directions that the atoms hardly span from blowing up.
    values = np.maximum(np.abs(values), 1)
    return image @ ((vectors / np.sqrt(values)) @ vectors.T @ turn)


def _rotated(atoms: np.ndarray, fit: Round) -> np.ndarray:
    """The orthogonal Procrustes problem. A slight pull towards no rotation settles unused directions."""
    match = (atoms.T @ (fit.codes.T @ fit.signals)).astype(float)
    left, _, right = np.linalg.svd(match + JITTER * np.trace(match) / len(match) * np.eye(len(match)))
    return (atoms @ (left @ right)).astype(atoms.dtype)


def welch_bound(count: int, size: int) -> float:
    return ((count - size) / (size * (count - 1))) ** 0.5 if count > size else 0.0
