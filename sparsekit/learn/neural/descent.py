"""The loop that the neural learners share: small batches, and Adam (Kingma and Ba, 2015)."""

from abc import ABC, abstractmethod

import numpy as np

from sparsekit.learn.round import Round
from sparsekit.models.rows import unit_rows

BATCH, STEPS_PER_ROUND = 128, 60
_MOMENTUM, _MEMORY = 0.9, 0.99


class Network(ABC):
    """Has (atoms, dimension) `weights`, and `biases` for its units. Signals come at a mean energy of 1.

    `share` is the share of the units that should be active for a signal.
    """

    step_size = 0.01
    first_norm, first_bias = 1.0, 0.0  # of each unit
    keeps_norms = False

    def __init__(self, atoms: np.ndarray, share: float, rng: np.random.Generator) -> None:
        self.weights = self.first_norm * atoms.astype(np.float32)
        self.biases = np.full(len(atoms), self.first_bias, np.float32)
        self.share, self.sparsity, self.rng = share, max(1, round(share * len(atoms))), rng

    @abstractmethod
    def gradients(self, signals: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Of a batch's cost, by the weights and by the biases. Their scale does not matter."""


def logistic(values: np.ndarray) -> np.ndarray:
    return 1 / (1 + np.exp(-values.clip(-15, 15)))


class Descent:
    """Improves a `Round` as the other learners do, but keeps its network from one to the next."""

    def __init__(self, kind: type[Network]) -> None:
        self._kind, self._steps = kind, 0

    def __call__(self, state: Round) -> np.ndarray:
        if not self._steps:
            self._start(state)
        network, arrays = self._network, (self._network.weights, self._network.biases)
        for _ in range(STEPS_PER_ROUND):
            self._steps += 1
            batch = self._signals[state.rng.integers(len(self._signals), size=BATCH)]
            size = network.step_size * min(1, self._steps / 30) / (1 + self._steps / 1000)
            scales = size * network.first_norm / batch.shape[1] ** 0.5, size
            for array, gradient, mean, square, scale in zip(
                arrays, network.gradients(batch), self._means, self._squares, scales, strict=True
            ):
                mean += (1 - _MOMENTUM) * (gradient - mean)
                # One spread for all of an atom's samples keeps the direction of its step.
                power = np.mean(gradient**2, axis=-1, keepdims=True) if gradient.ndim == 2 else gradient**2
                square += max(1 - _MEMORY, 1 / self._steps) * (power - square)
                array -= scale * mean / (np.sqrt(square) + np.float32(1e-12))
            if network.keeps_norms:
                network.weights *= network.first_norm / np.linalg.norm(network.weights, axis=1, keepdims=True)
        return unit_rows(network.weights)[0]

    def _start(self, state: Round) -> None:
        level = np.vecdot(state.signals, state.signals).mean() ** 0.5
        self._signals = (state.signals / level).astype(np.float32)
        share = max(state.codes.nnz / len(state.signals), 1) / len(state.atoms)
        self._network = network = self._kind(state.atoms, min(share, 0.5), state.rng)
        self._means = [np.zeros_like(network.weights), np.zeros_like(network.biases)]
        self._squares = [np.zeros_like(network.weights[:, :1]), np.zeros_like(network.biases)]
