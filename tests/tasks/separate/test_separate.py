import numpy as np
import pytest
import soundfile
import soxr
from scipy.signal import fftconvolve

import sparsekit
from sparsekit import Dictionary, SparsekitError
from sparsekit.learn.spectra import learn_spectra
from sparsekit.solvers import masking
from sparsekit.tasks.separate import contrast
from sparsekit.tasks.separate import separator as separating
from sparsekit.transforms.blocks import blended

RATE = 16000
NAMES = ("english", "russian")


def read(path):
    return soundfile.read(path, dtype="float32")[0]


def snr(source, estimate):
    return 10 * np.log10(np.sum(source**2) / np.sum((source - estimate) ** 2))


def delayed(signal, samples):
    return np.fft.irfft(np.fft.rfft(signal) * np.exp(-2j * np.pi * np.fft.rfftfreq(len(signal)) * samples))


def learned(samples, method=None, n_atoms=None):
    spectra = (
        learn_spectra([read(samples / f"{n}.flac")], RATE, method=method, n_atoms=n_atoms) for n in NAMES
    )
    return {name: Dictionary(None, RATE, each) for name, each in zip(NAMES, spectra, strict=True)}


@pytest.fixture(scope="module")
def voices(samples):
    """Two talkers, then the second again in other words."""
    sources = [read(samples / f"mixture-{name}.flac") for name in NAMES]
    sources.append(read(samples / "russian.flac")[: len(sources[0])])
    return [source * (0.05 / source.std()) for source in sources]


@pytest.fixture(scope="module")
def exemplars(samples):
    return learned(samples)


@pytest.mark.parametrize("rate", [16000, 8000, 44100])
def test_a_dictionary_for_each_talker_at_any_rate(voices, exemplars, rate):
    sources = [soxr.resample(voice, RATE, rate) for voice in voices[:2]]
    parts = sparsekit.separate(sum(sources), rate, exemplars).parts
    assert min(snr(source, parts[name]) for source, name in zip(sources, NAMES, strict=True)) > 5


def test_a_talker_alone_stays_in_their_own_part(voices, exemplars):
    assert snr(voices[1], sparsekit.separate(voices[1], RATE, exemplars).parts["russian"]) > 12


def test_nmf_dictionaries_are_coded(samples, voices):
    parts = sparsekit.separate(voices[0] + voices[1], RATE, learned(samples, "nmf", 32)).parts
    assert snr(voices[0], parts["english"]) > 4


def test_one_dictionary_takes_its_voice_out_of_noise(samples, voices, exemplars):
    noise = np.resize(read(samples / "noise.flac"), len(voices[1]))
    mixture = voices[1] + noise * (0.05 / noise.std())
    parts = sparsekit.separate(mixture, RATE, {"russian": exemplars["russian"]}).parts
    assert list(parts) == ["russian", "residual"]
    assert snr(voices[1], parts["russian"]) > 5


@pytest.mark.parametrize(
    ("degrees", "delays"),
    [
        ((15, 45, 70), (0, 0, 0)),
        ((45, 45, 45), (3, 0.5, -2.5)),
        ((-30, 35, 70), (0, 0, -6)),
        ((20, 60), (0, 0)),
    ],
)
def test_panned_sources_are_found_in_order(voices, degrees, delays):
    pans = np.c_[np.cos(np.radians(degrees)), np.sin(np.radians(degrees))]
    images = [
        np.c_[voice, delayed(voice, delay)] * pan
        for voice, delay, pan in zip(voices, delays, pans, strict=False)
    ]
    result = sparsekit.separate(sum(images), RATE, sources=len(images))
    assert result.method == "panned"
    np.testing.assert_allclose([each["gains"] for each in result.directions], pans, atol=0.02)
    found = [np.diff(each["delays_ms"])[0] * RATE / 1000 for each in result.directions]
    np.testing.assert_allclose(found, delays, atol=0.1)
    assert min(map(snr, images, result.parts.values(), strict=True)) > 8


@pytest.mark.parametrize(("count", "channels"), [(2, 2), (2, 4), (3, 3)])
@pytest.mark.parametrize("seed", range(5))
def test_sources_in_a_room(voices, count, channels, seed):
    rng = np.random.default_rng(seed)
    echoes = 0.05 * rng.standard_normal((count, 800, channels)) * np.exp(-np.arange(800) / 150)[:, None]
    for echo, step in zip(echoes, (3, -3, 0), strict=False):
        echo[10 + step * np.arange(channels), np.arange(channels)] = 1
    images = [
        fftconvolve(voice[:, None], echo)[: len(voice)] for voice, echo in zip(voices, echoes, strict=False)
    ]
    result = sparsekit.separate(sum(images), RATE, sources=count)
    assert result.method == "room"
    assert min(max(snr(image, part) for part in result.parts.values()) for image in images) > 7


