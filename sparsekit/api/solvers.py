"""The sparse solvers, on arrays. Signals and atoms are rows, and `signals ≈ codes @ atoms`."""

from typing import Literal

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import csr_array

from sparsekit.errors import SparsekitError
from sparsekit.io.stored.dictionaries import AnyDictionary, as_atoms
from sparsekit.models.rows import as_array, as_numbers
from sparsekit.solvers.coder import Coder
from sparsekit.solvers.operators import in_precision_of
from sparsekit.solvers.table import Stop


def solve(
    signals: ArrayLike,
    atoms: AnyDictionary,
    solver: str = "omp",
    *,
    sparsity: int | None = None,
    max_error: ArrayLike | None = None,
    min_gain: ArrayLike | None = None,
    penalty: ArrayLike | None = None,
    group_size: int = 2,
    weights: ArrayLike | None = None,
    ridge: float | None = None,
    threads: int | None = None,
) -> csr_array:
    """Code (signals, dimension) over (atoms, dimension) with any solver, giving (signals, atoms).

    Coding stops at whichever comes first of `sparsity` atoms, a residual of norm `max_error`, and an atom
    that would lower the squared error by less than `min_gain`. All limits but `sparsity` may be given per
    signal. Codes are float32 if the signals are, and float64 otherwise. One signal alone counts as one row,
    and `atoms` may also be a `Dictionary`, a file or a built-in name.

    Signals and atoms may be complex, and the atoms a sparse matrix or a scipy `LinearOperator`. `weights`
    multiply each atom's penalty. `ridge` is the elastic net's weight on ½‖code‖².

    >>> solve([[3.0, 0.1]], [[1.0, 0.0], [0.0, 1.0]], "omp", sparsity=1).toarray()
    array([[3., 0.]])
    """
    rows, given = as_numbers(np.atleast_2d(as_array(signals, "signals")), "signals"), as_atoms(atoms)
    given = in_precision_of(rows, given)
    coder = Coder(given, solver, group_size=group_size, weights=weights, ridge=ridge, threads=threads)
    return coder.code(rows, Stop(sparsity, max_error, min_gain, penalty), threads)


def mp(
    signals: ArrayLike,
    atoms: AnyDictionary,
    *,
    sparsity: int | None = None,
    max_error: ArrayLike | None = None,
    threads: int | None = None,
) -> csr_array:
    """Matching pursuit, for `sparsity` steps or until the residual's norm is `max_error`."""
    return solve(signals, atoms, "mp", sparsity=sparsity, max_error=max_error, threads=threads)


def omp(
    signals: ArrayLike,
    atoms: AnyDictionary,
    *,
    sparsity: int | None = None,
    max_error: ArrayLike | None = None,
    rule: Literal["order-recursive", "textbook"] = "order-recursive",
    threads: int | None = None,
) -> csr_array:
    """Orthogonal matching pursuit, to `sparsity` atoms or until the residual's norm is `max_error`.

    Each step adds the atom that lowers the residual most. The textbook rule adds the most correlated one.
    """
    solvers = {"order-recursive": "omp", "textbook": "omp-textbook"}
    if rule not in solvers:
        raise SparsekitError(f"there is no rule {rule!r}: choose from {', '.join(solvers)}")
    return solve(signals, atoms, solvers[rule], sparsity=sparsity, max_error=max_error, threads=threads)


def lasso(
    signals: ArrayLike,
    atoms: AnyDictionary,
    *,
    penalty: ArrayLike,
    nonnegative: bool = False,
    weights: ArrayLike | None = None,
    threads: int | None = None,
) -> csr_array:
    """The code that minimises ½‖signal − code @ atoms‖² + penalty·‖code‖₁, for each signal."""
    solver = "nonnegative-lasso" if nonnegative else "lasso"
    return solve(signals, atoms, solver, penalty=penalty, weights=weights, threads=threads)
