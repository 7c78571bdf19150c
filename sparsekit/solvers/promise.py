"""What holds for every solver: a code is finite and no worse than zeros, and a convex solver's is optimal.

Each code is checked against its signal, in the precision in which it is returned. One that fails is solved
again more carefully. If every way fails, the best of them or else zeros stand in, and the caller is told.
"""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_array, vstack

from sparsekit.compiled import kernel
from sparsekit.models.rows import unit_rows
from sparsekit.solvers.limits import Limits
from sparsekit.solvers.operators import analysed, known_norms, synthesised
from sparsekit.solvers.table import GROUPS, NONNEGATIVE

type Attempt = Callable[[np.ndarray, Limits], csr_array]

# A residual may be longer than the signal, or than `max_error`, by this share, which is under 0.001 dB.
ERROR_TOLERANCE = 1e-4
# A correlation may miss the penalty by this share of it, and by this many epsilons of the code's size.
PENALTY_TOLERANCE, ROUNDING = 0.01, 64
LEAST_CORRELATION = 1e-7  # of the signal's norm, under which a miss is none


class _Verdict(NamedTuple):
    """For each signal."""

    objectives: np.ndarray  # over that of zeros, and infinite for a code that is worse or not finite
    is_good: np.ndarray
    is_short: np.ndarray  # of a `max_error` that more precision might reach


class Promise:
    def __init__(
        self, atoms: Any, convex: str | None, group_size: int, weights: np.ndarray | None, ridge: float
    ) -> None:
        self._atoms, self._convex, self._ridge = atoms, convex, ridge
        self._group_size = min(group_size, atoms.shape[0]) if convex == GROUPS else 1
        self._weights = np.ones(atoms.shape[0]) if weights is None else weights

    @cached_property
    def norms(self) -> np.ndarray:
        return known_norms(self._atoms)

    def kept(self, attempts: Sequence[Attempt], rows: np.ndarray, limits: Limits) -> tuple[csr_array, int]:
        """The codes, and how many of them are only the best that was found."""
        with np.errstate(all="ignore"):
            codes = attempts[0](rows, limits)
            objectives, is_good, is_short = self._judged(codes, rows, limits)
            for number, attempt in enumerate(attempts[1:]):
                # What is tried first on float32 is float64, which alone can help a code that is short.
                wanted = ~is_good | (is_short & (number == 0 and codes.dtype == np.float32))
                if not len(again := np.flatnonzero(wanted)):
                    break
                others = attempt(rows[again], limits.for_signals(again))
                verdict = self._judged(others, rows[again], limits.for_signals(again))
                is_better = np.where(
                    verdict.is_good == is_good[again], verdict.objectives < objectives[again], verdict.is_good
                )
                better = again[is_better]
                codes = _with_rows(codes, better, others[is_better])
                objectives[better], is_good[better] = (
                    verdict.objectives[is_better],
                    verdict.is_good[is_better],
                )
        if len(hopeless := np.flatnonzero(objectives == np.inf)):
            codes = _with_rows(codes, hopeless, csr_array((len(hopeless), codes.shape[1]), dtype=codes.dtype))
        return codes, int(np.count_nonzero(~is_good))

    def _judged(self, codes: csr_array, rows: np.ndarray, limits: Limits) -> _Verdict:
        residuals, scales, errors, sizes = self._measured(codes, rows)
        rounding = float(np.finfo(codes.dtype).eps) * sizes
        # Values so large that the atoms' own rounding moves the fit would make any check a matter of luck.
        is_sane = errors + rounding / 2 <= 1 + ERROR_TOLERANCE
        penalties = limits.penalties / scales
        objectives = errors**2 + (2 * penalties * self._penalised(codes, scales) if self._convex else 0)
        counts = np.diff(codes.indptr)
        is_promised = (
            (limits.errors > 0) & (limits.gains == 0) & (penalties == 0) & (counts < limits.sparsity)
        )
        is_short = is_promised & (errors * scales > limits.errors * (1 + ERROR_TOLERANCE))
        is_good = is_sane
        if self._convex and len(rows):
            slack = (
                ROUNDING * float(np.finfo(codes.dtype).eps) * (1 + sizes) + LEAST_CORRELATION
            ) * self.norms.max()
            # A path that another rule may have ended is optimal for some higher penalty.
            is_free = (limits.errors > 0) | (counts >= limits.sparsity) | (penalties == 0)
            is_good = is_sane & self._is_optimal(codes, residuals, scales, penalties, is_free, slack)
        return _Verdict(np.where(is_sane, objectives, np.inf), is_good, is_short)

    def _measured(self, codes: csr_array, rows: np.ndarray) -> tuple[np.ndarray, ...]:
        """The residuals, the signals' norms, the residuals' norms, and the codes' ℓ1 norms on unit atoms.

        All but the signals' norms are divided by those.
        """
        if (
            isinstance(self._atoms, np.ndarray)
            and rows.dtype == codes.dtype == self._atoms.dtype
            and rows.dtype.kind == "f"
        ):
            residuals, figures = np.empty(rows.shape, rows.dtype), np.empty((3, len(rows)))
            arrays = (
                codes.indptr.astype(np.int32, copy=False),
                codes.indices.astype(np.int32, copy=False),
                codes.data,
            )
            _measure(
                *arrays,
                np.ascontiguousarray(self._atoms),
                self.norms,
                np.array(rows, order="C"),
                residuals,
                figures,
            )
            return residuals, *figures
        unit, norms = unit_rows(rows)
        scales = np.where(norms > 0, norms, 1)
        scaled = csr_array(
            (codes.data / scales.repeat(np.diff(codes.indptr)), codes.indices, codes.indptr), codes.shape
        )
        residuals = unit - synthesised(self._atoms, scaled)
        return residuals, scales, np.linalg.norm(residuals, axis=1), abs(scaled) @ self.norms

    def _penalised(self, codes: csr_array, scales: np.ndarray) -> np.ndarray:
        if self._group_size == 1:
            return abs(codes) @ self._weights / scales
        return self._group_norms(codes.toarray() / scales[:, None]).sum(axis=1)

    def _group_norms(self, values: np.ndarray) -> np.ndarray:
        return np.sqrt(np.add.reduceat(values**2, np.arange(0, values.shape[1], self._group_size), axis=1))

    def _is_optimal(
        self,
        codes: csr_array,
        residuals: np.ndarray,
        scales: np.ndarray,
        penalties: np.ndarray,
        is_free: np.ndarray,
        slack: np.ndarray,
    ) -> np.ndarray:
        """No atom's correlation with the residual passes its penalty, and those in use meet it, sign too."""
        pulls, owners = analysed(self._atoms, residuals), np.arange(len(scales)).repeat(np.diff(codes.indptr))
        values = codes.data / scales[owners]
        if self._ridge:
            pulls[owners, codes.indices] -= self._ridge * values
        used = pulls[owners, codes.indices] / self._weights[codes.indices]
        if self._group_size > 1:
            sizes = self._group_norms(codes.toarray() / scales[:, None])[
                owners, codes.indices // self._group_size
            ]
            highest = self._group_norms(pulls).max(axis=1)
        else:
            sizes = np.abs(values)
            strengths = pulls if self._convex == NONNEGATIVE else np.abs(pulls)
            highest = (strengths if (self._weights == 1).all() else strengths / self._weights).max(axis=1)
        levels = np.where(is_free, np.maximum(highest, penalties), penalties)
        allowed = PENALTY_TOLERANCE * levels + slack / self._weights.min()
        is_met = np.abs(used - levels[owners] * values / sizes) <= allowed[owners]
        misses = np.bincount(owners[~is_met & (sizes > 0)], minlength=len(scales))
        return (misses == 0) & (highest <= levels + allowed)


