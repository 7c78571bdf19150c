import numpy as np
import pytest

from sparsekit.transforms.peaks import true_peaks


@pytest.mark.parametrize("length", [1, 47, 48, 49, 500])
def test_true_peaks_are_those_of_windowed_sinc_interpolation(length):
    samples = np.random.default_rng(length).normal(size=(length, 2))
    lags = np.arange(4 * length)[:, None] / 4 - np.arange(length)
    between = (np.sinc(lags) * np.cos(np.pi * lags / 48) * (np.abs(lags) < 24)) @ samples
    assert true_peaks(samples) == pytest.approx(np.abs(between).reshape(length, -1).max(axis=1))
