"""Orthogonal matching pursuit: add an atom, then refit all that were chosen.

The order-recursive rule (Cotter, Adler, Rao and Kreutz-Delgado, 1999) adds the atom that lowers the residual
most. The textbook rule (Pati, Rezaiifar and Krishnaprasad, 1993) adds the one most correlated with it.

Neither forms the residual. Each chosen atom gives one more orthonormal direction, and every atom's component
along it follows from a row of the Gram matrix. A signal costs about atoms × sparsity² / 2 multiplications.
"""

import numpy as np

from sparsekit.compiled import kernel
from sparsekit.solvers.lanes import WIDTH, filled, if_above, load, prefetch, store
from sparsekit.solvers.steps import Problem, gram_row, locate, strongest

# In units of `Problem.dependent`: the ridge that outweighs the Gram matrix's rounding.
RIDGE = 1 / 16


def omp(problem: Problem) -> None:
    _pursue_safely(problem, recursive=True)


def textbook_omp(problem: Problem) -> None:
    _pursue_safely(problem, recursive=False)


def _pursue_safely(problem: Problem, recursive: bool) -> None:
    """Atoms can be all but dependent together though none is near the span of the earlier ones. Their values
    are then huge and mostly rounding, so those signals are coded again with a ridge that holds them down."""
    unsure = _pursue(problem, np.arange(len(problem.codes)), recursive, 0.0)
    if len(unsure):
        problem.codes[unsure], problem.correlations[unsure] = 0, problem.signals[unsure] @ problem.atoms.T
        _pursue(problem, unsure, recursive, RIDGE * problem.dependent)


@kernel
def _pursue(problem: Problem, signals: np.ndarray, recursive: bool, ridge: float) -> np.ndarray:
    """Code some of the signals, and give those whose values are too large to trust."""
    atoms, gram, dtype = problem.atoms, problem.gram, problem.atoms.dtype
    count = len(atoms)
    most = min(problem.sparsity, count, atoms.shape[1])
    # The components of WIDTH atoms lie together. An odd depth spreads those groups over the cache's sets.
    depth = most | 1
    components = np.empty((count // WIDTH, depth, WIDTH), dtype)
    outside, scores = np.empty(count, dtype), np.empty(count, dtype)
    cholesky, along, chosen = np.empty((most, most), dtype), np.empty(most, dtype), np.empty(most, np.int64)

    unsure, doubts = np.empty_like(signals), 0
    for signal in signals:
        correlations = problem.correlations[signal]
        for atom in range(count):
            outside[atom] = 1 + ridge
        best = strongest(correlations, scores)
        error, used = 1.0, 0
        while error > problem.goals[signal] and scores[best] > 0 and abs(correlations[best]) > problem.noise:
            length = np.sqrt(outside[best])
            step = correlations[best] / length
            if step * step < problem.min_gains[signal]:
                break
            for earlier in range(used):
                cholesky[used, earlier] = components[best // WIDTH, earlier, best % WIDTH]
            cholesky[used, used], along[used], chosen[used] = length, step, best
            error -= step * step
            used += 1
            if used == most or error <= problem.goals[signal]:
                break

            outside[best], newest = 0, used - 1
            products, peaks = gram_row(atoms, gram, best) * count, filled(scores, 0)
            _products_inside(components, cholesky, newest, gram, products, scores)
            for start in range(0, count, WIDTH):
                component = (load(gram, products + start) - load(scores, start)) * (1 / length)
                store(components, start * depth + newest * WIDTH, component)
                correlation = load(correlations, start) - component * step
                remainder = load(outside, start) - component * component
                score = correlation * correlation
                score = if_above(remainder, problem.dependent, score / remainder if recursive else score, 0)
                store(correlations, start, correlation)
                store(outside, start, remainder)
                store(scores, start, score)
                peaks = if_above(score, peaks, score, peaks)
            best = locate(scores, peaks)

        size = 0.0
        for last in range(used - 1, -1, -1):
            value = along[last] / cholesky[last, last]
            problem.codes[signal, chosen[last]], size = value, size + value**2
            for earlier in range(last):
                along[earlier] -= value * cholesky[last, earlier]
        if size * problem.dependent > 1:
            unsure[doubts], doubts = signal, doubts + 1
    return unsure[:doubts]


@kernel
def _products_inside(
    components: np.ndarray,
    cholesky: np.ndarray,
    newest: int,
    gram: np.ndarray,
    products: int,
    out: np.ndarray,
) -> None:
    """Every atom's product with the part of the newest one that lies in the span of the earlier ones.

    This needs no Gram row, so the one at `products`, which is seldom in the cache, is fetched meanwhile.
    """
    count, depth = len(out), components.shape[1]
    for turn in range(0, count, WIDTH):
        prefetch(gram, products + turn)
        # To and fro, so that each pass starts on what the last one left in the cache.
        start = count - WIDTH - turn if newest % 2 else turn
        # Two sums, so that neither waits for its last term.
        even, odd, at = filled(out, 0), filled(out, 0), start * depth
        for pair in range(newest // 2):
            even = even + load(components, at) * cholesky[newest, 2 * pair]
            odd = odd + load(components, at + WIDTH) * cholesky[newest, 2 * pair + 1]
            at += 2 * WIDTH
        if newest % 2:
            even = even + load(components, at) * cholesky[newest, newest - 1]
        store(out, start, even + odd)
