"""What every solver is given, and the steps that they share."""

from typing import Any, NamedTuple

import numpy as np

from sparsekit.compiled import kernel
from sparsekit.solvers.lanes import WIDTH, differing, filled, if_above, largest, load, store, trailing_zeros

# On a nearly singular dictionary a pursuit that doesn't refit is so slow that it might never reach a goal.
MOST_STEPS_PER_DIMENSION = 200


class Problem(NamedTuple):
    """A batch of signals to code, scaled to unit norm, with its stop rules scaled likewise.

    A solver's job is to fill `codes`.
    """

    atoms: np.ndarray  # (atoms, dimension), of unit norm, and then zeros up to a multiple of WIDTH
    gram: np.ndarray  # (atoms, atoms), or one spare row if that would be too large: see `gram_row`
    costs: np.ndarray  # (atoms,): the penalty's weight on each, which makes up for its scaling
    signals: np.ndarray  # (signals, dimension)
    correlations: np.ndarray  # (signals, atoms), which the solver may overwrite
    sparsity: int
    goals: np.ndarray  # (signals,): the squared error at which to stop
    min_gains: np.ndarray  # (signals,)
    penalties: np.ndarray  # (signals,)
    group_size: int
    noise: float  # a correlation no larger than this is rounding error
    dependent: float  # an atom with no more squared norm than this outside a span lies in it
    codes: np.ndarray  # (signals, atoms), zeros


@kernel
def gram_row(atoms: np.ndarray, gram: np.ndarray, atom: int) -> int:
    """The row of `gram` that has an atom's inner products. If it has only one, they are worked out there."""
    if len(gram) > 1:
        return atom
    for other in range(len(atoms)):
        total = atoms.dtype.type(0)
        for sample in range(atoms.shape[1]):
            total += atoms[other, sample] * atoms[atom, sample]
        gram[0, other] = total
    return 0


@kernel
def locate(scores: np.ndarray, peaks: Any) -> int:
    """The index of the largest score, given the largest in each lane."""
    peak = largest(peaks)
    index = trailing_zeros(~differing(peaks, peak)) % WIDTH
    while scores[index] != peak and index + WIDTH < len(scores):
        index += WIDTH
    return index


@kernel
def strongest(correlations: np.ndarray, scores: np.ndarray) -> int:
    """The index of the correlation of largest magnitude. `scores` is overwritten."""
    peaks = filled(scores, 0)
    for start in range(0, len(scores), WIDTH):
        score = load(correlations, start) * load(correlations, start)
        store(scores, start, score)
        peaks = if_above(score, peaks, score, peaks)
    return locate(scores, peaks)


@kernel
def subtract(target: np.ndarray, row: np.ndarray, amount: float) -> None:
    """`target -= amount * row`, for lengths that are multiples of WIDTH."""
    for start in range(0, len(target), WIDTH):
        store(target, start, load(target, start) - load(row, start) * amount)


@kernel
def compress(
    codes: np.ndarray, row_scales: np.ndarray, column_scales: np.ndarray, columns: np.ndarray
) -> np.ndarray:
    """Move the non-zero values, scaled, to the front. Fills their `columns`, and gives each row's start."""
    values, starts, total = codes.reshape(-1), np.empty(len(codes) + 1, np.int32), 0
    for row in range(len(codes)):
        starts[row] = total
        for start in range(0, codes.shape[1], WIDTH):
            used = differing(load(codes, row * codes.shape[1] + start), 0)
            while used:
                column = start + trailing_zeros(used)
                values[total] = codes[row, column] * (row_scales[row] * column_scales[column])
                columns[total] = column
                total += 1
                used &= used - 1
    starts[-1] = total
    return starts
