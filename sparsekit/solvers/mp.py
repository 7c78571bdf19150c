"""Matching pursuit (Mallat and Zhang, 1993): take the best atom out of the residual, again and again."""

import numpy as np

from sparsekit.compiled import kernel
from sparsekit.solvers.limits import Limits
from sparsekit.solvers.operators import Operator
from sparsekit.solvers.steps import MOST_STEPS_PER_DIMENSION, Problem, gram_row, strongest, subtract


@kernel
def mp(problem: Problem) -> None:
    """`sparsity` counts steps, and an atom may be taken twice. A step costs one pass over the atoms."""
    atoms, gram = problem.atoms, problem.gram
    scores = np.empty(len(atoms), atoms.dtype)
    for signal in range(len(problem.codes)):
        correlations, error = problem.correlations[signal], 1.0
        least_gain = max(problem.min_gains[signal], problem.noise**2)
        for _ in range(min(problem.sparsity, MOST_STEPS_PER_DIMENSION * atoms.shape[1])):
            best = strongest(correlations, scores)
            step = correlations[best]
            if error <= problem.goals[signal] or step * step < least_gain:
                break
            problem.codes[signal, best] += step
            error -= step * step
            subtract(correlations, gram[gram_row(atoms, gram, best)], step)


def general_mp(operator: Operator, signals: np.ndarray, limits: Limits) -> np.ndarray:
    """With no Gram matrix, a step costs an analysis of the residual. All signals advance together."""
    codes, residuals = np.zeros((len(signals), operator.count), signals.dtype), signals.copy()
    going, least_gains = (
        np.arange(len(signals)),
        np.maximum(limits.gains, (16 * np.finfo(signals.dtype).eps) ** 2),
    )
    for _ in range(min(limits.sparsity, MOST_STEPS_PER_DIMENSION * operator.dimension)):
        best = np.abs(operator.analyse(residuals[going])).argmax(axis=1)
        atoms = operator.atoms(best)
        energies = np.vecdot(atoms, atoms).real + np.finfo(signals.dtype).tiny
        steps = np.vecdot(atoms, residuals[going]) / energies
        is_worth = np.abs(steps) ** 2 * energies >= least_gains[going]
        goes_on = is_worth & (np.linalg.norm(residuals[going], axis=1) > limits.errors[going])
        if not len(going := going[goes_on]):
            break
        codes[going, best[goes_on]] += steps[goes_on]
        residuals[going] -= steps[goes_on, None] * atoms[goes_on]
    return codes
