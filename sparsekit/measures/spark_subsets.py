"""Test every set of atoms of one size for dependence, depth first."""

import math
from collections.abc import Iterator

import numpy as np

from sparsekit.compiled import kernel
from sparsekit.measures.dependence import project
from sparsekit.threads import ordered_map

# A few hundredths of a second, after which the clock and Ctrl-C get their turn.
_WORK_AT_ONCE = 5e7
# With this many dimensions to spare, a projection hardly ever makes an independent set look dependent.
_SPARE_DIMENSIONS = 2

# The sets that have these atoms, and otherwise only from this one on.
type Branch = tuple[tuple[int, ...], int]


@kernel
def _eliminate(
    level: np.ndarray,
    pivot: int,
    dimension: int,
    used: int,
    below: np.ndarray,
    margins: np.ndarray,
    scratch: np.ndarray,
    tolerance: float,
) -> None:
    """Orthogonalise the atoms after `pivot` against it, from `level` into `below`, and update `margins`."""
    # Unsigned indices spare numba the test for negative ones, which would stop the loops from vectorising.
    first, end = np.uint64(pivot + 1), np.uint64(level.shape[1])
    for atom in range(first, end):
        scratch[atom] = 0
    inverse = 1 / margins[0, pivot]
    for row in range(used):
        weight = np.conj(level[row, pivot]) * (inverse if row < dimension else -inverse)
        for atom in range(first, end):
            scratch[atom] += weight * level[row, atom]
    for atom in range(first, end):
        value = below[used, atom] = -tolerance * scratch[atom]
        margins[1, atom] = -(tolerance**2) - (value * np.conj(value)).real
    for row in range(used):
        own, sign = level[row, pivot], 1.0 if row < dimension else -1.0
        for atom in range(first, end):
            value = below[row, atom] = level[row, atom] - own * scratch[atom]
            margins[1, atom] += sign * (value * np.conj(value)).real


@kernel
def _search(work: np.ndarray, margins: np.ndarray, chosen: np.ndarray, forced: int, tolerance: float) -> int:
    """How many of `chosen` make the first dependent set among those that hold the first `forced` atoms, or 0.

    work[depth, :, atom] is what is left of an atom after the first `depth` chosen ones are taken out, and
    then the coefficients that did it, times `tolerance`. A set's smallest singular value is under `tolerance`
    just when its Gram matrix less tolerance² is not positive definite. So this is Gram-Schmidt under the
    inner product that counts the coefficients negatively, and `margins` are the squared norms. Working on
    vectors, and not on the Gram matrix, keeps all 16 digits.
    """
    size, rows, count = work.shape
    dimension = rows - size
    scratch = np.empty(count, work.dtype)
    depth = chosen[0] = 0
    while depth >= 0:
        atom = chosen[depth]
        if atom > (depth if depth < forced else count - size + depth):
            depth -= 1
            chosen[max(depth, 0)] += 1
        elif margins[depth, atom] <= 0:
            return depth + 1
        elif depth == size - 1:
            dependent = 0
            for later in range(np.uint64(atom), np.uint64(count)):
                dependent += margins[depth, later] <= 0
            chosen[depth] = atom + 1 if dependent else count
        else:
            _eliminate(
                work[depth],
                atom,
                dimension,
                dimension + depth,
                work[depth + 1],
                margins[depth:],
                scratch,
                tolerance,
            )
            depth += 1
            chosen[depth] = atom + 1
    return 0


def _first_dependent(atoms: np.ndarray, branch: Branch, size: int, tolerance: float) -> np.ndarray:
    members = np.r_[np.array(branch[0], int), branch[1] : len(atoms)]
    work = np.empty((size, atoms.shape[1] + size, len(members)), atoms.dtype)
    margins, chosen = np.empty((size, len(members))), np.empty(size, np.int64)
    work[0, : atoms.shape[1]] = atoms[members].T
    margins[0] = np.linalg.norm(atoms[members], axis=1) ** 2 - tolerance**2
    return members[chosen[: _search(work, margins, chosen, len(branch[0]), tolerance)]]


def load(dtype: np.dtype) -> None:
    _first_dependent(np.eye(2, dtype=dtype), ((), 0), 2, 0.5)


def work_for(count: int, size: int, dimension: int) -> float:
    """About how many multiplications it takes to test all sets of `size` among `count` atoms."""
    rows = min(dimension, size + _SPARE_DIMENSIONS) + size
    overhead = 12  # of starting a loop, in multiplications
    sets = math.comb(count + 1, size) + overhead * math.comb(count, max(0, size - 1))
    return 3.0 * rows * min(sets, 1 << 200)


def _branches(count: int, size: int, dimension: int) -> Iterator[tuple[Branch, float]]:
    stack: list[Branch] = [((), 0)]
    while stack:
        held, start = stack.pop()
        wanted = size - len(held)
        work = work_for(count - start, wanted, dimension) * size / wanted
        if wanted == 1 or work <= _WORK_AT_ONCE or count - start == wanted:
            yield (held, start), work
        else:
            stack += [(held, start + 1), ((*held, start), start + 1)]


def check_all(
    atoms: np.ndarray, size: int, tolerance: float, threads: int | None
) -> Iterator[tuple[np.ndarray, float]]:
    """For each branch in turn, a dependent set of at most `size` (or an empty one), and the work done."""
    dimension = atoms.shape[1]
    # A set whose shadow is independent is so too, and shadows are far quicker to test.
    shadows = project(atoms, size + _SPARE_DIMENSIONS)

    def test(job: tuple[Branch, float]) -> tuple[np.ndarray, float]:
        branch, work = job
        found = _first_dependent(shadows, branch, size, tolerance)
        if (
            len(found)
            and shadows is not atoms
            and np.linalg.svd(atoms[found], compute_uv=False)[-1] >= tolerance
        ):
            return _first_dependent(atoms, branch, size, tolerance), work * dimension / size
        return found, work

    return ordered_map(test, _branches(len(atoms), size, dimension), threads)
