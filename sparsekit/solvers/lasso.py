"""The LASSO, solved exactly by an active set: minimise ½‖signal − code @ atoms‖² + penalty·‖code‖₁.

A code is optimal when no atom's correlation with the residual exceeds the penalty. An atom that exceeds it is
raised until it no longer does, while the members move so as to stay optimal, and leave if they reach zero.
This is Goldfarb and Idnani's method (1983) on the LASSO's dual. Unlike LARS it may take the offenders in any
order, so it looks at all atoms only now and then, and works on a short list of the worst in between.
"""

import numpy as np

from sparsekit.compiled import kernel
from sparsekit.solvers.active_set import (
    MOST_CHANGES_PER_PLACE,
    ActiveSet,
    admit,
    combine,
    dismiss,
    empty_set,
    first_to_vanish,
    hand_over,
    project,
)
from sparsekit.solvers.lanes import WIDTH, filled, if_above, largest, load, store
from sparsekit.solvers.steps import Problem, gram_row, locate


def lasso(problem: Problem) -> None:
    _solve(problem, empty_set(problem), -1.0)


def nonnegative_lasso(problem: Problem) -> None:
    _solve(problem, empty_set(problem), 1.0)


@kernel
def _solve(problem: Problem, active: ActiveSet, mirror: float) -> None:
    """`mirror` is -1 if a negative correlation can offend too, and otherwise 1."""
    atoms, dtype, places = problem.atoms, problem.atoms.dtype, len(active.members)
    limits, explained = np.empty(len(atoms), dtype), np.empty(len(atoms), dtype)
    weights, spare = np.empty(places, dtype), np.empty(places)
    # The short list has the worst offender of each lane.
    listed, excesses, targets = np.empty(WIDTH, dtype), np.empty(WIDTH, dtype), np.empty(WIDTH, dtype)
    listed_limits, listed_rows = np.empty(WIDTH, dtype), np.empty((places, WIDTH), dtype)

    for signal in range(len(problem.codes)):
        correlations, penalty = problem.correlations[signal], problem.penalties[signal]
        used, changes, listed_at = 0, 0, -1
        while listed_at < changes < MOST_CHANGES_PER_PLACE * places:
            listed_at, tolerance = changes, problem.noise
            for atom in range(len(atoms)):
                limits[atom] = penalty * problem.costs[atom]
            for place in range(used):
                limits[active.members[place]] = np.inf
                tolerance = max(tolerance, problem.noise * abs(active.values[place]))
            combine(active.rows, weights, used, len(atoms), explained)
            worst, starts = filled(limits, -np.inf), filled(limits, 0)
            for start in range(0, len(atoms), WIDTH):
                left = load(correlations, start) - load(explained, start)
                excess = if_above(left, left * mirror, left, left * mirror) - load(limits, start)
                starts = if_above(excess, worst, start // WIDTH, starts)
                worst = if_above(excess, worst, excess, worst)
            if not largest(worst) > tolerance:
                break
            store(listed, 0, starts)
            for lane in range(WIDTH):
                atom = int(listed[lane]) * WIDTH + lane
                targets[lane], listed_limits[lane] = correlations[atom], limits[atom]
                for place in range(used):
                    listed_rows[place, lane] = active.rows[place, atom]

            while True:
                combine(listed_rows, weights, used, WIDTH, explained)
                left = load(targets, 0) - load(explained, 0)
                store(
                    excesses, 0, if_above(left, left * mirror, left, left * mirror) - load(listed_limits, 0)
                )
                lane = locate(excesses, load(excesses, 0))
                if not excesses[lane] > tolerance:
                    break
                listed_limits[lane] = np.inf
                atom = int(listed[lane]) * WIDTH + lane
                sign = 1.0 if targets[lane] > explained[lane] else -1.0
                excess, value = float(excesses[lane]), 0.0
                while True:
                    outside = project(active, used, atom, spare)
                    independent = outside > active.least_pivot and used + 1 < places
                    leaver, step = first_to_vanish(
                        active, used, -sign, excess / outside if independent else np.inf
                    )
                    if step == np.inf:
                        break
                    for place in range(used):
                        active.values[place] -= sign * step * active.mix[place]
                    value, excess, changes = value + sign * step, excess - step * outside, changes + 1
                    if leaver < 0:
                        break
                    dismiss(active, used, leaver)
                    used -= 1
                    store(listed_rows, leaver * WIDTH, load(listed_rows, used * WIDTH))
                if value:
                    products = problem.gram[gram_row(atoms, problem.gram, atom)]
                    admit(active, used, atom, products, max(outside, active.least_pivot))
                    active.values[used], active.signs[used] = value, sign
                    for other in range(WIDTH):
                        listed_rows[used, other] = products[int(listed[other]) * WIDTH + other]
                    used += 1
                for place in range(used):
                    weights[place] = active.values[place]
        hand_over(active, used, problem.codes[signal], 0.0)
