"""Subspace pursuit (Dai and Milenkovic, 2009) and CoSaMP (Needell and Tropp, 2009).

Both add many atoms at once, fit them all and keep the largest, so unlike OMP they can undo a choice. Subspace
pursuit adds `sparsity` atoms and refits those that it keeps. CoSaMP adds twice as many and does not refit.
"""

import numpy as np

from sparsekit.compiled import kernel
from sparsekit.solvers.small_systems import correlations_left, products_of, solve_positive
from sparsekit.solvers.steps import Problem

MOST_ROUNDS = 50
LEAST_PIVOT = 1e-11  # an atom with no more squared norm than this outside the others' span is left out
LEAST_VALUE = 1e-10


def subspace_pursuit(problem: Problem) -> None:
    _pursue(problem, 1, True)


def cosamp(problem: Problem) -> None:
    _pursue(problem, 2, False)


@kernel
def _pursue(problem: Problem, growth: int, refit: bool) -> None:
    count = len(problem.atoms)
    sparsity = min(problem.sparsity, problem.atoms.shape[1], count)
    most = min((growth + 1) * sparsity, count)
    matrix, fitted, merged = np.empty((most, most)), np.empty(most), np.empty(most + sparsity, np.int64)
    left, support, values = np.empty(count), np.empty(sparsity, np.int64), np.empty(sparsity)
    sizes, kept = np.empty(most + 1), np.empty(most + 1, np.int64)
    for signal in range(len(problem.codes)):
        used, error = 0, np.inf
        for _ in range(MOST_ROUNDS):
            correlations_left(problem, signal, support[:used], values, left)
            for place in range(used):
                merged[place], left[support[place]] = support[place], 0
            size = used + _largest(left, min(growth * sparsity, most - used), sizes, kept)
            for place in range(used, size):
                merged[place] = kept[place - used]
            _fit(problem, signal, merged[:size], matrix, fitted)
            size = _largest(fitted[:size], sparsity, sizes, kept)
            for place in range(size):
                sizes[place], kept[place] = fitted[kept[place]], merged[kept[place]]
            chosen, left_over = kept[:size], np.inf
            if not refit:
                left_over = _error(problem, signal, chosen, sizes, matrix)
            # Among coherent atoms, CoSaMP's pruning can leave a fit that is worse than none.
            if left_over > 1:
                left_over = _fit(problem, signal, chosen, matrix, sizes)
            if left_over >= error - LEAST_VALUE**2:
                break
            used, error = size, left_over
            for place in range(size):
                support[place], values[place] = chosen[place], sizes[place]
        for place in range(used):
            if abs(values[place]) > max(problem.noise, LEAST_VALUE):
                problem.codes[signal, support[place]] = values[place]


@kernel
def _largest(values: np.ndarray, count: int, sizes: np.ndarray, places: np.ndarray) -> int:
    """Fill `places` with those of up to `count` of the largest non-zero values. Gives their number."""
    found, bar = 0, 0.0
    for place in range(len(values) if count else 0):
        size = abs(values[place])
        if size > bar:
            at = min(found, count - 1)
            while at and sizes[at - 1] < size:
                sizes[at], places[at] = sizes[at - 1], places[at - 1]
                at -= 1
            sizes[at], places[at], found = size, place, min(found + 1, count)
            if found == count:
                bar = sizes[count - 1]
    return found


@kernel
def _fit(problem: Problem, signal: int, support: np.ndarray, matrix: np.ndarray, values: np.ndarray) -> float:
    """Put the best values in `values`, and give the squared error that they leave."""
    products_of(problem, support, matrix)
    for place in range(len(support)):
        values[place] = problem.correlations[signal, support[place]]
    solve_positive(matrix, values[: len(support)], LEAST_PIVOT)
    error = 1.0
    for place in range(len(support)):
        error -= values[place] * problem.correlations[signal, support[place]]
    return error


@kernel
def _error(
    problem: Problem, signal: int, support: np.ndarray, values: np.ndarray, matrix: np.ndarray
) -> float:
    products_of(problem, support, matrix)
    error = 1.0
    for row in range(len(support)):
        total = values[row] / 2 * matrix[row, row] - problem.correlations[signal, support[row]]
        for column in range(row):
            total += matrix[row, column] * values[column]
        error += 2 * values[row] * total
    return error
