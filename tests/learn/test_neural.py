import numpy as np
import pytest

import sparsekit
from sparsekit.learn.neural import contractive, denoising, k_sparse
from sparsekit.learn.neural.descent import logistic
from sparsekit.learn.table import LEARNERS


@pytest.mark.parametrize("method", [name for name, learner in LEARNERS.items() if learner.is_neural])
def test_planted_atoms_are_found(method):
    rng = np.random.default_rng(5)
    planted = rng.normal(size=(24, 32))
    planted /= np.linalg.norm(planted, axis=1, keepdims=True)
    codes = rng.permuted(np.pad(rng.choice([-1.2, -0.9, 0.9, 1.2], (2000, 3)), ((0, 0), (0, 21))), axis=1)
    signals = 1e-6 * (codes @ planted + rng.normal(0, 0.02, (2000, 32)))
    start = rng.normal(size=(56, 32))
    atoms = sparsekit.learn_atoms(signals, 56, sparsity=3, method=method, iterations=25, init=start).atoms
    assert np.mean(np.abs(planted @ atoms.T).max(axis=1) > 0.85) > 0.75


def k_sparse_cost(weights, biases, signals):
    products = signals @ weights.T
    codes = products * (np.abs(products) >= np.sort(np.abs(products))[:, -2, None])
    return np.sum((codes @ weights - signals) ** 2) / 2


def contractive_cost(weights, biases, signals):
    codes = logistic(contractive.SHARPNESS * 2**0.5 * signals @ weights.T + biases)
    change = np.sum((codes * (1 - codes)) ** 2 * np.sum(weights**2, axis=1))
    return np.sum((codes @ weights / 2**0.5 - signals) ** 2) / 2 + contractive.CONTRACTION / 4 * change


def denoising_cost(weights, biases, signals):
    noise = np.random.default_rng(1).standard_normal(signals.shape, np.float32)
    products = (signals + denoising.NOISE / 2**0.5 * noise) @ weights.T
    codes = np.sign(products) * np.maximum(np.abs(products) - np.abs(biases) / 2**0.5, 0)
    return np.sum((codes @ weights - signals) ** 2) / 2


@pytest.mark.parametrize(
    ("kind", "cost"),
    [
        (k_sparse.KSparse, k_sparse_cost),
        (contractive.Contractive, contractive_cost),
        (denoising.Denoising, denoising_cost),
    ],
)
def test_an_autoencoders_gradient_is_that_of_its_cost(kind, cost):
    rng = np.random.default_rng(0)
    network = kind(rng.normal(0, 0.4, (4, 6)), 0.5, np.random.default_rng(1))
    signals, direction = rng.normal(0, 0.4, (20, 6)), rng.normal(size=(4, 6))
    costs = [cost(network.weights + step * direction, network.biases, signals) for step in (-1e-6, 1e-6)]
    assert np.isclose(
        np.sum(network.gradients(signals)[0] * direction), (costs[1] - costs[0]) / 2e-6, rtol=1e-3
    )