def test_one_channel_tells_apart_two_notes_that_take_turns():
    time = np.arange(4 * RATE) / RATE
    sources = [
        np.sin(2 * np.pi * 220 * time) * (time % 1 < 0.3),
        np.sin(2 * np.pi * 3000 * time) * (time % 1 > 0.5),
    ]
    with pytest.warns(UserWarning, match="same signal"):
        result = sparsekit.separate(np.c_[sum(sources), -sum(sources)], RATE, sources=2)
    assert result.method == "one channel"
    assert (
        min(snr(source, part[:, 0]) for source, part in zip(sources, result.parts.values(), strict=True)) > 8
    )


def test_a_long_recording_keeps_each_source_in_its_part_on_any_threads(voices, monkeypatch):
    monkeypatch.setattr(masking, "_STRETCH_SECONDS", 1)
    monkeypatch.setattr(separating, "_SAMPLE_SECONDS", 4)
    images = [np.outer(voice, pan) for voice, pan in zip(voices, [[1, 0.2], [1, 1], [0.3, 1]], strict=True)]
    one, two = (sparsekit.separate(sum(images), RATE, sources=3, threads=count).parts for count in (1, 2))
    np.testing.assert_array_equal(list(one.values()), list(two.values()))
    assert min(map(snr, images, one.values(), strict=True)) > 10


def test_stretches_fade_into_each_other():
    ramp = np.arange(1000.0)[:, None]
    joined = np.concatenate(list(blended(lambda samples: 0 * samples + samples[0], [ramp], 200, 100, 1)))
    assert len(joined) == 1000 and (joined[0], joined[-1]) == (0, 700)
    assert np.abs(np.diff(joined, axis=0)).max() < 5


AWKWARD = {
    "empty": (np.zeros((0, 2)), RATE),
    "silent": (np.zeros((3000, 2)), RATE),
    "one sample": (np.array([[0.5, -0.2]]), RATE),
    "constant": (np.ones((3000, 2)) * [1, 2], 8000),
    "two clicks": (np.eye(3000, 2), 8000),
    "faint": (np.random.default_rng(0).standard_normal((3000, 2), np.float32) * 1e-30, RATE),
    "loud": (np.random.default_rng(0).standard_normal((3000, 1)) * 1e60, RATE),
    "many channels": (np.random.default_rng(0).standard_normal((2000, 6)), 8000),
    "fast": (np.random.default_rng(0).standard_normal((2000, 1)), 384000),
    "slow": (np.random.default_rng(0).standard_normal((2000, 2)), 1000),
}


@pytest.mark.filterwarnings("error::RuntimeWarning", "ignore::UserWarning")
@pytest.mark.parametrize("case", AWKWARD)
def test_awkward_audio_adds_up_in_every_mode(exemplars, case, monkeypatch):
    monkeypatch.setattr(contrast, "_STEPS_PER_SOURCE", 2)
    audio, rate = AWKWARD[case]
    one = {"english": exemplars["english"]}
    for options in [{"dictionaries": exemplars}, {"dictionaries": one}, {"sources": 2}, {"sources": 3}]:
        parts = np.array(list(sparsekit.separate(audio, rate, **options).parts.values()))
        assert (parts.shape[1:], parts.dtype) == (audio.shape, audio.dtype)
        peak = np.abs(audio).max(initial=0)
        np.testing.assert_allclose(parts.sum(axis=0), audio, atol=1e-4 * peak, equal_nan=False)
        assert np.abs(parts).max(initial=0) <= 20 * peak


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"sources": 1}, "from 2 to 8"),
        ({"sources": 2.5}, "from 2 to 8"),
        ({"method": "room"}, "number of sources"),
        ({"sources": 3, "method": "room"}, "needs 3 channels"),
        ({"sources": 2, "method": "duet"}, "panned or room"),
        ({"dictionaries": "voice.npz"}, "list of files"),
        ({"dictionaries": {"waves": Dictionary(np.eye(4))}}, "waves: .* only waveform atoms"),
    ],
)
def test_wrong_choices_are_refused(options, message):
    with pytest.raises(SparsekitError, match=message):
        sparsekit.separate(np.ones((100, 2)), RATE, **options)
