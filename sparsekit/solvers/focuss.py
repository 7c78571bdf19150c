"""Regularised FOCUSS (Rao, Engan, Cotter, Palmer and Kreutz-Delgado, 2003).

It finds a local minimum of ½‖signal − code @ atoms‖² + 2·penalty^1.5·Σ√|code|, over unit atoms, by least
squares that are reweighted with the last code. Only the atoms whose weight counts beside the ridge are
solved for together. The others follow from the residual, and soon drop out.
"""

import numpy as np

from sparsekit.compiled import kernel
from sparsekit.solvers.small_systems import correlations_left, products_of, solve_positive
from sparsekit.solvers.steps import Problem

EXPONENT = 0.5
MOST_ROUNDS = 200
# For a signal of unit norm: the value under which an atom is dropped, and the step that counts as none.
NEGLIGIBLE = 1e-7
LEAST_RIDGE = 1e-12
WEAK = 0.05  # of the ridge: a weight under which an atom hardly changes the others' fit


def focuss(problem: Problem) -> None:
    # No atom can pay a penalty of the signal's whole norm.
    ridges = np.maximum(np.minimum(problem.penalties, 1) ** (2 - EXPONENT), LEAST_RIDGE)
    # The first round weighs all atoms alike, so one decomposition serves every signal.
    strengths, axes = np.linalg.eigh(problem.atoms.T @ problem.atoms)
    is_spanned = strengths > problem.dependent * strengths[-1]
    shares = is_spanned / (np.abs(strengths) + ridges[:, None])
    np.matmul(problem.signals @ axes * shares @ axes.T, problem.atoms.T, out=problem.codes)
    _refine(problem, ridges)


@kernel
def _refine(problem: Problem, ridges: np.ndarray) -> None:
    count, dimension = problem.atoms.shape
    matrix, left = np.empty((dimension, dimension)), np.empty(count)
    strong, weak, weights = np.empty(count, np.int64), np.empty(count, np.int64), np.empty(count)
    for signal in range(len(problem.codes)):
        code, ridge = problem.codes[signal], ridges[signal]
        # The next value is |value|^1.5 × correlation / ridge, so one under this can only fall from here on.
        doomed, alive = max(min(ridge, 0.5) ** (1 / (1 - EXPONENT)), NEGLIGIBLE), np.arange(count)
        for _ in range(MOST_ROUNDS):
            strongs = weaks = 0
            for atom in alive:
                size = abs(code[atom])
                if size <= doomed:
                    code[atom] = 0
                elif size * np.sqrt(size) < WEAK * ridge:
                    weak[weaks], weaks = atom, weaks + 1
                else:
                    strong[strongs], weights[strongs], strongs = atom, size * np.sqrt(size), strongs + 1
            values = _weighted_fit(problem, signal, strong[:strongs], weights[:strongs], ridge, matrix)
            change = 0.0
            for place in range(strongs):
                change, code[strong[place]] = (
                    max(change, abs(values[place] - code[strong[place]])),
                    values[place],
                )
            if weaks:
                correlations_left(problem, signal, strong[:strongs], values, left)
                for atom in weak[:weaks]:
                    code[atom] = abs(code[atom]) ** (2 - EXPONENT) * left[atom] / ridge
            elif change < NEGLIGIBLE and strongs == len(alive):
                break
            alive = np.concatenate((strong[:strongs], weak[:weaks]))


@kernel
def _weighted_fit(
    problem: Problem,
    signal: int,
    support: np.ndarray,
    variances: np.ndarray,
    ridge: float,
    matrix: np.ndarray,
) -> np.ndarray:
    """The likeliest values, if they and the noise are Gaussian with `variances` and `ridge`."""
    values = np.empty(len(support))
    if len(support) <= len(matrix):
        products_of(problem, support, matrix)
        for place in range(len(support)):
            matrix[place, place] += ridge / variances[place]
            values[place] = problem.correlations[signal, support[place]]
        solve_positive(matrix, values, problem.dependent)
        return values
    # With more atoms than samples, the smaller system is the one for the residual.
    scaled = np.empty((len(support), len(matrix)))
    for place in range(len(support)):
        for sample in range(len(matrix)):
            scaled[place, sample] = problem.atoms[support[place], sample] * np.sqrt(variances[place])
    system, weighted = scaled.T @ scaled, problem.signals[signal].copy()
    for sample in range(len(matrix)):
        system[sample, sample] += ridge
    solve_positive(system, weighted, problem.dependent * variances.max())
    return np.sqrt(variances) * (scaled @ weighted)
