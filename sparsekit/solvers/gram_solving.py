"""Run the solvers that work on real atoms through their Gram matrix."""

from collections.abc import Callable

import numpy as np
from scipy.sparse import csr_array

from sparsekit.models.rows import unit_rows
from sparsekit.solvers.lanes import WIDTH, aligned
from sparsekit.solvers.limits import Limits
from sparsekit.solvers.steps import Problem, compress
from sparsekit.threads import ordered_map

MOST_GRAM_BYTES = 256 << 20
GRAM_BLOCK = 256
# In units of the precision's epsilon: the rounding in a correlation, in the running squared error, and in an
# atom's squared norm outside a span, which is the difference of many larger terms.
CORRELATION_ROUNDING, ERROR_ROUNDING, SPAN_ROUNDING = 16, 8, 512


class GramSolving:
    """Codes have the precision of `atoms`, and with `double` the work is done in float64.

    A `ridge`, one number or one for each atom, adds ½·ridge·value² to the objective. It does so by giving
    each atom one more sample of its own, so that no solver need know of it.
    """

    def __init__(
        self,
        atoms: np.ndarray,
        solve: Callable[[Problem], None],
        *,
        double: bool,
        group_size: int,
        weights: np.ndarray | None,
        ridge: np.ndarray | float,
        threads: int | None,
    ) -> None:
        self._solve, self._group_size, self._count, self._precision = (
            solve,
            group_size,
            len(atoms),
            atoms.dtype,
        )
        working = atoms.astype(float) if double else atoms
        if np.any(ridge):
            working = np.hstack(
                [working, np.diag(np.sqrt(ridge * np.ones(len(atoms)))).astype(working.dtype)]
            )
        self._unit, norms = unit_rows(np.pad(working, ((0, -len(atoms) % WIDTH), (0, 0))), "atoms")
        self._scales = self._costs = 1 / np.where(norms > 0, norms, norms.max() or 1)
        if weights is not None:
            self._costs = self._scales * np.pad(weights, (0, -len(atoms) % WIDTH), "maximum")
        self._gram = _gram(self._unit, threads)

    def code(self, rows: np.ndarray, limits: Limits) -> csr_array:
        dtype, (sparsity, errors, gains, penalties) = self._unit.dtype, limits
        if extra := self._unit.shape[1] - rows.shape[1]:
            rows = np.pad(rows, ((0, 0), (0, extra)))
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
                costs=self._costs,
                signals=signals,
                correlations=np.matmul(signals, self._unit.T, out=correlations),
                sparsity=sparsity,
                goals=np.where(errors < norms, goals, 1.0),
                min_gains=gains / divisors / divisors,
                penalties=penalties / divisors,
                group_size=self._group_size,
                noise=CORRELATION_ROUNDING * float(np.finfo(self._precision).eps),
                dependent=SPAN_ROUNDING * epsilon,
                codes=codes,
            )
        self._solve(problem)
        values, columns = codes.reshape(-1), correlations.reshape(-1).view(np.int32)
        starts = compress(codes, norms, self._scales, columns)
        entries = values[: starts[-1]].astype(self._precision), columns[: starts[-1]].copy(), starts
        return csr_array(entries, (len(rows), self._count))


def _gram(atoms: np.ndarray, threads: int | None) -> np.ndarray:
    count = len(atoms)
    gram = aligned((count if count**2 * atoms.itemsize <= MOST_GRAM_BYTES else 0, count), atoms.dtype)

    def fill(start: int) -> None:
        end = start + GRAM_BLOCK
        np.matmul(atoms[start:end], atoms[start:].T, out=gram[start:end, start:])
        gram[end:, start:end] = gram[start:end, end:].T

    list(ordered_map(fill, range(0, len(gram), GRAM_BLOCK), threads))
    return gram
