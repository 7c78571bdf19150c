"""The LASSO and basis pursuit without a matrix, by accelerated proximal gradients (Beck and Teboulle, 2009).

The penalty falls in stages from where the code is zero, since each stage's few atoms make a well-conditioned
problem (Xiao and Zhang, 2013). The step adapts to the curvature that it meets, and the momentum starts again
when it points uphill (O'Donoghue and Candès, 2015). A round costs an analysis and a synthesis.
"""

import numpy as np

from sparsekit.solvers.limits import Limits
from sparsekit.solvers.operators import Operator

_FALL = 0.2  # of the penalty, from stage to stage
# Shares of the penalty by which a stage, and the answer, may miss the optimality conditions.
_STAGE_TOLERANCE, _TOLERANCE = 0.3, 1e-3
_MOST_ROUNDS, _MOST_STAGES = 20_000, 60  # for one signal
_BOLDNESS = 0.9  # each round tries this share of the last curvature
_EXACT = 1e-7  # of the signal's norm: the residual at which basis pursuit has fitted it


def lasso(operator: Operator, signals: np.ndarray, limits: Limits) -> np.ndarray:
    codes = []
    for signal, penalty in zip(signals, limits.penalties, strict=True):
        descent = _Descent(operator, signal)
        final = max(penalty, _EXACT * descent.penalty)
        while descent.penalty * _FALL > final:
            descent.settle(descent.penalty * _FALL, _STAGE_TOLERANCE)
        descent.settle(final, _TOLERANCE)
        codes.append(descent.code)
    return np.array(codes)


def basis_pursuit(operator: Operator, signals: np.ndarray, limits: Limits) -> np.ndarray:
    """The LASSO at the penalty that leaves `max_error`, since the residual falls nearly in step with it."""
    codes = []
    for signal, error in zip(signals, limits.errors, strict=True):
        descent, goal = _Descent(operator, signal), max(error, _EXACT)
        least, is_settled = _EXACT**2 * descent.penalty, True
        for _ in range(_MOST_STAGES if goal < 1 and descent.penalty else 0):
            ratio = goal / descent.error
            if is_settled and (1 <= ratio < 1.01 or ratio >= 1 > error / _EXACT or descent.penalty < least):
                break
            is_settled = ratio > _FALL or descent.penalty * _FALL < least
            tolerance = _TOLERANCE if is_settled else _STAGE_TOLERANCE
            descent.settle(descent.penalty * float(np.clip(0.997 * ratio, _FALL, 2)), tolerance)
        codes.append(descent.code)
    return np.array(codes)


class _Descent:
    """One signal's code, and the penalty for which it was last settled."""

    def __init__(self, operator: Operator, signal: np.ndarray) -> None:
        self._operator, self._signal = operator, signal.astype(np.result_type(signal, float))
        self._fit, self._pull = np.zeros_like(self._signal), operator.analyse(self._signal[None])[0]
        self._curvature, self._rounds = 1.0, 0
        self._rounding = 4 * float(np.finfo(signal.dtype).eps) / operator.costs.min()
        self.code, self.penalty = (
            np.zeros_like(self._pull),
            float(np.max(np.abs(self._pull) / operator.costs)),
        )

    @property
    def error(self) -> float:
        return float(np.linalg.norm(self._signal - self._fit)) + 1e-300

    def settle(self, penalty: float, tolerance: float) -> None:
        self.penalty, speed = penalty, 1.0
        bars = penalty * self._operator.costs
        allowed = tolerance * bars + self._rounding * self._operator.costs
        # The fit and the gradient are linear in the code, so those of a point ahead need no operator.
        ahead = self.code, self._fit, self._pull
        while self._rounds < _MOST_ROUNDS:
            self._rounds += 1
            code, fit, move = self._step(*ahead, bars)
            pull = self._operator.analyse((self._signal - fit)[None])[0]
            change, fit_change, pull_change = code - self.code, fit - self._fit, pull - self._pull
            self.code, self._fit, self._pull = code, fit, pull
            # This is how far the new gradient lies from one for which the new code would be optimal.
            if (np.abs(pull - ahead[2] + self._curvature * move) <= allowed).all():
                return
            speed, last = (
                (1, 1) if np.vdot(move, change).real < 0 else (0.5 + (0.25 + speed**2) ** 0.5, speed)
            )
            momentum = (last - 1) / speed
            ahead = code + momentum * change, fit + momentum * fit_change, pull + momentum * pull_change

    def _step(
        self, start: np.ndarray, fit: np.ndarray, pull: np.ndarray, bars: np.ndarray
    ) -> tuple[np.ndarray, ...]:
        """The next code, its fit, and the move to it, by the longest step that is safe."""
        self._curvature *= _BOLDNESS
        while True:
            code = start + pull / self._curvature
            sizes = np.abs(code)
            code *= np.maximum(sizes - bars / self._curvature, 0) / (sizes + 1e-300)
            if self._operator.ridges is not None:
                code /= 1 + self._operator.ridges / self._curvature
            new_fit, move = self._operator.synthesise(code[None])[0], code - start
            bend, length = (np.vdot(each, each).real for each in (new_fit - fit, move))
            if not bend > self._curvature * length + self._rounding**2 * 1e-6:
                return code, new_fit, move
            self._curvature = min(
                max(1.3 * self._curvature, 1.05 * bend / (length or 1)), 4 * self._curvature
            )
