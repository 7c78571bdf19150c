"""Restricted isometry constants: how far any few atoms are from orthonormal."""

import itertools
import math
from typing import NamedTuple

import numpy as np

from sparsekit.measures.dependence import Clock

# A size is enumerated if that would take a small part of the time limit.
_SETS_PER_SECOND = 20_000
_SETS_AT_ONCE = 4096
_STARTS = 24
_MOST_ATOMS_ENUMERATED = 2048
_CLOSED = 1e-9


class Isometry(NamedTuple):
    """δ: the most by which an eigenvalue of the Gram matrix of `sparsity` atoms differs from 1."""

    sparsity: int
    lower: float
    upper: float
    exact: bool


def _enumerate(deviations: np.ndarray, size: int, known: float, clock: Clock) -> float | None:
    sets = itertools.chain.from_iterable(itertools.combinations(range(len(deviations)), size))
    while len(some := np.fromiter(itertools.islice(sets, _SETS_AT_ONCE * size), np.intp).reshape(-1, size)):
        if clock.run_out:
            return None
        blocks = deviations[some[:, :, None], some[:, None, :]]
        # Row sums and, at zero trace, this share of the Frobenius norm bound the eigenvalues at little cost.
        sizes = np.abs(blocks)
        frobenius = np.sqrt(np.einsum("nij,nij->n", sizes, sizes) * (size - 1) / size)
        hopeful = np.minimum(sizes.sum(axis=2).max(axis=1), frobenius) > known
        known = float(np.abs(np.linalg.eigvalsh(blocks[hopeful])).max(initial=known))
    return known


def _grow(atoms: np.ndarray, sets: np.ndarray) -> tuple[np.ndarray, float]:
    """Add to each set the atom that pulls hardest on its top (even sets) or bottom eigenvector."""
    rows = atoms[sets]
    vectors = np.linalg.eigh(rows.conj() @ rows.mT)[1]
    ends = np.where(np.arange(len(sets))[:, None] % 2, vectors[:, :, 0], vectors[:, :, -1])
    pulls = np.abs(np.einsum("ns,nsd->nd", ends, rows).conj() @ atoms.T)
    np.put_along_axis(pulls, sets, -1, axis=1)
    sets = np.column_stack([sets, pulls.argmax(axis=1)])
    rows = atoms[sets]
    return sets, float(np.abs(np.linalg.eigvalsh(rows.conj() @ rows.mT) - 1).max())


def isometry(
    atoms: np.ndarray, nearest: np.ndarray, cumulative: np.ndarray, mutual: float, most: int, clock: Clock
) -> list[Isometry]:
    """For 2 to `most` unit atoms. `nearest` and `cumulative` are as in `gram.Survey`."""
    count = len(atoms)
    sets = np.argsort(-nearest[:, : most - 1].sum(axis=1), kind="stable")[:_STARTS].repeat(2)[:, None]
    found: list[Isometry] = []
    lower = upper = mutual
    for size in range(2, min(most, count) + 1):
        if not clock.run_out:
            sets, reached = _grow(atoms, sets)
            lower = max(lower, reached)
        if size > atoms.shape[1]:
            lower = max(lower, 1.0)
        if size > 2:
            # A set's deviation from the identity is a multiple of the mean of its subsets'.
            upper = min(float(cumulative[size - 2]), upper * (size - 1) / (size - 2))
        few = count <= _MOST_ATOMS_ENUMERATED and math.comb(count, size) <= _SETS_PER_SECOND * clock.seconds
        if few and upper - lower > _CLOSED:
            exact = _enumerate(atoms.conj() @ atoms.T - np.eye(count), size, lower, clock)
            lower, upper = (lower, upper) if exact is None else (exact, exact)
        if upper - lower <= _CLOSED:
            upper = lower
        found.append(Isometry(size, lower, upper, lower == upper))
    return found
