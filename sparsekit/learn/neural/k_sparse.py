"""The winner-take-all, or k-sparse, autoencoder (Makhzani and Frey, 2014).

A code is the signal's products with the atoms, of which only the largest few are kept.
"""

import numpy as np

from sparsekit.learn.neural.descent import Network


class KSparse(Network):
    step_size = 0.05

    def gradients(self, signals: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        products = signals @ self.weights.T
        sizes = np.abs(products)
        wins = sizes >= np.partition(sizes, -self.sparsity)[:, -self.sparsity, None]
        codes = products * wins
        errors = codes @ self.weights - signals
        return codes.T @ errors + (errors @ self.weights.T * wins).T @ signals, np.zeros_like(self.biases)
