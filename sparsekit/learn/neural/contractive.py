"""The contractive autoencoder (Rifai, Vincent, Muller, Glorot and Bengio, 2011).

It pays for how much its logistic units change with the signal, so each learns to be off for most signals.
"""

import numpy as np

from sparsekit.learn.neural.descent import Network, logistic

CONTRACTION = 3.0
SHARPNESS = 5.0  # the gain from a signal to the units, which are then decoded by the same weights


class Contractive(Network):
    step_size, first_bias = 0.05, -3.0

    def gradients(self, signals: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        gain, scale = SHARPNESS * self.sparsity**0.5, self.sparsity**-0.5
        codes = logistic(gain * signals @ self.weights.T + self.biases)
        slopes, errors = codes * (1 - codes), scale * codes @ self.weights - signals
        weight, norms = CONTRACTION * scale**2, np.vecdot(self.weights, self.weights)
        blames = slopes * (scale * errors @ self.weights.T + weight * norms * slopes * (1 - 2 * codes))
        shrinking = weight * np.sum(slopes**2, axis=0)[:, None] * self.weights
        return scale * codes.T @ errors + gain * blames.T @ signals + shrinking, blames.sum(axis=0)
