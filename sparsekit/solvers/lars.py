"""Least angle regression with the LASSO's modification (Efron, Hastie, Johnstone and Tibshirani, 2004).

It follows the LASSO's solution as the penalty falls, so it can stop at a sparsity or an error as well as at a
penalty. At the path's end it is basis pursuit: the exact fit of least ℓ1 norm (Donoho and Tsaig, 2008).
Each turn of the path costs about atoms × sparsity multiplications.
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
from sparsekit.solvers.lanes import WIDTH, filled, if_above, load, store
from sparsekit.solvers.steps import Problem, gram_row, locate, subtract


def lars(problem: Problem) -> None:
    cheapest = problem.costs.min()
    with np.errstate(over="ignore"):
        costs = (problem.costs / cheapest).astype(problem.atoms.dtype)
    _follow(problem._replace(penalties=problem.penalties * cheapest), empty_set(problem), costs)


@kernel
def _follow(problem: Problem, active: ActiveSet, costs: np.ndarray) -> None:
    atoms, dtype, places = problem.atoms, problem.atoms.dtype, len(active.members)
    falls, scores, free = (
        np.empty(len(atoms), dtype),
        np.empty(len(atoms), dtype),
        np.empty(len(atoms), dtype),
    )
    spare = np.empty(places)
    for signal in range(len(problem.codes)):
        correlations, level, error, used = problem.correlations[signal], 0.0, 1.0, 0
        for atom in range(len(atoms)):
            level, free[atom] = max(level, abs(correlations[atom]) / costs[atom]), 1
        for _ in range(MOST_CHANGES_PER_PLACE * places):
            if level <= problem.penalties[signal] or error <= problem.goals[signal]:
                break
            # As the level falls by 1, the values grow by `mix` and the correlations fall by `falls`.
            for place in range(used):
                spare[place] = active.signs[place] * costs[active.members[place]]
            combine(active.inverse, spare, used, used, active.mix)
            combine(active.rows, active.mix, used, len(atoms), falls)
            curvature = 0.0
            for place in range(used):
                curvature += spare[place] * active.mix[place]

            entrant = _next_entrant(correlations, falls, costs, free, level, problem.noise, scores)
            leaver, step = first_to_vanish(
                active, used, 1.0, 1 / scores[entrant] if scores[entrant] else np.inf
            )
            end = problem.penalties[signal]
            if used and error - problem.goals[signal] < curvature * level**2:
                end = max(end, np.sqrt(level**2 - (error - problem.goals[signal]) / curvature))
            # Turns of the path that close to its end come from rounding.
            finished = level - step <= end + problem.noise
            step = level - end if finished else step
            for place in range(used):
                active.values[place] += step * active.mix[place]
            if finished or (leaver < 0 and used == problem.sparsity):
                break
            subtract(correlations, falls, step)
            error, level = error - curvature * step * (2 * level - step), level - step

            if leaver >= 0:
                dismiss(active, used, leaver)
                used -= 1
                free[:] = 1
                for place in range(used):
                    free[active.members[place]] = 0
                continue
            free[entrant], outside = 0, project(active, used, entrant, spare)
            if outside > active.least_pivot and used + 1 < places:
                admit(active, used, entrant, problem.gram[gram_row(atoms, problem.gram, entrant)], outside)
                active.values[used], active.signs[used] = 0, np.sign(correlations[entrant])
                used += 1
        hand_over(active, used, problem.codes[signal], problem.noise)


@kernel
def _next_entrant(
    correlations: np.ndarray,
    falls: np.ndarray,
    costs: np.ndarray,
    free: np.ndarray,
    level: float,
    noise: float,
    scores: np.ndarray,
) -> int:
    """The free atom whose correlation reaches the level soonest. Its score is one over the wait."""
    peaks, least_gap = filled(scores, 0), noise * noise
    for start in range(0, len(scores), WIDTH):
        cost, fall, correlation = load(costs, start), load(falls, start), load(correlations, start)
        above, below = cost * level - correlation, cost * level + correlation
        rising = (cost - fall) / if_above(above, least_gap, above, least_gap)
        sinking = (cost + fall) / if_above(below, least_gap, below, least_gap)
        score = if_above(load(free, start), 0, if_above(rising, sinking, rising, sinking), 0)
        store(scores, start, score)
        peaks = if_above(score, peaks, score, peaks)
    return locate(scores, peaks)
