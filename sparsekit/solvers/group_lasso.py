"""The group LASSO (Yuan and Lin, 2006): the penalty is on the norms of groups of neighbouring atoms.

Each group in turn takes a gradient step and is shrunk. A step costs one pass over the atoms for each member.
"""

import numpy as np

from sparsekit.compiled import kernel
from sparsekit.solvers.steps import Problem, gram_row, subtract

MOST_SWEEPS = 20_000
WHOLE_EVERY = 20
# The largest step that counts as none, for a signal of unit norm.
TOLERANCE = 1e-8


def group_lasso(problem: Problem) -> None:
    size = min(problem.group_size, len(problem.atoms))
    # The penalty is on the coefficients of the atoms as they were given, so the steps are too.
    norms = problem.costs.min() / problem.costs
    groups = np.split(problem.atoms * norms[:, None], range(size, len(norms), size))
    # Gershgorin's bound on each group's curvature, which is exact if its atoms are orthogonal.
    curvatures = np.array([np.abs(group @ group.T).sum(axis=1).max() or 1.0 for group in groups])
    _descend(problem._replace(penalties=problem.penalties * problem.costs.min()), size, norms, curvatures)


@kernel
def _descend(problem: Problem, size: int, norms: np.ndarray, curvatures: np.ndarray) -> None:
    atoms, gram = problem.atoms, problem.gram
    targets, used = np.empty(len(atoms)), np.empty(len(curvatures), np.int64)
    for signal in range(len(problem.codes)):
        correlations, code = problem.correlations[signal], problem.codes[signal]
        count, whole = 0, True
        for sweep in range(MOST_SWEEPS):
            # Most groups stay at zero, so they are looked at only now and then, and at the end.
            largest_change, visits, count = 0.0, len(curvatures) if whole else count, 0
            for visit in range(visits):
                group = visit if whole else used[visit]
                curvature = curvatures[group]
                first, end, energy = group * size, min((group + 1) * size, len(atoms)), 0.0
                for atom in range(first, end):
                    targets[atom] = code[atom] / norms[atom] + correlations[atom] * norms[atom] / curvature
                    energy += targets[atom] ** 2
                threshold = problem.penalties[signal] / curvature
                kept = 1 - threshold / np.sqrt(energy) if energy > threshold**2 else 0.0
                if kept > 0:
                    used[count], count = group, count + 1
                for atom in range(first, end):
                    value = kept * targets[atom] * norms[atom]
                    change = value - code[atom]
                    if change != 0:
                        subtract(correlations, gram[gram_row(atoms, gram, atom)], change)
                        code[atom], largest_change = value, max(largest_change, abs(change))
            if whole and largest_change < TOLERANCE:
                break
            whole = largest_change < TOLERANCE or sweep % WHOLE_EVERY == 0
