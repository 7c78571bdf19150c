"""Regularised FOCUSS (Rao, Engan, Cotter, Palmer and Kreutz-Delgado, 2003).

It finds a local minimum of ½‖signal − code @ atoms‖² + 2·penalty^1.5·Σ√|code|, over unit atoms, by least
squares that are reweighted with the last code. The first rounds cost atoms × dimension² each, until atoms
drop out.
"""

import numpy as np

from sparsekit.solvers.steps import Problem

EXPONENT = 0.5
MOST_ROUNDS = 200
# For a signal of unit norm: the value under which an atom is dropped, and the step that counts as none.
NEGLIGIBLE = 1e-7
LEAST_RIDGE = 1e-12


def focuss(problem: Problem) -> None:
    for signal, penalty, code in zip(problem.signals, problem.penalties, problem.codes, strict=True):
        # No atom can pay a penalty of the signal's whole norm.
        ridge = max(min(penalty, 1) ** (2 - EXPONENT), LEAST_RIDGE)
        # The next value is |value|^1.5 × correlation / ridge, so one under this can only fall from here on.
        doomed = max(min(ridge, 0.5) ** (1 / (1 - EXPONENT)), NEGLIGIBLE)
        support, values = np.arange(len(code)), np.ones(len(code))
        for _ in range(MOST_ROUNDS):
            fitted = weighted_fit(problem.atoms[support], np.abs(values) ** (2 - EXPONENT), ridge, signal)
            change, kept = np.abs(fitted - values).max(initial=0), np.abs(fitted) > doomed
            support, values = support[kept], fitted[kept]
            if change < NEGLIGIBLE and kept.all():
                break
        code[support] = values


def weighted_fit(atoms: np.ndarray, variances: np.ndarray, ridge: float, signal: np.ndarray) -> np.ndarray:
    """The likeliest code, if its values and the noise are Gaussian with `variances` and `ridge`."""
    deviations = np.sqrt(variances)
    scaled = atoms * deviations[:, None]
    identity = ridge * np.eye(min(scaled.shape))
    if len(scaled) <= len(signal):
        return deviations * np.linalg.solve(scaled @ scaled.T + identity, scaled @ signal)
    return deviations * (scaled @ np.linalg.solve(scaled.T @ scaled + identity, signal))
