"""Subspace pursuit (Dai and Milenkovic, 2009) and CoSaMP (Needell and Tropp, 2009).

Both add many atoms at once, fit them all and keep the largest, so unlike OMP they can undo a choice. Subspace
pursuit adds `sparsity` atoms and refits those that it keeps. CoSaMP adds twice as many and does not refit.
"""

import numpy as np

from sparsekit.solvers.steps import Problem, gram_rows

MOST_ROUNDS = 50
# Makes a fit unique when its atoms are dependent, and is too small to move any other.
RIDGE = 1e-12


def subspace_pursuit(problem: Problem) -> None:
    _pursue(problem, growth=1, refit=True)


def cosamp(problem: Problem) -> None:
    _pursue(problem, growth=2, refit=False)


def _pursue(problem: Problem, growth: int, refit: bool) -> None:
    atoms = problem.atoms
    sparsity = min(problem.sparsity, atoms.shape[1])
    for signal, first, code in zip(problem.signals, problem.correlations, problem.codes, strict=True):
        support, values, error, correlations = np.zeros(0, int), np.zeros(0), np.inf, first
        for _ in range(MOST_ROUNDS):
            merged = np.union1d(support, _largest(correlations, growth * sparsity))
            fitted = _fit(atoms[merged], signal)
            kept = _largest(fitted, sparsity)
            chosen = atoms[merged[kept]]
            fitted = _fit(chosen, signal) if refit else fitted[kept]
            residual = signal - fitted @ chosen
            if residual @ residual >= error:
                break
            if residual @ residual > 1:
                # Among coherent atoms, CoSaMP's pruning can leave a fit that is worse than none.
                fitted = _fit(chosen, signal)
                residual = signal - fitted @ chosen
            support, values, error = merged[kept], fitted, residual @ residual
            correlations = first - values @ gram_rows(problem, support)
        code[support] = np.where(np.abs(values) > max(problem.noise, 100 * RIDGE), values, 0)


def _largest(values: np.ndarray, count: int) -> np.ndarray:
    return np.sort(np.argpartition(-np.abs(values), min(count, len(values)) - 1)[:count])


def _fit(atoms: np.ndarray, signal: np.ndarray) -> np.ndarray:
    return np.linalg.solve(atoms @ atoms.T + RIDGE * np.eye(len(atoms)), atoms @ signal)
