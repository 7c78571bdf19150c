"""A softmax on many more features than examples, and the folds that validate it."""

import warnings
from itertools import pairwise

import numpy as np
from scipy.linalg import solve_triangular
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax

from sparsekit.models.classifier import Centres
from sparsekit.tasks.classify.familiarity import class_directions

FOLDS = 5
# scikit-learn's C, for features whose variances add up to 1.
LOOSENESS = 1000.0
MOST_STEPS = 200
# Up to this many examples, fitting within their span is quicker than on the features themselves.
MOST_SPANNED = 4096
# A feature is divided by the root of its deviation, plus this share of its block's so that rare ones stay
# small.
DEVIATION_FLOOR = 0.1
SHARPNESS_RANGE = (0.05, 50.0)


class Softmax:
    """Fits on any subset of the rows of `features`, which it overwrites.

    Each block of columns, between neighbouring `edges`, gets the same say.
    """

    def __init__(self, features: np.ndarray, edges: np.ndarray) -> None:
        self._means = features.mean(axis=0)
        features -= self._means
        variances = np.einsum("ef,ef->f", features, features) / len(features)
        self._scales = np.zeros_like(variances)
        for start, end in pairwise(edges):
            if (block := variances[start:end]).any():
                scales = (np.sqrt(block) + DEVIATION_FLOOR * np.sqrt(block.mean())) ** -0.5
                self._scales[start:end] = scales / np.sqrt(block @ scales**2 * (len(edges) - 1))
        features *= self._scales
        self._features = self._inputs = features
        if len(features) <= min(MOST_SPANNED, features.shape[1]):
            gram = (features @ features.T).astype(float)
            gram.flat[:: len(gram) + 1] += 1e-6 * len(gram)  # more than float32 has rounded away
            self._inputs = np.linalg.cholesky(gram).astype(np.float32)

    def logits(self, known: np.ndarray, classes: np.ndarray) -> np.ndarray:
        """Every example's logits, from a fit on those that are `known`. All classes must be among them."""
        weights, biases = self._fit(known, classes)
        return self._inputs @ weights + biases

    def weights(self, known: np.ndarray, classes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The (features, classes) weights and the biases of that fit, for features as they were given."""
        weights, biases = self._fit(known, classes)
        if self._inputs is not self._features:
            weights = self._features.T @ solve_triangular(self._inputs, weights, lower=True, trans="T")
        weights = weights * self._scales[:, None]
        return weights, biases - self._means @ weights

    def centres(self, classes: np.ndarray, folds: np.ndarray) -> Centres:
        return Centres(self._means, self._scales, *class_directions(self._features, classes, folds))

    def _fit(self, known: np.ndarray, classes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        from sklearn.exceptions import ConvergenceWarning
        from sklearn.linear_model import LogisticRegression

        # Balanced, since how many recordings a user had of a class says little about how common it is.
        fit = LogisticRegression(class_weight="balanced", max_iter=MOST_STEPS, tol=1e-5)
        # scikit-learn 1.10 renames this setting, and inverts it.
        fit.set_params(**{"alpha": 1 / LOOSENESS} if "alpha" in fit.get_params() else {"C": LOOSENESS})
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            warnings.filterwarnings("ignore", "The number of unique classes")
            fit.fit(self._inputs[known], classes[known])
        weights, biases = fit.coef_.T.astype(np.float32), fit.intercept_.astype(np.float32)
        if len(biases) == 1:
            return np.hstack([-weights, weights]) / 2, np.r_[-biases, biases] / 2
        return weights, biases


def assign_folds(classes: np.ndarray, sources: np.ndarray) -> np.ndarray:
    """Each example's fold, or -1 if it is the only one of its class.

    Neighbours stay together, since files with neighbouring names are often cut from one recording. So do the
    examples of one source, unless it is the only source of its class.
    """
    folds = np.full(len(classes), -1)
    for kind in np.unique(classes):
        own = np.flatnonzero(classes == kind)
        units = np.unique(sources[own], return_inverse=True)[1]
        units = units if units.any() else np.arange(len(own))
        if units.any():
            folds[own] = units * FOLDS // max(int(units.max()) + 1, FOLDS)
    return folds


def calibrate(logits: np.ndarray, classes: np.ndarray) -> tuple[float, float]:
    """The factor that makes held-out logits the truest probabilities, and their mean loss with it.

    As in Platt's method the targets are a little short of certain, so that few examples can't seem to prove
    much.
    """
    if not len(classes):
        return 1.0, np.inf
    doubt = 1 / (len(classes) + 2)

    def loss(sharpness: float) -> float:
        logs = log_softmax(sharpness * logits.astype(float), axis=1)
        return -(1 - doubt) * logs[np.arange(len(classes)), classes].mean() - doubt * logs.mean()

    best = minimize_scalar(loss, bounds=SHARPNESS_RANGE, method="bounded")
    return float(best.x), float(best.fun)
