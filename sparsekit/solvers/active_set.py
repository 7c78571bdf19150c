"""The atoms that an ℓ1 solver is using, with the inverse of their Gram matrix kept up to date."""

from typing import NamedTuple

import numpy as np

from sparsekit.compiled import kernel
from sparsekit.solvers.lanes import WIDTH, aligned, filled, load, store
from sparsekit.solvers.steps import Problem

# An updated inverse loses twice the digits that a factorisation would.
LEAST_PIVOT = 1e-9
# Exact arithmetic needs no limit, but rounding could make a solver cycle.
MOST_CHANGES_PER_PLACE = 50


class ActiveSet(NamedTuple):
    """Each member has a place, from 0 up. The caller keeps their count."""

    members: np.ndarray
    values: np.ndarray
    signs: np.ndarray
    rows: np.ndarray  # the members' rows of the Gram matrix
    inverse: np.ndarray  # float64, and zero outside the members' corner
    mix: np.ndarray  # a weight for each member: the way in which the values are about to move
    least_pivot: float


def empty_set(problem: Problem) -> ActiveSet:
    places = min(problem.atoms.shape) + 1
    # Whole lanes, and a little more so that the rows don't share the cache's sets.
    width = places + -places % WIDTH + 8
    return ActiveSet(
        members=np.zeros(places, np.int64),
        values=np.zeros(places),
        signs=np.zeros(places),
        rows=aligned((places, len(problem.atoms) + 16), problem.atoms.dtype),
        inverse=aligned((places, width), np.dtype(float), np.zeros),
        mix=np.zeros(width),
        least_pivot=max(problem.dependent, LEAST_PIVOT),
    )


@kernel
def combine(rows: np.ndarray, weights: np.ndarray, used: int, length: int, total: np.ndarray) -> None:
    """`total[:length] = weights[:used] @ rows[:used, :length]`, with `length` rounded up to whole lanes."""
    for start in range(0, length, WIDTH):
        lanes = filled(total, 0)
        for place in range(used):
            lanes = lanes + load(rows, place * rows.shape[1] + start) * weights[place]
        store(total, start, lanes)


@kernel
def _add_square(inverse: np.ndarray, vector: np.ndarray, used: int, factor: float) -> None:
    for start in range(0, used, WIDTH):
        scaled = load(vector, start) * factor
        for place in range(used):
            at = place * inverse.shape[1] + start
            store(inverse, at, load(inverse, at) + scaled * vector[place])


@kernel
def project(active: ActiveSet, used: int, atom: int, spare: np.ndarray) -> float:
    """Put the members' best fit to an atom in `mix`, and give the squared norm that it leaves."""
    for place in range(used):
        spare[place] = active.rows[place, atom]
    combine(active.inverse, spare, used, used + 1, active.mix)
    outside = 1.0
    for place in range(used):
        outside -= spare[place] * active.mix[place]
    return outside


@kernel
def admit(active: ActiveSet, used: int, atom: int, products: np.ndarray, outside: float) -> None:
    """Give the next place to the atom that was last projected, whose row of the Gram matrix is `products`."""
    active.members[used], active.mix[used] = atom, -1
    _add_square(active.inverse, active.mix, used + 1, 1 / outside)
    for start in range(0, len(products), WIDTH):
        store(active.rows, used * active.rows.shape[1] + start, load(products, start))


@kernel
def dismiss(active: ActiveSet, used: int, place: int) -> None:
    """Remove a member. The last one takes its place."""
    inverse, last = active.inverse, used - 1
    for start in range(0, used, WIDTH):
        store(active.mix, start, load(inverse, place * inverse.shape[1] + start))
    _add_square(inverse, active.mix, used, -1 / inverse[place, place])
    for other in range(used):
        inverse[other, place], inverse[other, last] = inverse[other, last], 0
    for other in range(used):
        inverse[place, other], inverse[last, other] = inverse[last, other], 0
    width = active.rows.shape[1]
    for start in range(0, width - WIDTH, WIDTH):
        store(active.rows, place * width + start, load(active.rows, last * width + start))
    active.members[place], active.values[place] = active.members[last], active.values[last]
    active.signs[place] = active.signs[last]


@kernel
def first_to_vanish(active: ActiveSet, used: int, speed: float, step: float) -> tuple[int, float]:
    """As values move by speed × mix for `step`: the first to reach zero and when, or -1 and `step`."""
    first = -1
    for place in range(used):
        size, fall = (
            active.values[place] * active.signs[place],
            -speed * active.mix[place] * active.signs[place],
        )
        if size < step * fall and fall > 0:
            first, step = place, max(size, 0.0) / fall
    return first, step


@kernel
def hand_over(active: ActiveSet, used: int, code: np.ndarray, noise: float) -> None:
    """Write the values into a code, and empty the set."""
    for place in range(used):
        if abs(active.values[place]) > noise:
            code[active.members[place]] = active.values[place]
        for other in range(used):
            active.inverse[place, other] = 0