@kernel
def _measure(
    starts: np.ndarray,
    columns: np.ndarray,
    values: np.ndarray,
    atoms: np.ndarray,
    norms: np.ndarray,
    rows: np.ndarray,
    residuals: np.ndarray,
    figures: np.ndarray,
) -> None:
    """`Promise._measured` for a real matrix, where scipy's products would cost a fifth of OMP's time."""
    for row in range(len(rows)):
        signal, residual = rows[row], residuals[row]
        energy = size = error = 0.0
        for sample in range(len(signal)):
            energy += float(signal[sample]) ** 2
        if not 1e-280 < energy < 1e280:
            peak = float(np.abs(signal).max())
            scale = peak * np.sqrt(np.sum((signal / peak) ** 2)) if peak else 1.0
        else:
            scale = np.sqrt(energy)
        for sample in range(len(signal)):
            residual[sample] = signal[sample] / scale
        for entry in range(starts[row], starts[row + 1]):
            value, atom = rows.dtype.type(values[entry] / scale), atoms[columns[entry]]
            size += abs(value) * norms[columns[entry]]
            for sample in range(len(signal)):
                residual[sample] -= value * atom[sample]
        for sample in range(len(signal)):
            error += float(residual[sample]) ** 2
        figures[0, row], figures[1, row], figures[2, row] = scale, np.sqrt(error), size


def _with_rows(codes: csr_array, places: np.ndarray, rows: csr_array) -> csr_array:
    order = np.arange(codes.shape[0])
    order[places] = codes.shape[0] + np.arange(len(places))
    return vstack([codes, rows], "csr")[order]
