import numpy as np
import pytest

from sparsekit.tasks.separate.panned import _posterior, recover_sources


def gaussian(rng, *shape):
    return rng.standard_normal(shape) + 1j * rng.standard_normal(shape)


def test_posterior_is_the_wiener_estimate():
    rng = np.random.default_rng(0)
    spectra, mixing, variances = gaussian(rng, 3, 2, 4), gaussian(rng, 3, 5, 4), rng.uniform(1, 2, (5, 2, 4))
    means, certainty = _posterior(spectra, mixing, variances)
    for frame, bin in np.ndindex(2, 4):
        matrix, prior = mixing[..., bin], np.diag(variances[:, frame, bin])
        wiener = prior @ matrix.conj().T @ np.linalg.inv(matrix @ prior @ matrix.conj().T)
        np.testing.assert_allclose(means[:, frame, bin], wiener @ spectra[:, frame, bin], atol=1e-3)
        np.testing.assert_allclose(certainty[:, frame, bin], np.diag(wiener @ matrix).real, atol=1e-3)


@pytest.mark.parametrize("channels", [2, 3, 5])
def test_recovers_three_sources_of_which_two_sound_at_once(channels):
    rng = np.random.default_rng(1)
    sources = gaussian(rng, 3, 60, 20) * (np.arange(60) // 20 != np.arange(3)[:, None])[..., None]
    mixing = np.cos(np.outer(np.arange(channels) + 0.5, [0.3, 1.4, 2.6]))
    found = recover_sources(np.tensordot(mixing, sources, 1), np.repeat(mixing[..., None], 20, axis=2))
    linear = np.tensordot(np.linalg.pinv(mixing) @ mixing, sources, 1)
    assert np.linalg.norm(found - sources) < 0.75 * np.linalg.norm(linear - sources) + 0.5
