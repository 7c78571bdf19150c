import numpy as np
import pytest

from sparsekit.transforms.mdct import add_atoms, analyse, mdct_window


def plain_basis(hop, frames):
    """Every atom as a row, straight from the definition."""
    times, bins = np.arange(2 * hop) + 0.5 + hop / 2, np.arange(hop)[:, None] + 0.5
    atoms = np.sqrt(2 / hop) * mdct_window(hop) * np.cos(np.pi / hop * times * bins)
    return np.concatenate([np.pad(atoms, ((0, 0), (n * hop, (frames - 1 - n) * hop))) for n in range(frames)])


@pytest.mark.parametrize("hop", [2, 4, 32])
def test_both_directions_match_the_definition_which_is_orthonormal(hop):
    rng, basis = np.random.default_rng(hop), plain_basis(hop, 5)
    assert np.allclose(basis @ basis.T, np.eye(5 * hop), atol=1e-6)
    rows, frames = rng.normal(size=(6, hop)), np.array([0, 3, 4])
    assert np.allclose(analyse(rows, frames), (basis @ rows.ravel()).reshape(5, hop)[frames], atol=1e-6)

    positions, values = np.array([4 * hop + 1, 1, hop, 1]), rng.normal(size=4)
    expected = rows.ravel() + values @ basis[positions]
    add_atoms(rows, positions, values)
    assert np.allclose(rows.ravel(), expected, atol=1e-6)
