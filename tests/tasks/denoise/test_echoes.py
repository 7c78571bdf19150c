import numpy as np
import pytest

from sparsekit.tasks.denoise import echoes


@pytest.mark.parametrize("frames", [300, 1500])
@pytest.mark.parametrize("channels", [1, 2])
def test_a_planted_echo_is_predicted(frames, channels):
    rng = np.random.default_rng(0)
    dry = rng.normal(size=(3, frames, channels, 2)).astype("f4").view("c8")[..., 0]
    dry *= rng.random((3, frames, 1)) ** 4
    mixing, heard = 0.6j * np.eye(channels)[::-1], dry.copy()
    for frame in range(9, frames):
        heard[:, frame] += heard[:, frame - 9] @ mixing
    missed = heard - echoes._predicted(heard, np.ones((3, frames), "f4"), taps=4) - dry
    assert np.linalg.norm(missed) < 0.3 * np.linalg.norm(heard - dry)
