"""Predictive sparse decomposition: cheap steps, fitted to the dictionary, that predict the LASSO's code.

The aim is that of Kavukcuoglu, Ranzato and LeCun (2008). The steps are those of learned coordinate descent
(Gregor and LeCun, 2010), since dense layers do badly on coherent atoms: each moves the one value that is
furthest from its best, at the cost of one pass over the atoms.
"""

from itertools import product

import numpy as np

from sparsekit.compiled import kernel
from sparsekit.models.rows import unit_rows
from sparsekit.solvers.lanes import WIDTH, filled, if_above, load, store
from sparsekit.solvers.steps import Problem, gram_row, locate, subtract

_LEAST_MOVE = 0.5  # of the penalty: a code is finished when no value would move further
_MOST_STEPS_PER_DIMENSION = 4
# What the fit chooses from: the share of its move that a value makes, and how far the threshold is raised,
# as a share of the last move. Both keep early steps from taking what belongs to atoms that come later.
_STRIDES, _CAUTIONS = (0.6, 0.8, 1.0), (0.0, 0.2, 0.4)
_PROBES, _PROBE_ATOMS, _PROBE_PENALTY = 16, 32, 0.03
_PRICE_OF_STEP = 3e-4  # of the objective


class Predictor:
    """A solver that fits itself on first use, to mixtures of the atoms, so no code depends on another."""

    def __init__(self) -> None:
        self._fitted: tuple[float, float] | None = None

    def __call__(self, problem: Problem) -> None:
        self._fitted = self._fitted or _fit(problem)
        _descend(problem, *self._fitted)


def _fit(problem: Problem) -> tuple[float, float]:
    atoms, rng = problem.atoms, np.random.default_rng(0)
    sizes = rng.standard_normal((_PROBES, 1, _PROBE_ATOMS)) / np.arange(1, _PROBE_ATOMS + 1)
    probes = (sizes @ atoms[rng.integers(len(atoms), size=(_PROBES, _PROBE_ATOMS))])[:, 0]
    probes = unit_rows(probes)[0].astype(atoms.dtype)
    correlations = probes @ atoms.T
    trial = problem._replace(costs=np.ones(len(atoms)), penalties=np.full(_PROBES, _PROBE_PENALTY))

    def cost(settings: tuple[float, float]) -> float:
        codes = np.zeros_like(correlations)
        steps = _descend(trial._replace(correlations=correlations.copy(), codes=codes), *settings)
        objective = np.sum((probes - codes @ atoms) ** 2) / 2 + _PROBE_PENALTY * np.abs(codes).sum()
        return float(objective * (1 + _PRICE_OF_STEP * steps / _PROBES))

    return min(product(_STRIDES, _CAUTIONS), key=cost)


@kernel
def _descend(problem: Problem, stride: float, caution: float) -> int:
    """Gives the number of steps taken. `aims` are the values that each atom would take with no penalty."""
    atoms, taken = problem.atoms, 0
    scores, limits = np.empty(len(atoms), atoms.dtype), np.empty(len(atoms), atoms.dtype)
    for signal in range(len(problem.codes)):
        aims, code = problem.correlations[signal], problem.codes[signal]
        for atom in range(len(atoms)):
            limits[atom] = problem.penalties[signal] * problem.costs[atom]
        raised = 0.0
        for _ in range(_MOST_STEPS_PER_DIMENSION * atoms.shape[1]):
            best = _furthest(aims, code, limits, raised, scores)
            target = np.sign(aims[best]) * max(abs(aims[best]) - limits[best] - raised, 0)
            move, least = target - code[best], max(_LEAST_MOVE * limits[best], problem.noise)
            if abs(move) + raised <= least:
                break
            raised, aim = caution * abs(move), aims[best]
            move *= stride if target and abs(move) > 2 * least else 1
            code[best] += move
            subtract(aims, problem.gram[gram_row(atoms, problem.gram, best)], move)
            aims[best] = aim
            taken += 1
    return taken


@kernel
def _furthest(
    aims: np.ndarray, code: np.ndarray, limits: np.ndarray, raised: float, scores: np.ndarray
) -> int:
    """The atom whose value lies furthest from its aim, once that is shrunk. `scores` is overwritten."""
    peaks = filled(scores, 0)
    for start in range(0, len(scores), WIDTH):
        aim, high = load(aims, start), load(limits, start) + raised
        kept = if_above(aim, high, high, aim)
        move = aim - if_above(kept, high * -1.0, kept, high * -1.0) - load(code, start)
        store(scores, start, move * move)
        peaks = if_above(move * move, peaks, move * move, peaks)
    return locate(scores, peaks)
