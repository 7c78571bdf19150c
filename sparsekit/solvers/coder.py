"""A dictionary made ready once, to code any number of signals with any solver."""

from importlib import import_module
from numbers import Integral

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import csr_array

from sparsekit.errors import SparsekitError
from sparsekit.models.rows import as_rows, unit_rows
from sparsekit.solvers.lanes import WIDTH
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


class Coder:
    """Codes signals over `atoms`, which need not have unit norm. Threads may share one.

    Codes have the atoms' precision. `group_size` is the number of neighbouring atoms that the group LASSO
    keeps or drops together.
    """

    def __init__(
        self, atoms: ArrayLike, solver: str = "omp", *, group_size: int = 2, threads: int | None = 1
    ) -> None:
        self.atoms, self.solver = as_rows(atoms, "atoms"), solver
        if not len(self.atoms):
            raise SparsekitError("the dictionary has no atoms: give at least one")
        self._group_size = whole_number(group_size, "group_size")
        entry = find_solver(solver)
        module, name = entry.function.split(":")
        self._solve = getattr(import_module(f"sparsekit.solvers.{module}"), name)

        padded = np.pad(self.atoms, ((0, -len(self.atoms) % WIDTH), (0, 0)))
        self._unit, norms = unit_rows(padded.astype(float) if entry.double else padded, "atoms")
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
        unlimited = np.iinfo(np.int32).max
        sparsity = (
            unlimited if stop.sparsity is None else min(whole_number(stop.sparsity, "sparsity"), unlimited)
        )
        limits = [_per_signal(getattr(stop, rule), rule, len(rows)) for rule in Stop._fields[1:]]
        size = max(WIDTH, BATCH_CORRELATIONS // max(self._unit.shape))

        def code_batch(start: int) -> tuple[np.ndarray, ...]:
            batch = slice(start, start + size)
            return self._code_batch(rows[batch], sparsity, *(limit[batch] for limit in limits))

        batches = ordered_map(code_batch, range(0, max(len(rows), 1), size), threads)
        values, columns, counts = map(np.concatenate, zip(*batches, strict=True))
        starts = np.r_[0, np.cumsum(counts)].astype(np.int32 if len(values) <= unlimited else np.int64)
        return csr_array((values, columns, starts), (len(rows), len(self.atoms)), self.atoms.dtype)

    def _code_batch(
        self, rows: np.ndarray, sparsity: int, errors: np.ndarray, gains: np.ndarray, penalties: np.ndarray
    ) -> tuple[np.ndarray, ...]:
        dtype = self._unit.dtype
        signals, norms = unit_rows(rows.astype(np.result_type(rows, dtype), copy=False), "signals")
        signals = signals.astype(dtype, copy=False)
        divisors, epsilon = np.where(norms > 0, norms, 1), float(np.finfo(dtype).eps)
        with np.errstate(over="ignore"):
            problem = Problem(
                atoms=self._unit,
                gram=self._gram,
                costs=self._scales,
                signals=signals,
                correlations=signals @ self._unit.T,
                sparsity=sparsity,
                goals=np.where(errors < norms, (errors / divisors) ** 2 - ERROR_ROUNDING * epsilon, 1.0),
                min_gains=gains / divisors / divisors,
                penalties=penalties / divisors,
                group_size=self._group_size,
                noise=CORRELATION_ROUNDING * float(np.finfo(self.atoms.dtype).eps),
                dependent=SPAN_ROUNDING * epsilon,
                codes=np.zeros((len(rows), len(self._unit)), dtype),
            )
        # Without a goal, rounding in the running error must not end a code early.
        problem.goals[(errors == 0) & (norms > 0)] = -np.inf
        self._solve(problem)
        values, columns, counts = compress(problem.codes, norms, self._scales)
        return values[: counts.sum()].copy(), columns[: counts.sum()].copy(), counts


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
    gram = np.empty((count if count**2 * atoms.itemsize <= MOST_GRAM_BYTES else 0, count), atoms.dtype)

    def fill(start: int) -> None:
        end = start + GRAM_BLOCK
        np.matmul(atoms[start:end], atoms[start:].T, out=gram[start:end, start:])
        gram[end:, start:end] = gram[start:end, end:].T

    list(ordered_map(fill, range(0, len(gram), GRAM_BLOCK), threads))
    return gram
