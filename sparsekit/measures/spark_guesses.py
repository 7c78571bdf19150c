"""Searches for small dependent sets, which bound the spark from above. Each yields its work as it goes."""

import math
from collections.abc import Iterator

import numpy as np
from scipy import linalg

from sparsekit.measures.dependence import COARSE_ROUNDING, Bounds, project
from sparsekit.solvers.coder import Coder
from sparsekit.solvers.table import Stop

_WORK_AT_ONCE = 1e9
_MOST_STEP_WORK = 2e10  # a step that would take longer than a few seconds could not keep to the clock
# The coder makes several copies of the atoms, so those of a large dictionary are shortened.
_MOST_VALUES, _LEAST_DIMENSION = 3 << 20, 128
_ROUNDS = 3
_RESTARTS, _EXCHANGES = 60, 300
_NUMPY_CALL_WORK = 1e4
_BLAS_SPEED_UP = 8


def code_with_others(bounds: Bounds, solver: str) -> Iterator[float]:
    """An atom that others code exactly is dependent on them. Codes get longer from round to round."""
    atoms = project(bounds.atoms, max(_LEAST_DIMENSION, _MOST_VALUES // len(bounds.atoms)))
    rng = np.random.default_rng(0)
    count, dimension = atoms.shape
    error = max(bounds.tolerance, COARSE_ROUNDING)
    with bounds.clock.stopped():
        Coder(np.eye(2), solver).code(np.eye(2), Stop(1, error))
    for sparsity in [8 * 4**stage for stage in range(_ROUNDS)]:
        sparsity = min(sparsity, bounds.upper - 2, dimension - 1)
        # Atoms are held out a few at a time, so that they share one Gram matrix and seldom hide each other.
        group = int(max(1, min(count // 24, _WORK_AT_ONCE // (sparsity * atoms.size or 1))))
        work = (min(count, 4096) / _BLAS_SPEED_UP + group * sparsity) * atoms.size + 100 * _NUMPY_CALL_WORK
        if sparsity < 1 or work > _MOST_STEP_WORK:
            return
        for held in np.array_split(rng.permutation(count), math.ceil(count / group)):
            others = np.delete(np.arange(count), held)
            codes = Coder(atoms[others], solver).code(atoms[held], Stop(sparsity, error))
            errors = np.linalg.norm(atoms[held] - codes @ atoms[others], axis=1)
            for row in np.flatnonzero(errors < 2 * error):
                used = others[codes.indices[codes.indptr[row] : codes.indptr[row + 1]]]
                if len(used) + 1 < bounds.upper:
                    bounds.offer([held[row], *used])
            yield work


def exchange_bases(bounds: Bounds) -> Iterator[float]:
    """Walk from basis to basis, looking for an atom with few coordinates in one.

    This is how codewords of low weight are found (information sets; Canteaut and Chabaud, 1998). It finds the
    combs of structured dictionaries, which no pursuit prefers, and it takes complex atoms.
    """
    atoms, rank, rng = bounds.atoms, bounds.rank, np.random.default_rng(0)
    zero = max(bounds.tolerance, COARSE_ROUNDING)
    for _ in range(_RESTARTS if 12 * rank**2 * atoms.shape[1] < _MOST_STEP_WORK else 0):
        some = rng.permutation(len(atoms))[: 6 * rank]
        # The weights make the pivoting pick a basis at random, yet a well conditioned one.
        weights = rng.uniform(0.2, 1, len(some))
        triangle, order = linalg.qr(atoms[some].T * weights, mode="r", pivoting=True)
        size = min(rank, np.count_nonzero(np.abs(triangle.diagonal()) > zero))
        triangle = triangle[:size] / weights[order]
        basis, others = some[order[:size]], some[order[size:]]
        table = np.ascontiguousarray(linalg.solve_triangular(triangle[:, :size], triangle[:, size:]).T)
        yield 12 * rank**2 * atoms.shape[1] / _BLAS_SPEED_UP
        offered = bounds.upper
        for _ in range(_EXCHANGES):
            sizes = np.abs(table)
            counts = (sizes > zero).sum(axis=1)
            if counts[best := counts.argmin()] + 1 < offered:
                offered = counts[best] + 1
                bounds.offer([others[best], *basis[sizes[best] > zero]])
            # Entering by a sparse row changes few others, and so keeps the zeros that have been found.
            row = min(rng.integers(len(others), size=2), key=counts.__getitem__)
            column = rng.choice(np.flatnonzero(sizes[row] >= 0.3 * sizes[row].max()))
            factors = table[:, column] / table[row, column]
            pivot, entering = table[row, column], table[row].copy()
            table -= np.outer(factors, entering)
            table[row], table[:, column] = -entering / pivot, factors
            table[row, column] = 1 / pivot
            basis[column], others[row] = others[row], basis[column]
            yield 10 * table.size + 20 * _NUMPY_CALL_WORK
