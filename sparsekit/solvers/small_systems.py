"""Least squares on a few atoms, through their Gram matrix, for solvers that fit afresh in every round."""

import numpy as np

from sparsekit.compiled import kernel
from sparsekit.solvers.lanes import WIDTH, load, store
from sparsekit.solvers.steps import Problem, gram_row, subtract

_ROWS_AT_ONCE = 4


@kernel
def products_of(problem: Problem, support: np.ndarray, out: np.ndarray) -> None:
    """Put these atoms' inner products in the lower triangle of `out`."""
    for row in range(len(support)):
        products = problem.gram[gram_row(problem.atoms, problem.gram, support[row])]
        for column in range(row + 1):
            out[row, column] = products[support[column]]


@kernel
def solve_positive(matrix: np.ndarray, values: np.ndarray, least_pivot: float) -> None:
    """Overwrite `values` with the solution, and the lower triangle with its Cholesky factor.

    An unknown whose pivot is no more than `least_pivot` depends on the earlier ones, and gets zero. The
    diagonal is left holding one over the factor's.
    """
    for row in range(len(values)):
        own = matrix[row]
        for column in range(row + 1):
            other, total = matrix[column], own[column]
            for inner in range(column):
                total -= own[inner] * other[inner]
            if column < row:
                own[column] = total * other[column]
            else:
                own[row] = 1 / np.sqrt(total) if total > least_pivot else 0
        total = values[row]
        for inner in range(row):
            total -= own[inner] * values[inner]
        values[row] = total * own[row]
    for row in range(len(values) - 1, -1, -1):
        values[row] *= matrix[row, row]
        value = values[row]
        for inner in range(row):
            values[inner] -= matrix[row, inner] * value


@kernel
def correlations_left(
    problem: Problem, signal: int, support: np.ndarray, values: np.ndarray, out: np.ndarray
) -> None:
    """Every atom's correlation with what these values leave of the signal."""
    for atom in range(len(out)):
        out[atom] = problem.correlations[signal, atom]
    subtract_rows(problem, out, support, values)


@kernel
def subtract_rows(problem: Problem, target: np.ndarray, support: np.ndarray, values: np.ndarray) -> None:
    """`target -= values @ gram[support]`. Several rows share a pass, where the Gram matrix is at hand."""
    atoms, gram, count = problem.atoms, problem.gram, len(target)
    shared = len(support) - len(support) % _ROWS_AT_ONCE if len(gram) > 1 else 0
    for first in range(0, shared, _ROWS_AT_ONCE):
        for start in range(0, count, WIDTH):
            total = load(target, start)
            for offset in range(_ROWS_AT_ONCE):
                total = total - load(gram, support[first + offset] * count + start) * values[first + offset]
            store(target, start, total)
    for place in range(shared, len(support)):
        subtract(target, gram[gram_row(atoms, gram, support[place])], values[place])
