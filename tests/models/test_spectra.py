import numpy as np
import pytest

from sparsekit.errors import SparsekitError
from sparsekit.models.spectra import Spectra
from sparsekit.transforms.bands import Bands


def spectra(rate=16000):
    bands = Bands(rate)
    return Spectra(np.random.default_rng(0).random((4, 3, len(bands.frequencies))), bands, exemplars=True)


@pytest.mark.parametrize("rate", [8000, 22050, 44100, 384000])
def test_a_tone_falls_in_the_same_band_at_any_rate(rate):
    def peak(rate):
        return (
            Bands(rate).forward(np.sin(2 * np.pi * 1500 * np.arange(rate // 2) / rate)).sum(axis=0).argmax()
        )

    assert peak(rate) == peak(16000)
    assert Bands(rate).frequencies[peak(rate)] == pytest.approx(1500, rel=0.02)
    np.testing.assert_allclose(Bands(rate).weights.sum(axis=0), 1, atol=1e-4)


def test_another_rate_keeps_the_bands_that_both_have():
    original = spectra()
    assert original.atoms_at(48000).shape == original.atoms.shape
    assert original.atoms_at(8000).shape == (4, 3, np.sum(original.bands.frequencies <= 4000))


def test_arrays_round_trip():
    original = spectra(22050)
    copy = Spectra.from_arrays(original.to_arrays())
    assert (copy.bands, copy.exemplars) == (original.bands, True)
    np.testing.assert_array_equal(copy.atoms, original.atoms)
    np.testing.assert_allclose(np.linalg.norm(copy.matrix, axis=1), 1, rtol=1e-5)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("spectra", -spectra().atoms),
        ("spectra", spectra().atoms * np.nan),
        ("spectra", spectra().atoms * 0),
        ("spectra", spectra().atoms[..., 1:]),
        ("spectra", spectra().atoms[:0]),
        ("spectra_rate", np.array(16000.5)),
        ("spectra_rate", np.array([16000, 8000])),
        ("spectra_seconds", np.array(1e9)),
        ("spectra_width", np.array(np.nan)),
        ("spectra_width", None),
    ],
)
def test_damaged_arrays_are_refused(name, value):
    with pytest.raises(SparsekitError):
        Spectra.from_arrays(spectra().to_arrays() | {name: value})
