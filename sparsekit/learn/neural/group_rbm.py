"""The group-sparse restricted Boltzmann machine (Luo, Shen, Niu and Ullrich, 2011).

It also pays for the norm of each group of neighbouring units, so atoms that sound together come to share one.
"""

import numpy as np

from sparsekit.learn.neural.rbm import SparseRbm

GROUP, PENALTY = 4, 0.3


class GroupRbm(SparseRbm):
    def penalty_slopes(self, odds: np.ndarray) -> np.ndarray:
        norms = np.sqrt(np.add.reduceat(odds**2, np.arange(0, odds.shape[1], GROUP), axis=1))
        return PENALTY * odds / norms.repeat(GROUP, axis=1)[:, : odds.shape[1]]
