"""Gradient pursuit (Blumensath and Davies, 2008): add an atom, then take one step towards the best fit.

The step follows the gradient on the chosen atoms, made conjugate to the last step. It costs about
atoms × sparsity multiplications, and no factorisation is kept.
"""

import numpy as np

from sparsekit.compiled import kernel
from sparsekit.solvers.steps import MOST_STEPS_PER_DIMENSION, Problem, gram_row, strongest, subtract


@kernel
def gradient_pursuit(problem: Problem) -> None:
    atoms, count, dtype = problem.atoms, len(problem.atoms), problem.atoms.dtype
    scores, chosen, direction = np.empty(count, dtype), np.empty(count, np.int64), np.empty(count)
    falls = np.empty(count, dtype)  # what a unit step takes from each correlation
    for signal in range(len(problem.codes)):
        correlations, code = problem.correlations[signal], problem.codes[signal]
        error, used, curvature = 1.0, 0, 1.0
        falls[:] = 0
        for _ in range(MOST_STEPS_PER_DIMENSION * atoms.shape[1]):
            best = strongest(correlations, scores)
            if error <= problem.goals[signal] or abs(correlations[best]) <= problem.noise:
                break
            if code[best] == 0:
                if (
                    used == min(problem.sparsity, count)
                    or correlations[best] ** 2 < problem.min_gains[signal]
                ):
                    break
                chosen[used], direction[used] = best, 0
                used += 1

            carried = 0.0
            for place in range(used):
                carried -= correlations[chosen[place]] * falls[chosen[place]] / curvature
            subtract(falls, falls, 1 - carried)
            for place in range(used):
                slope = correlations[chosen[place]]
                direction[place] = slope + carried * direction[place]
                subtract(falls, problem.gram[gram_row(atoms, problem.gram, chosen[place])], -slope)
            descent = curvature = length = 0.0
            for place in range(used):
                descent += direction[place] * correlations[chosen[place]]
                curvature += direction[place] * falls[chosen[place]]
                length += direction[place] ** 2
            # Along a direction in which the atoms all but cancel, the curvature is only rounding.
            if not curvature > problem.dependent * length:
                break
            for place in range(used):
                code[chosen[place]] += descent / curvature * direction[place]
            subtract(correlations, falls, descent / curvature)
            error -= descent**2 / curvature
