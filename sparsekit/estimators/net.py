"""The sparse-coded net as a classifier of any data that comes as patches."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import softmax
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from sparsekit.errors import SparsekitError
from sparsekit.estimators.coding import seed_of
from sparsekit.tasks.classify.mel import Patches
from sparsekit.tasks.classify.net import NetSettings, learn_net
from sparsekit.tasks.classify.pooling import Featuriser


class SparseCodedNet(ClassifierMixin, BaseEstimator):
    """Whitens patches, codes them over a learned dictionary, pools the codes and fits a softmax.

    `X` is (samples, patches, features), or (samples, features) for one patch each. Early and late patches are
    pooled apart, so their order counts a little. `fine_tune` is the most rounds of tuning for the labels.
    """

    def __init__(
        self,
        n_atoms: int = 256,
        *,
        solver: str = "omp",
        sparsity: int = 3,
        layers: int = 1,
        fine_tune: int = 0,
        random_state: Any = 0,
        threads: int | None = None,
    ) -> None:
        self.n_atoms, self.solver, self.sparsity, self.layers = n_atoms, solver, sparsity, layers
        self.fine_tune, self.random_state, self.threads = fine_tune, random_state, threads

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        samples, labels = validate_data(self, X, y, dtype=np.float64, allow_nd=True)
        check_classification_targets(labels)
        self.classes_, classes = np.unique(labels, return_inverse=True)
        if len(self.classes_) < 2:
            raise SparsekitError("the samples are all of one class: give two or more")
        seed = seed_of(self.random_state)
        settings = NetSettings(self.n_atoms, self.solver, self.sparsity, self.layers, self.fine_tune, seed)
        self.scale_ = float(np.abs(samples).max()) or 1.0
        self.net_, _, self.losses_ = learn_net(
            self._patches(samples),
            classes,
            np.arange(len(classes)),
            cut=_cut,
            views=1,
            settings=settings,
            threads=self.threads,
        )
        return self

    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        check_is_fitted(self)
        samples = validate_data(self, X, dtype=np.float64, allow_nd=True, reset=False)
        stack, weights, biases, _ = self.net_
        if samples.shape[-1] != len(stack.layers[0].mean):
            raise SparsekitError(
                f"patches have {samples.shape[-1]} features, not {len(stack.layers[0].mean)}"
            )
        features = Featuriser(stack, _cut).features(self._patches(samples), self.threads)
        return softmax(features @ weights + biases, axis=1)

    def predict(self, X: ArrayLike) -> np.ndarray:
        likeliest = self.predict_proba(X).argmax(axis=1)
        return self.classes_[likeliest]

    def _patches(self, samples: np.ndarray) -> list[np.ndarray]:
        if samples.ndim > 3 or not samples.size:
            raise SparsekitError(f"X must be (samples, patches, features), not {samples.shape}")
        return list((samples / self.scale_).reshape(len(samples), -1, 1, samples.shape[-1]))


def _cut(sample: np.ndarray, view: int) -> Patches:
    return Patches(sample, (np.arange(len(sample)) + 0.5) / len(sample))
