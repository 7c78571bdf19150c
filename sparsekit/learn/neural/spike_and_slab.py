"""Spike-and-slab sparse coding (Goodfellow, Courville and Bengio, 2012).

A coefficient is zero, or else Gaussian. A few damped rounds of mean-field inference say how likely each is to
be on, and how large it then is. The biases are the units' log odds of being on.
"""

import numpy as np

from sparsekit.learn.neural.descent import Network, logistic

NOISE = 0.15  # in each sample, as a share of a typical coefficient
ROUNDS = 8


class SpikeAndSlab(Network):
    step_size, first_bias, keeps_norms = 0.05, -3.0, True

    def gradients(self, signals: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        signals = signals * self.sparsity**0.5
        codes, residual = np.zeros((len(signals), len(self.weights)), np.float32), signals
        for noise in np.geomspace(3 * NOISE, NOISE, ROUNDS).tolist():
            slabs = (residual @ self.weights.T + codes) / (1 + noise**2)
            spikes = logistic(
                self.biases + slabs**2 * (1 + noise**2) / (2 * noise**2) + np.log(noise, dtype="f4")
            )
            move = spikes * slabs - codes
            change = move @ self.weights
            # Atoms that are alike would all answer the same residual at once, so the step allows for that.
            steps = np.minimum(1, np.vecdot(move, move) / (np.vecdot(change, change) + 1e-12))[:, None]
            codes, residual = codes + steps * move, residual - steps * change
        return -codes.T @ residual, logistic(self.biases) - spikes.mean(axis=0)
