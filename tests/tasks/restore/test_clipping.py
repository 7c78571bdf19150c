import numpy as np
import pytest
import soundfile as sf

from sparsekit.tasks.restore.clipping import find_clip_levels
from sparsekit.transforms.blocks import ArrayRecording


def levels(samples):
    return np.ravel(find_clip_levels(ArrayRecording(samples[:, None], 16000))).tolist()


def rounded(samples, bits=16):
    return np.rint(samples * 2 ** (bits - 1)) / 2 ** (bits - 1)


def sine(hertz, rate=48000):
    return np.sin(2 * np.pi * hertz * np.arange(rate) / rate)


@pytest.fixture(scope="module")
def speech(samples):
    audio = sf.read(samples / "english.flac")[0]
    return audio / np.abs(audio).max()


def test_each_side_has_its_own_level(speech):
    assert levels(speech.clip(-0.25, 0.5)) == [-0.25, 0.5]
    assert levels(speech.clip(None, 0.5)) == [-np.inf, 0.5]
    assert levels(rounded(speech.clip(-0.25, 0.5), 8)) == [-0.25, 0.5]


@pytest.mark.parametrize(("hertz", "rate"), [(440, 44100), (1000, 48000), (1000, 16000), (50, 8000)])
def test_clipped_tones(hertz, rate):
    assert levels(rounded(sine(hertz, rate).clip(-0.5, 0.5))) == [-0.5, 0.5]


@pytest.mark.parametrize("bits", [9, 50])
def test_audio_that_was_turned_down_with_dither(speech, bits):
    speech = rounded(speech, bits)
    dither = np.random.default_rng(0).triangular(-1, 0, 1, len(speech)) / 2**15
    audio = rounded(0.4 * speech.clip(-0.3, 0.3) + dither)
    lower, upper = levels(audio)
    assert audio[speech >= 0.3].min() >= upper > 0.1199 and audio[speech <= -0.3].max() <= lower < -0.1199


@pytest.mark.parametrize("bits", [8, 16, 50])
@pytest.mark.parametrize("gain", [1, 0.1, 0.002])
def test_sound_audio_has_no_levels(speech, bits, gain):
    tones = [sine(hertz) for hertz in (7, 20, 50, 440, 997, 1000, 12000)]
    tones += [
        np.sin(np.float32(2 * np.pi * hertz / 48000) * np.arange(2e5, dtype="f4")) for hertz in (100, 1000)
    ]
    for audio in (speech, speech.clip(0), np.sign(sine(100)), np.ones(99), np.zeros(99), *tones):
        assert levels(rounded(gain * audio.astype(float), bits)) == [-np.inf, np.inf]


def test_a_square_wave_that_fades_is_not_clipped():
    square = 0.5 * np.sign(np.sin(np.arange(32000) / 11.3)) * np.minimum(1, np.linspace(4, 0, 32000))
    assert np.isinf(find_clip_levels(ArrayRecording(square[:, None], 16000))).all()
