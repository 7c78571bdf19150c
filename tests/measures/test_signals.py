import numpy as np
import pytest

import sparsekit

REFERENCE, NOISE = np.random.default_rng(0).standard_normal((2, 300_000, 2))


def snr(reference, estimate):
    return 10 * np.log10(np.sum(reference**2) / np.sum((reference - estimate) ** 2))


@pytest.mark.parametrize(("gain", "noise"), [(1, 0.1), (0.5, 1e-9), (-2, 3)])
def test_against_the_definitions(gain, noise):
    estimate = gain * REFERENCE + noise * NOISE
    scaled = REFERENCE * np.vdot(REFERENCE, estimate) / np.vdot(REFERENCE, REFERENCE)
    segments = [snr(*pair) for pair in zip(np.split(REFERENCE, 625), np.split(estimate, 625), strict=True)]
    expected = snr(REFERENCE, estimate), snr(scaled, estimate), np.clip(segments, -10, 35).mean()
    assert sparsekit.compare(REFERENCE, estimate, 16000) == pytest.approx(expected, abs=1e-3)


def test_equal_silent_and_unequal_signals():
    assert sparsekit.compare(NOISE, NOISE, 8000) == (np.inf, np.inf, 35)
    assert sparsekit.compare(NOISE, 0 * NOISE, 8000) == (0, -np.inf, 0)
    assert np.isnan(sparsekit.compare([0.0], [1.0], 8000)).all()
    with pytest.raises(sparsekit.SparsekitError, match="has 299999 samples, and the reference 300000"):
        sparsekit.compare(NOISE, NOISE[1:], 8000)
