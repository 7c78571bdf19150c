"""Normalised iterative hard thresholding (Blumensath and Davies, 2010).

Each round takes a gradient step and keeps the `sparsity` largest values. The step is the best one on the
atoms in use, and is halved until the error falls. A round costs an analysis and two syntheses.
"""

import numpy as np

from sparsekit.solvers.limits import Limits
from sparsekit.solvers.operators import Operator

_MOST_ROUNDS, _MOST_HALVINGS = 500, 8
_LEAST_FALL = 1e-4  # the share of its squared error by which a round must better a code


def iht(operator: Operator, signals: np.ndarray, limits: Limits) -> np.ndarray:
    sparsity = min(limits.sparsity, operator.count, operator.dimension)
    codes, residuals = np.zeros((len(signals), operator.count), signals.dtype), signals.copy()
    errors, exact = _energies(signals), (16 * np.finfo(signals.dtype).eps) ** 2
    going = np.flatnonzero(errors)
    for turn in range(_MOST_ROUNDS):
        if not len(going):
            break
        before, gradients = errors[going], operator.analyse(residuals[going])
        along = gradients * (codes[going] != 0) if turn else _largest(gradients, sparsity)
        steps = _energies(along) / (_energies(operator.synthesise(along)) + np.finfo(signals.dtype).tiny)
        trying = np.arange(len(going))
        for halvings in range(_MOST_HALVINGS):
            rows = going[trying]
            trials = _largest(codes[rows] + steps[trying, None] / 2**halvings * gradients[trying], sparsity)
            left = signals[rows] - operator.synthesise(trials)
            is_better = _energies(left) < errors[rows]
            better = rows[is_better]
            codes[better], residuals[better], errors[better] = (
                trials[is_better],
                left[is_better],
                _energies(left[is_better]),
            )
            if not len(trying := trying[~is_better]):
                break
        going = going[(errors[going] < (1 - _LEAST_FALL) * before) & (errors[going] > exact)]
    return codes * (np.abs(codes) ** 2 > 100 * exact)


def _energies(rows: np.ndarray) -> np.ndarray:
    return np.vecdot(rows, rows).real


def _largest(rows: np.ndarray, count: int) -> np.ndarray:
    places, kept = np.argpartition(-np.abs(rows), count - 1)[:, :count], np.zeros_like(rows)
    np.put_along_axis(kept, places, np.take_along_axis(rows, places, axis=1), axis=1)
    return kept
