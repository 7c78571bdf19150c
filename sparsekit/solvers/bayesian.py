"""Sparse Bayesian learning, by the fast method of Tipping and Faul (2003).

Each atom's value is Gaussian with a variance of its own, and `penalty` is the noise's standard deviation. The
variances that make the signal likeliest are mostly zero. Each step sets the one variance that gains most to
its best value, at a cost of atoms × the atoms in use.
"""

import numpy as np

from sparsekit.compiled import kernel
from sparsekit.solvers.lanes import WIDTH, filled, if_above, load, store
from sparsekit.solvers.small_systems import products_of, solve_positive, subtract_rows
from sparsekit.solvers.steps import Problem, gram_row, locate, subtract

MOST_STEPS_PER_DIMENSION = 20
# In nats of likelihood.
LEAST_GAIN = 1e-2
# Against a signal of unit norm. With less noise than this, the updates would be lost in rounding.
LEAST_DEVIATION = 1e-5
LEAST_PIVOT = 1e-13


@kernel
def bayesian(problem: Problem) -> None:
    count, dimension = problem.atoms.shape
    most = min(count, 2 * dimension)
    matrix, values, support = np.empty((most, most)), np.empty(most), np.empty(most, np.int64)
    # Each atom's squared norm and its correlation with the signal, both under the inverse covariance, and
    # times the noise's variance. So are the atoms' own variances, over that of the noise.
    energies, matches, variances, overlaps = (
        np.empty(count),
        np.empty(count),
        np.empty(count),
        np.empty(count),
    )
    for signal in range(len(problem.codes)):
        noise, used = min(max(problem.penalties[signal], LEAST_DEVIATION), 1) ** 2, 0
        for atom in range(count):
            energies[atom], matches[atom], variances[atom] = 1, problem.correlations[signal, atom], 0
        for _ in range(MOST_STEPS_PER_DIMENSION * dimension):
            best, change = _best_change(
                energies, matches, variances, support[:used], noise, used < most, overlaps
            )
            if best < 0:
                break
            # By Woodbury's identity, the inverse covariance needs only the rows of the atoms in use.
            products = problem.gram[gram_row(problem.atoms, problem.gram, best)]
            for atom in range(count):
                overlaps[atom] = products[atom]
            _explain(problem, overlaps, support[:used], variances, matrix, values)
            subtract_rows(problem, overlaps, support[:used], values)
            weight = change / (1 + change * energies[best])
            subtract(matches, overlaps, weight * matches[best])
            for atom in range(count):
                energies[atom] -= weight * overlaps[atom] ** 2
            if not variances[best]:
                support[used], used = best, used + 1
            variances[best] += change
            if not variances[best]:
                for place in range(used):
                    if support[place] == best:
                        support[place] = support[used - 1]
                used -= 1
        _explain(problem, problem.correlations[signal], support[:used], variances, matrix, values)
        for place in range(used):
            problem.codes[signal, support[place]] = values[place]


@kernel
def _best_change(
    energies: np.ndarray,
    matches: np.ndarray,
    variances: np.ndarray,
    support: np.ndarray,
    noise: float,
    has_room: bool,
    ratios: np.ndarray,
) -> tuple[int, float]:
    """The atom whose variance gains most by a change, and that change, or -1. `ratios` is overwritten."""
    # Of the atoms that are not in use, the one with the highest ratio gains most. An energy that rounding has
    # swallowed belongs to an atom that the others span.
    zeros = peaks = filled(ratios, 0)
    for start in range(0, len(energies), WIDTH):
        own_energies, own_matches = load(energies, start), load(matches, start)
        ratio = if_above(own_energies, LEAST_PIVOT, own_matches * own_matches / own_energies, 0)
        ratio = if_above(load(variances, start), 0, zeros, ratio)
        store(ratios, start, ratio)
        peaks = if_above(ratio, peaks, ratio, peaks)
    best, best_change, best_gain = -1, 0.0, 2 * LEAST_GAIN
    for place in range(len(support) + has_room):
        atom = support[place] if place < len(support) else locate(ratios, peaks)
        energy, square = energies[atom], matches[atom] ** 2 / noise
        if energy > LEAST_PIVOT:
            change = max((square - energy) / energy**2, -variances[atom])
            growth = 1 + change * energy
            gain = change * square / growth - np.log(growth) if growth > LEAST_PIVOT else 0
            if gain > best_gain:
                best, best_change, best_gain = atom, change, gain
    return best, best_change


@kernel
def _explain(
    problem: Problem,
    products: np.ndarray,
    support: np.ndarray,
    variances: np.ndarray,
    matrix: np.ndarray,
    values: np.ndarray,
) -> None:
    """Put in `values` the likeliest code of the signal that has these products with the atoms."""
    products_of(problem, support, matrix)
    for place in range(len(support)):
        matrix[place, place] += 1 / variances[support[place]]
        values[place] = products[support[place]]
    solve_positive(matrix, values[: len(support)], LEAST_PIVOT)
