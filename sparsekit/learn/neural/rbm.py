"""The sparse restricted Boltzmann machine (Lee, Ekanadham and Ng, 2008), by contrastive divergence.

Its hidden units are on or off, and a signal is the sum of the atoms that are on, plus Gaussian noise.
"""

import numpy as np

from sparsekit.learn.neural.descent import Network, logistic

NOISE = 0.3  # in each sample, as a share of a typical coefficient
THRIFT = 3.0  # how hard each unit is held to its share of the signals


class SparseRbm(Network):
    step_size, first_bias = 0.05, -6.0

    def gradients(self, signals: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        signals = signals * self.sparsity**0.5
        odds = self._odds(signals)
        dreamt = (self.rng.random(odds.shape, np.float32) < odds) @ self.weights
        dreamt += NOISE * self.rng.standard_normal(dreamt.shape, np.float32)
        dreamt_odds, pushes = self._odds(dreamt), self.penalty_slopes(odds) * odds * (1 - odds)
        by_biases = (
            (dreamt_odds - odds).mean(axis=0)
            + pushes.mean(axis=0)
            + THRIFT * (odds.mean(axis=0) - self.share)
        )
        return dreamt_odds.T @ dreamt + (pushes - odds).T @ signals, by_biases

    def penalty_slopes(self, odds: np.ndarray) -> np.ndarray:
        """Of any further penalty, by each unit's probability."""
        return np.zeros_like(odds)

    def _odds(self, signals: np.ndarray) -> np.ndarray:
        return logistic(signals @ self.weights.T / NOISE**2 + self.biases)
