import numpy as np
import pytest

from sparsekit.transforms.framing import frame, overlap_add
from sparsekit.transforms.stft import Stft


@pytest.mark.parametrize("length", [0, 1, 15, 16, 17, 1000])
@pytest.mark.parametrize("hop", [4, 8, 16])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_the_inverse_gives_the_signal_back(length, hop, dtype):
    signals = np.random.default_rng(0).standard_normal((2, length)).astype(dtype)
    stft = Stft(32, hop)
    back = stft.inverse(stft.forward(signals), length)
    assert back.dtype == dtype
    np.testing.assert_allclose(back, signals, atol=20 * np.finfo(dtype).eps)


@pytest.mark.parametrize("hop", [3, 6, 12])
def test_overlap_add_is_the_adjoint_of_framing(hop):
    rng = np.random.default_rng(1)
    signal = rng.standard_normal(50)
    frames = rng.standard_normal(frame(signal, 12, hop).shape)
    assert np.vdot(frame(signal, 12, hop), frames) == pytest.approx(signal @ overlap_add(frames, hop, 50))


@pytest.mark.parametrize("rate", [8000, 11025, 16000, 22050, 44100, 48000, 384000])
def test_frames_last_as_long_at_every_rate(rate):
    assert Stft.lasting(0.032, rate).size / rate == pytest.approx(0.032, rel=0.02)
