import numpy as np

from sparsekit.tasks.restore import inpainting
from sparsekit.transforms.stft import Stft


def test_leaving_out_the_far_samples_changes_no_value(monkeypatch):
    signal = np.sin(0.3 * np.arange(4096), dtype="f4") + np.random.default_rng(0).normal(0, 0.1, 4096).astype(
        "f4"
    )
    # What is left out before and between these is whole hops, so that the frames lie as they did.
    missing = np.r_[640:660, 2996:3010]
    signal[missing] = 0
    schedule = inpainting.Schedule([Stft(64, 32)], np.geomspace(1, 0.01, 40), 0.5, [1, 1], [0.1])
    values = inpainting.inpaint(signal.copy(), missing, (-2, 2), 8000, schedule)
    monkeypatch.setattr(inpainting, "running", lambda _, marks, reach: np.ones_like(marks))
    whole = inpainting.inpaint(signal.copy(), missing, (-2, 2), 8000, schedule)
    assert np.abs(whole).max() > 0.5
    np.testing.assert_allclose(values, whole, atol=1e-4)
