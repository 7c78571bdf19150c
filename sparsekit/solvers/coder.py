"""A dictionary made ready once, to code any number of signals with any solver."""

from functools import cached_property
from importlib import import_module
from numbers import Integral

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import csr_array, vstack

from sparsekit.errors import SparsekitError
from sparsekit.models.rows import as_rows, unit_rows
from sparsekit.solvers.lanes import WIDTH, aligned
from sparsekit.solvers.steps import Problem, compress
from sparsekit.solvers.table import Stop, check_stop, find_solver
from sparsekit.threads import ordered_map

MOST_GRAM_BYTES = 256 << 20
# Enough signals for BLAS to run at full speed, and few enough for their correlations to stay in the cache.
BATCH_CORRELATIONS = 1 << 19
GRAM_BLOCK = 256
# In units of the precision's epsilon: the rounding in a correlation, in the running squared error, and in an
# atom's squared norm outside a span, which is the difference of many larger terms.
CORRELATION_ROUNDING, ERROR_ROUNDING, SPAN_ROUNDING = 16, 8, 512
# A residual may be longer than `max_error` by this share, which is under 0.001 dB.
ERROR_TOLERANCE = 1e-4
UNLIMITED = np.iinfo(np.int32).max


class Coder:
    """Codes signals over `atoms`, which need not have unit norm. Threads may share one.

    Codes have the atoms' precision. `group_size` is the number of neighbouring atoms that the group LASSO
    keeps or drops together. With `double` the work is done in float64 whatever the atoms are.
    """

    def __init__(
        self,
        atoms: ArrayLike,
        solver: str = "omp",
        *,
        group_size: int = 2,
        threads: int | None = 1,
        double: bool = False,
    ) -> None:
        self.atoms, self.solver = as_rows(atoms, "atoms"), solver
        if not len(self.atoms):
            raise SparsekitError("the dictionary has no atoms: give at least one")
        self._group_size = min(whole_number(group_size, "group_size"), UNLIMITED)
        entry = find_solver(solver)
        module, name = entry.function.split(":")
        self._solve = getattr(import_module(f"sparsekit.solvers.{module}"), name)

        padded = np.pad(self.atoms, ((0, -len(self.atoms) % WIDTH), (0, 0)))
        self._unit, norms = unit_rows(padded.astype(float) if double or entry.double else padded, "atoms")
        self._scales = 1 / np.where(norms > 0, norms, norms.max() or 1)
        self._gram = _gram(self._unit, threads)

    def code(self, signals: ArrayLike, stop: Stop, threads: int | None = 1) -> csr_array:
        """(signals, dimension) to codes of shape (signals, atoms), with `signals ≈ codes @ atoms`."""
        check_stop(self.solver, stop)
        rows = as_rows(signals, "signals")
        if rows.shape[1] != self.atoms.shape[1]:
            raise SparsekitError(
                f"the signals have {rows.shape[1]} samples and the atoms {self.atoms.shape[1]}: "
                "both must be rows of one length"
            )
        sparsity = min(
            whole_number(UNLIMITED if stop.sparsity is None else stop.sparsity, "sparsity"), UNLIMITED
        )
        limits = np.array([_per_signal(getattr(stop, rule), rule, len(rows)) for rule in Stop._fields[1:]])
        size = max(WIDTH, BATCH_CORRELATIONS // max(self._unit.shape))

        def code_batch(start: int) -> csr_array:
            batch = rows[start : start + size], sparsity, limits[:, start : start + size]
            return self._mend(self._code(*batch), *batch)

        return vstack(list(ordered_map(code_batch, range(0, max(len(rows), 1), size), threads)), "csr")

    def _code(self, rows: np.ndarray, sparsity: int, limits: np.ndarray) -> csr_array:
        dtype, (errors, gains, penalties) = self._unit.dtype, limits
        signals, norms = unit_rows(rows.astype(np.result_type(rows, dtype), copy=False), "signals")
        signals = signals.astype(dtype, copy=False)
        # One allocation, which the allocator keeps for the next batch. Two, it would give back each time.
        correlations, codes = np.split(aligned((2 * len(rows), len(self._unit)), dtype), 2)
        codes.fill(0)
        divisors, epsilon = np.where(norms > 0, norms, 1), float(np.finfo(dtype).eps)
        with np.errstate(over="ignore"):
            # Without a goal, rounding in the running error must not end a code early.
            goals = np.where(errors > 0, (errors / divisors) ** 2 - ERROR_ROUNDING * epsilon, -np.inf)
            problem = Problem(
                atoms=self._unit,
                gram=self._gram if len(self._gram) else aligned((1, len(self._unit)), dtype),
                costs=self._scales,
                signals=signals,
                correlations=np.matmul(signals, self._unit.T, out=correlations),
                sparsity=sparsity,
                goals=np.where(errors < norms, goals, 1.0),
                min_gains=gains / divisors / divisors,
                penalties=penalties / divisors,
                group_size=self._group_size,
                noise=CORRELATION_ROUNDING * float(np.finfo(self.atoms.dtype).eps),
                dependent=SPAN_ROUNDING * epsilon,
                codes=codes,
            )
        self._solve(problem)
        values, columns = codes.reshape(-1), correlations.reshape(-1).view(np.int32)
        starts = compress(codes, norms, self._scales, columns)
        entries = values[: starts[-1]].astype(self.atoms.dtype), columns[: starts[-1]].copy(), starts
        return csr_array(entries, (len(rows), len(self.atoms)))

    def _mend(self, codes: csr_array, rows: np.ndarray, sparsity: int, limits: np.ndarray) -> csr_array:
        """Among coherent atoms float32 can miss `max_error`. The signals where it did get float64."""
        errors, gains, penalties = limits
        promised = (errors > 0) & (gains == 0) & (penalties == 0) & (np.diff(codes.indptr) < sparsity)
        if self._unit.dtype == np.float64 or not promised.any():
            return codes
        missed = promised & (unit_rows(rows - codes @ self.atoms)[1] > errors * (1 + ERROR_TOLERANCE))
        if not missed.any():
            return codes
        both = vstack([codes, self._in_double._code(rows[missed], sparsity, limits[:, missed])], "csr")
        return both[np.where(missed, len(rows) + np.cumsum(missed) - 1, np.arange(len(rows)))]

    @cached_property
    def _in_double(self) -> "Coder":
        return Coder(self.atoms, self.solver, double=True)


def whole_number(value: object, name: str, least: int = 1) -> int:
    if not isinstance(value, Integral) or int(value) < least:
        raise SparsekitError(f"{name} must be a whole number, {least} or more, not {value!r}")
    return int(value)


def _per_signal(limit: ArrayLike | None, name: str, count: int) -> np.ndarray:
    values = np.asarray(0 if limit is None else limit)
    if values.dtype.kind not in "fiu" or values.shape not in ((), (count,)):
        raise SparsekitError(f"{name} must be one number, or one for each of the {count} signals")
    if not (values >= 0).all():
        raise SparsekitError(f"{name} must be 0 or more, not {values.min()}")
    return np.broadcast_to(values.astype(float), count)


def _gram(atoms: np.ndarray, threads: int | None) -> np.ndarray:
    count = len(atoms)
    gram = aligned((count if count**2 * atoms.itemsize <= MOST_GRAM_BYTES else 0, count), atoms.dtype)

    def fill(start: int) -> None:
        end = start + GRAM_BLOCK
        np.matmul(atoms[start:end], atoms[start:].T, out=gram[start:end, start:])
        gram[end:, start:end] = gram[start:end, end:].T

    list(ordered_map(fill, range(0, len(gram), GRAM_BLOCK), threads))
    return gram
