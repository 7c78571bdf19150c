import numpy as np
import pytest
from scipy.signal import correlate

from sparsekit.solvers.shift_pursuit import ShiftPursuit
from sparsekit.transforms.shifts import Correlator, shifted_products


def unit_noise(rng, count, size):
    atoms = rng.normal(size=(count, size))
    return (atoms / np.linalg.norm(atoms, axis=1, keepdims=True)).astype(np.float32)


def rebuilt(placed, atoms, length):
    signal = np.zeros(length)
    for start, atom, value in zip(*placed, strict=True):
        signal[start : start + atoms.shape[1]] += value * atoms[atom]
    return signal


def plain_pursuit(signal, atoms, error):
    """How many atoms textbook matching pursuit needs."""
    residual, count = signal.copy(), 0
    while residual @ residual > error:
        offers = np.array([correlate(residual, atom, "valid") for atom in atoms])
        atom, start = np.unravel_index(np.abs(offers).argmax(), offers.shape)
        residual[start : start + atoms.shape[1]] -= offers[atom, start] * atoms[atom]
        count += 1
    return count


@pytest.mark.parametrize(("size", "length"), [(2, 5), (33, 3001), (300, 300), (300, 5000)])
def test_products_agree_with_scipy(size, length):
    rng = np.random.default_rng(size)
    atoms, others, signal = unit_noise(rng, 3, size), unit_noise(rng, 2, 7), unit_noise(rng, 1, length)[0]
    assert np.allclose(
        Correlator(atoms)(signal, 0), [correlate(signal, a, "valid") for a in atoms], atol=1e-5
    )
    assert np.allclose(
        shifted_products(atoms, others), [[correlate(a, b) for b in others] for a in atoms], atol=1e-5
    )


@pytest.mark.parametrize("scale", [1e-25, 1, 1e25])
def test_planted_atoms_come_back_where_they_overlap(scale):
    rng = np.random.default_rng(0)
    atoms, starts = unit_noise(rng, 5, 200), np.r_[0, np.sort(rng.choice(2799, 38, replace=False) + 1), 2800]
    planted = starts, rng.integers(5, size=40), scale * rng.choice([-1, 1], 40) * rng.uniform(1, 2, 40)
    found, _ = ShiftPursuit(atoms).code(rebuilt(planted, atoms, 3000), 0.3 * scale)
    assert np.array_equal(found[:2], planted[:2]) and np.allclose(found.values, planted[2], rtol=0.01, atol=0)


@pytest.mark.parametrize("seed", range(4))
def test_the_residual_is_true_and_offers_nothing_more(seed):
    rng = np.random.default_rng(seed)
    atoms = unit_noise(rng, rng.integers(1, 9), rng.integers(2, 150))
    signal, pursuit = rng.laplace(size=1500) * np.linspace(0, 2, 1500), ShiftPursuit(atoms)
    placed, residual = pursuit.code(signal, 1.0, pursuit.code(signal, 3.0)[0])
    assert np.allclose(signal - rebuilt(placed, atoms, 1500), residual, atol=1e-3)
    assert max(np.abs(correlate(residual, atom, "valid")).max() for atom in atoms) < 1.8
    assert np.abs(placed.values).min() > 0.5


def test_revising_needs_fewer_atoms_than_plain_pursuit():
    times = np.arange(64) - 32
    atoms = np.hanning(64) * np.cos(np.outer(np.linspace(0.1, 1.2, 16), times))
    atoms /= np.linalg.norm(atoms, axis=1, keepdims=True)
    signal = np.pad(np.convolve(np.random.default_rng(0).normal(size=1500), np.hanning(12)), 64)
    placed, residual = ShiftPursuit(atoms).code(signal, 1.5)
    assert len(placed.values) < 0.9 * plain_pursuit(signal, atoms, residual @ residual)
