"""A `Stop`, checked and spread over the signals."""

from numbers import Integral
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from sparsekit.errors import SparsekitError
from sparsekit.solvers.table import Stop

UNLIMITED = np.iinfo(np.int32).max


class Limits(NamedTuple):
    """Each array has a value for each signal, which is 0 where that rule is not given."""

    sparsity: int
    errors: np.ndarray
    gains: np.ndarray
    penalties: np.ndarray

    @classmethod
    def of(cls, stop: Stop, count: int) -> Limits:
        sparsity = whole_number(UNLIMITED if stop.sparsity is None else stop.sparsity, "sparsity")
        return cls(
            min(sparsity, UNLIMITED),
            *(_per_signal(getattr(stop, rule), rule, count) for rule in Stop._fields[1:]),
        )

    def for_signals(self, which: slice | np.ndarray) -> Limits:
        return Limits(self.sparsity, self.errors[which], self.gains[which], self.penalties[which])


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
