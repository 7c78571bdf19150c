"""Simultaneous OMP (Tropp, Gilbert and Strauss, 2006): signals in a group choose their atoms together.

With one signal in each group it is OMP, and serves complex numbers and operators, which have no Gram matrix.
All groups advance together, and a step costs each one analysis of its newest direction.
"""

import numpy as np

from sparsekit.solvers.limits import Limits
from sparsekit.solvers.operators import Operator

# In units of the precision's epsilon, as in `gram_solving`.
_CORRELATION_ROUNDING, _SPAN_ROUNDING = 16, 512
_MOST_VALUES = 1 << 24  # in the directions of all the groups that are worked on at once


def somp(operator: Operator, signals: np.ndarray, limits: Limits) -> np.ndarray:
    """A group stops by the sums of its signals' limits."""
    return _grouped(operator, signals, limits, min(operator.group_size, len(signals)), recursive=True)


somp.is_joint = True  # type: ignore[attr-defined]


def omp(operator: Operator, signals: np.ndarray, limits: Limits) -> np.ndarray:
    return _grouped(operator, signals, limits, 1, recursive=True)


def textbook_omp(operator: Operator, signals: np.ndarray, limits: Limits) -> np.ndarray:
    return _grouped(operator, signals, limits, 1, recursive=False)


def _grouped(
    operator: Operator, signals: np.ndarray, limits: Limits, size: int, recursive: bool
) -> np.ndarray:
    missing = -len(signals) % size
    groups = np.pad(signals, ((0, missing), (0, 0))).reshape(-1, size, operator.dimension)
    goals, gains = (
        np.pad(each, (0, missing)).reshape(-1, size).sum(axis=1) for each in (limits.errors**2, limits.gains)
    )
    most = min(limits.sparsity, operator.count, operator.dimension)
    count = max(1, _MOST_VALUES // (most * operator.dimension))
    # The order-recursive rule needs every atom's norm.
    recursive = recursive and operator.has_exact_norms
    parts = (slice(first, first + count) for first in range(0, len(groups), count))
    codes = [_pursue(operator, groups[part], most, goals[part], gains[part], recursive) for part in parts]
    return np.concatenate(codes).reshape(-1, operator.count)[: len(signals)]


def _pursue(
    operator: Operator, groups: np.ndarray, most: int, goals: np.ndarray, gains: np.ndarray, recursive: bool
) -> np.ndarray:
    """(groups, signals, dimension) to (groups, signals, atoms)."""
    count, size, dimension = groups.shape
    epsilon, residuals = float(np.finfo(groups.dtype).eps), groups.copy()
    correlations = operator.analyse(groups.reshape(-1, dimension)).reshape(count, size, -1)
    outside = np.ones((count, operator.count), groups.real.dtype)
    directions = np.zeros((count, 0, dimension), groups.dtype)
    chosen, codes = np.zeros((count, most), int), np.zeros((count, size, operator.count), groups.dtype)
    going = np.arange(count)
    for used in range(most + 1):
        powers = np.sum(np.abs(correlations) ** 2, axis=1) * (outside > _SPAN_ROUNDING * epsilon)
        best = (powers / np.maximum(outside, epsilon) if recursive else powers).argmax(axis=1)
        direction = operator.atoms(best).astype(groups.dtype)
        for _ in range(2):  # once more takes out what rounding left of the earlier directions
            direction -= (
                np.vecdot(directions[:, :used], direction[:, None])[:, None] @ directions[:, :used]
            )[:, 0]
        lengths = np.linalg.norm(direction, axis=1)
        direction /= np.maximum(lengths, epsilon)[:, None]
        steps = np.vecdot(direction[:, None], residuals)
        gained, errors = np.sum(np.abs(steps) ** 2, axis=1), np.sum(np.abs(residuals) ** 2, axis=(1, 2))
        is_real = (powers.max(axis=1) > (_CORRELATION_ROUNDING * epsilon) ** 2) & (
            lengths**2 > _SPAN_ROUNDING * epsilon
        )
        goes_on = is_real & (errors > goals[going]) & (gained >= gains[going]) & (used < most)
        if not goes_on.all():
            for place, group in zip(np.flatnonzero(~goes_on), going[~goes_on], strict=True):
                support = chosen[group, :used]
                codes[group][:, support] = _values(operator, support, directions[place, :used], groups[group])
            if not goes_on.any():
                break
            state = going, residuals, correlations, outside, directions, direction, steps, best
            going, residuals, correlations, outside, directions, direction, steps, best = (
                each[goes_on] for each in state
            )
        if used == directions.shape[1]:  # room is doubled as it is needed, since `most` may be vast
            directions = np.pad(directions, ((0, 0), (0, min(used + 4, most - used)), (0, 0)))
        directions[:, used], chosen[going, used] = direction, best
        components = operator.analyse(direction)
        residuals -= steps[..., None] * direction[:, None]
        correlations -= steps[..., None] * components[:, None]
        if operator.has_exact_norms:
            outside -= np.abs(components) ** 2
        outside[np.arange(len(going)), best] = 0
    return codes


def _values(
    operator: Operator, support: np.ndarray, directions: np.ndarray, signals: np.ndarray
) -> np.ndarray:
    """The (signals, support) coefficients, from orthonormal `directions` that span those atoms."""
    if not len(support):
        return np.zeros((len(signals), 0))
    return np.linalg.solve(directions.conj() @ operator.atoms(support).T, directions.conj() @ signals.T).T
