"""A dictionary made ready once, to code any number of signals with any solver."""

import math
import warnings
from collections.abc import Callable
from functools import cached_property, partial
from importlib import import_module
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import csr_array, vstack

from sparsekit.errors import SparsekitError, Warn
from sparsekit.models.rows import as_numbers
from sparsekit.solvers.gram_solving import GramSolving
from sparsekit.solvers.limits import UNLIMITED, Limits, whole_number
from sparsekit.solvers.operators import Operator, as_atoms
from sparsekit.solvers.promise import Attempt, Promise
from sparsekit.solvers.table import GROUPS, L1, NONNEGATIVE, SOLVERS, Stop, check_stop, find_solver
from sparsekit.threads import ordered_map

# Enough signals for BLAS to run at full speed, and few enough for their correlations to stay in the cache.
BATCH_CORRELATIONS = 1 << 19
USUAL_RIDGE = 0.01  # of the elastic net
_MOST_RIDGED_ATOMS = 4096  # more would take too much memory to be given a sample each
# What is tried on a code that breaks the promise, after float64: for a LASSO another factorisation, and then
# these ridges, against atoms of unit norm, which hold the values down.
_CAREFUL_LASSOS = {L1: "careful_lasso:lasso", NONNEGATIVE: "careful_lasso:nonnegative_lasso"}
_CAREFUL_RIDGES = (1e-11, 1e-8, 1e-5, 1e-2)


class Coder:
    """Codes signals over `atoms`, which need not have unit norm. Threads may share one.

    The atoms are the rows of a real or complex matrix, a sparse one, or a `LinearOperator`. Codes have their
    precision. `group_size` counts the neighbouring atoms that the group LASSO keeps or drops together, or the
    neighbouring signals that simultaneous OMP gives one support. `weights` multiply each atom's penalty, and
    `ridge` is the elastic net's. With `double` the work is done in float64 whatever the atoms are.
    """

    def __init__(
        self,
        atoms: Any,
        solver: str = "omp",
        *,
        group_size: int = 2,
        weights: ArrayLike | None = None,
        ridge: float | None = None,
        threads: int | None = 1,
        double: bool = False,
    ) -> None:
        self.atoms, self.solver, self._entry = as_atoms(atoms), solver, find_solver(solver)
        if not self.atoms.shape[0]:
            raise SparsekitError("the dictionary has no atoms: give at least one")
        self._group_size = min(whole_number(group_size, "group_size"), UNLIMITED)
        self._weights, self._ridge = self._checked_weights(weights), self._checked_ridge(ridge)
        self._promise = Promise(self.atoms, self._entry.convex, self._group_size, self._weights, self._ridge)
        self._quick: GramSolving | None = None
        is_real_matrix = isinstance(self.atoms, np.ndarray) and self.atoms.dtype.kind == "f"
        if (
            is_real_matrix
            and self._entry.function
            and not (self._ridge and len(self.atoms) > _MOST_RIDGED_ATOMS)
        ):
            self._quick = self._by_gram(self._entry.function, double, 0, threads)
        self._careful: dict[tuple[str, float], GramSolving] = {}

    def code(
        self, signals: ArrayLike, stop: Stop, threads: int | None = 1, warn: Warn = warnings.warn
    ) -> csr_array:
        """(signals, dimension) to codes of shape (signals, atoms), with `signals ≈ codes @ atoms`."""
        check_stop(self.solver, stop)
        rows = as_numbers(signals, "signals")
        if rows.shape[1] != self.atoms.shape[1]:
            raise SparsekitError(
                f"the signals have {rows.shape[1]} samples and the atoms {self.atoms.shape[1]}: "
                "both must be rows of one length"
            )
        limits, size = Limits.of(stop, len(rows)), max(16, BATCH_CORRELATIONS // max(self.atoms.shape))
        if self.solver == "somp":
            size = -(-size // self._group_size) * self._group_size
        attempts = self._attempts(rows.dtype.kind == "c", stop)

        def code_batch(start: int) -> tuple[csr_array, int]:
            batch = slice(start, start + size)
            return self._promise.kept(attempts, rows[batch], limits.for_signals(batch))

        codes, unsure = zip(*ordered_map(code_batch, range(0, max(len(rows), 1), size), threads), strict=True)
        if sum(unsure):
            warn(
                f"on these nearly dependent atoms {self.solver} did not reach every signal's best code, "
                "and gave the nearest that it found: raise the penalty, or thin out the dictionary"
            )
        return vstack(codes, "csr")

    def _attempts(self, is_complex: bool, stop: Stop) -> list[Attempt]:
        """The ways to solve, each more careful than the last."""
        if self._quick and not is_complex and (own := self._entry.function):
            ways = [(own, 0.0)] if self.atoms.dtype == np.float32 and not self._entry.double else []
            if self._entry.convex in _CAREFUL_LASSOS and stop.penalty is not None and not _has_limit(stop):
                ways.append((_CAREFUL_LASSOS[self._entry.convex], 0.0))
            ways += [(own, ridge) for ridge in _CAREFUL_RIDGES if len(self.atoms) <= _MOST_RIDGED_ATOMS]
            return [self._quick.code, *(partial(self._carefully, way) for way in ways)]
        if not self._entry.general:
            able = ", ".join(name for name, entry in SOLVERS.items() if entry.general)
            raise SparsekitError(
                f"{self.solver} takes only a real, dense matrix and real signals: choose from {able}"
            )
        solve, operator = _load(self._entry.general), self._operator
        return [lambda rows, limits: operator.solved(solve, rows, limits)]

    def _carefully(self, way: tuple[str, float], rows: np.ndarray, limits: Limits) -> csr_array:
        if way not in self._careful:
            self._careful[way] = self._by_gram(way[0], True, way[1], 1)
        return self._careful[way].code(rows, limits)

    def _by_gram(self, function: str, double: bool, extra_ridge: float, threads: int | None) -> GramSolving:
        return GramSolving(
            self.atoms,
            _load(function),
            double=double or self._entry.double,
            group_size=self._group_size,
            weights=self._weights,
            ridge=self._ridge + extra_ridge * self._promise.norms**2 if extra_ridge else self._ridge,
            threads=threads,
        )

    @cached_property
    def _operator(self) -> Operator:
        return Operator(self.atoms, self._weights, self._ridge, self._group_size)

    def _checked_weights(self, weights: ArrayLike | None) -> np.ndarray | None:
        if weights is None:
            return None
        if self._entry.convex in (None, GROUPS):
            raise SparsekitError(f"the {self.solver} solver takes no weights: they are for an ℓ1 penalty")
        values, count = np.asarray(weights), self.atoms.shape[0]
        if (
            values.dtype.kind not in "fiu"
            or values.shape != (count,)
            or not np.all((values > 0) & (values < np.inf))
        ):
            raise SparsekitError(f"the weights must be {count} finite numbers above 0, one for each atom")
        return values.astype(float)

    def _checked_ridge(self, ridge: float | None) -> float:
        if self.solver != "elastic-net":
            if ridge is not None:
                raise SparsekitError(f"the {self.solver} solver takes no ridge: that is for elastic-net")
            return 0.0
        if ridge is not None and not 0 <= ridge < math.inf:
            raise SparsekitError(f"the ridge must be 0 or more, not {ridge}")
        return USUAL_RIDGE if ridge is None else float(ridge)


def _has_limit(stop: Stop) -> bool:
    return stop.sparsity is not None or stop.max_error is not None


def _load(function: str) -> Callable[..., Any]:
    module, name = function.split(":")
    found = getattr(import_module(f"sparsekit.solvers.{module}"), name)
    return found() if isinstance(found, type) else found
