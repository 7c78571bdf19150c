"""Matching pursuit (Mallat and Zhang, 1993): take the best atom out of the residual, again and again."""

import numpy as np

from sparsekit.compiled import kernel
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
