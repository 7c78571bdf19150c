"""Sparse Bayesian learning, by the fast method of Tipping and Faul (2003).

Each atom's value is Gaussian with a variance of its own, and `penalty` is the noise's standard deviation. The
variances that make the signal likeliest are mostly zero. Each step sets the one variance that gains most to
its best value, at a cost of atoms × dimension.
"""

import numpy as np

from sparsekit.solvers.focuss import weighted_fit
from sparsekit.solvers.steps import Problem

MOST_STEPS_PER_DIMENSION = 20
# In nats of likelihood.
LEAST_GAIN = 1e-3
# Against a signal of unit norm. With less noise than this, the updates would be lost in rounding.
LEAST_DEVIATION = 1e-5


def bayesian(problem: Problem) -> None:
    for signal, penalty, code in zip(problem.signals, problem.penalties, problem.codes, strict=True):
        noise = np.clip(penalty, LEAST_DEVIATION, 1) ** 2
        variances = _likeliest_variances(problem.atoms, signal, noise)
        support = np.flatnonzero(variances)
        code[support] = weighted_fit(problem.atoms[support], variances[support], noise, signal)


def _likeliest_variances(atoms: np.ndarray, signal: np.ndarray, noise: float) -> np.ndarray:
    variances, precision = np.zeros(len(atoms)), np.eye(len(signal)) / noise
    # Each atom's squared norm and its correlation with the signal, both as measured by `precision`.
    energies, matches = np.full(len(atoms), 1 / noise), atoms @ signal / noise
    for _ in range(MOST_STEPS_PER_DIMENSION * len(signal)):
        changes = np.maximum((matches**2 - energies) / energies**2, -variances)
        growths = np.maximum(1 + changes * energies, np.finfo(float).eps)
        gains = (changes * matches**2 / growths - np.log(growths)) / 2
        best = gains.argmax()
        if not gains[best] > LEAST_GAIN:
            break
        variances[best] += changes[best]
        direction, weight = precision @ atoms[best], changes[best] / growths[best]
        overlaps = atoms @ direction
        precision -= np.outer(weight * direction, direction)
        matches -= weight * matches[best] * overlaps
        energies -= weight * overlaps**2
    return variances
