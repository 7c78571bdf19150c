import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.special import kl_div

from sparsekit.models.spectra import unit_atoms
from sparsekit.solvers.convolutive import PENALTY, ConvolutiveCode, frames_of, levelled, patches_of


def convolved(activations, atoms):
    """The model, one activation at a time."""
    frames = np.zeros((len(activations), atoms.shape[2]))
    for (time, atom), weight in np.ndenumerate(activations):
        for lag, spectrum in enumerate(atoms[atom], time - atoms.shape[1] // 2):
            if weight and 0 <= lag < len(frames):
                frames[lag] += weight * spectrum
    return frames


def random_atoms(rng, *shape):
    return unit_atoms(rng.random(shape, np.float32) ** 6)


@pytest.mark.parametrize("context", [1, 2, 3, 5])
@pytest.mark.parametrize("length", [1, 7])
def test_overlap_add_is_the_adjoint_of_patches(context, length):
    rng = np.random.default_rng(0)
    frames, patches = rng.random((length, 4)), rng.random((length, 4 * context))
    assert np.vdot(patches_of(frames, context), patches) == pytest.approx(
        np.vdot(frames, frames_of(patches, context))
    )


def test_reaches_the_minimum_that_a_general_optimiser_finds():
    rng = np.random.default_rng(1)
    atoms, frames = random_atoms(rng, 5, 1, 12), levelled(rng.random((3, 12)))
    prices = PENALTY * atoms.sum(axis=(1, 2)).mean()

    def objective(flat):
        return kl_div(frames, flat.reshape(3, 5) @ atoms[:, 0] + 1e-9).sum() + prices * flat.sum()

    best = minimize(objective, np.ones(15), bounds=[(0, None)] * 15).fun
    assert objective(ConvolutiveCode(frames, atoms).solve(100).activations().ravel()) < best * 1.001


@pytest.mark.parametrize("n_atoms", [20, 400])  # with more, each run of frames keeps only some
def test_finds_planted_atoms(n_atoms):
    rng = np.random.default_rng(2)
    atoms, planted = random_atoms(rng, n_atoms, 3, 60), np.zeros((37, n_atoms))
    times = np.arange(1, 36, 2)
    planted[times, rng.integers(n_atoms, size=len(times))] = rng.uniform(1, 2, len(times))
    code = ConvolutiveCode(levelled(convolved(planted, atoms)), atoms).solve(30)
    found = code.activations()
    np.testing.assert_array_equal(found[times].argmax(axis=1), planted[times].argmax(axis=1))
    np.testing.assert_allclose(code.model(), convolved(found * (found > 1e-6), atoms), atol=1e-3)
