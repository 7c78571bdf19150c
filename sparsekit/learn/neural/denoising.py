"""The denoising autoencoder (Vincent, Larochelle, Bengio and Manzagol, 2008).

It rebuilds each signal from a noisy copy. Its units take either sign, since waveforms come either way up.
"""

import numpy as np

from sparsekit.learn.neural.descent import Network

NOISE = 0.35  # in each sample, as a share of a typical coefficient


class Denoising(Network):
    step_size, first_bias = 0.03, 0.5

    def gradients(self, signals: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        typical = self.sparsity**-0.5
        noisy = signals + NOISE * typical * self.rng.standard_normal(signals.shape, np.float32)
        products, bars = noisy @ self.weights.T, typical * np.abs(self.biases)
        codes = products - np.clip(products, -bars, bars)
        errors = codes @ self.weights - signals
        blames = errors @ self.weights.T * (codes != 0)
        return codes.T @ errors + blames.T @ noisy, -np.sign(self.biases) * np.vecdot(
            blames.T, np.sign(codes).T
        )
