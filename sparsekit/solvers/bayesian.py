"""Sparse Bayesian learning, by the fast method of Tipping and Faul (2003).

Each atom's value is Gaussian with a variance of its own, and `penalty` is the noise's standard deviation. The
variances that make the signal likeliest are mostly zero. Each step sets the one variance that gains most to
its best value, at a cost of atoms × the atoms in use.
"""

import numpy as np

from sparsekit.solvers.focuss import weighted_fit
from sparsekit.solvers.steps import Problem, gram_rows

MOST_STEPS_PER_DIMENSION = 20
# In nats of likelihood.
LEAST_GAIN = 1e-3
# Against a signal of unit norm. With less noise than this, the updates would be lost in rounding.
LEAST_DEVIATION = 1e-5
EPSILON = np.finfo(float).eps


def bayesian(problem: Problem) -> None:
    for signal, correlations, penalty, code in zip(
        problem.signals, problem.correlations, problem.penalties, problem.codes, strict=True
    ):
        noise = np.clip(penalty, LEAST_DEVIATION, 1) ** 2
        variances = _likeliest_variances(problem, correlations, noise)
        support = np.flatnonzero(variances)
        code[support] = weighted_fit(problem.atoms[support], variances[support], noise, signal)


def _likeliest_variances(problem: Problem, correlations: np.ndarray, noise: float) -> np.ndarray:
    count, dimension = problem.atoms.shape
    variances = np.zeros(count)
    # Each atom's squared norm and its correlation with the signal, both under the inverse covariance.
    energies, matches = np.full(count, 1 / noise), correlations / noise
    support, rows = np.zeros(0, int), np.zeros((0, count))
    for _ in range(MOST_STEPS_PER_DIMENSION * dimension):
        squares = matches * matches
        changes = np.maximum((squares - energies) / (energies * energies), -variances)
        growths = (1 + changes * energies).clip(EPSILON, np.inf)
        gains = changes * squares / growths - np.log(growths)
        best = gains.argmax()
        if not gains[best] > 2 * LEAST_GAIN:
            break
        # By Woodbury's identity, the inverse covariance needs only the rows of the atoms in use.
        (row,) = gram_rows(problem, best[None])
        explained = np.linalg.solve(rows[:, support] + np.diag(noise / variances[support]), row[support])
        overlaps, weight = (row - explained @ rows) / noise, changes[best] / growths[best]
        matches -= weight * matches[best] * overlaps
        energies -= weight * overlaps * overlaps
        if not variances[best]:
            support, rows = np.append(support, best), np.vstack([rows, row])
        variances[best] += changes[best]
        if not variances[best]:
            support, rows = support[support != best], rows[support != best]
    return variances
