import pickle

import numpy as np
import pytest
import soundfile
import soundfile as sf

import sparsekit
from sparsekit import SparsekitError, decode, encode
from sparsekit.api.coding import load_code, save_code
from sparsekit.models import layouts
from sparsekit.tasks.codec import encode as mdct_encoding
from sparsekit.tasks.codec import search

RNG = np.random.default_rng(0)
ODD_AUDIO = {
    "one sample": np.array([0.5]),
    "offset": np.full(3000, 0.3),
    "square": np.sign(np.sin(np.arange(4000) / 20)),
    "six channels": RNG.normal(size=(700, 6)),
    "dead channel": RNG.normal(size=(900, 2)) * [1, 0],
    "faint": RNG.normal(size=900).astype("f4") * 1e-25,
    "huge": RNG.normal(size=900).astype("f4") * 1e25,
}


def snr(reference, estimate):
    reference = reference.astype(float)
    return 10 * np.log10(np.sum(reference**2) / (np.sum((reference - estimate) ** 2) + 1e-300))


@pytest.fixture(scope="module")
def speech(samples):
    return sf.read(samples / "noisy-reference.flac", dtype="float32", frames=48000)[0]


@pytest.fixture
def small_pieces(monkeypatch):
    monkeypatch.setattr(layouts, "PIECE_SAMPLES", 1 << 13)


@pytest.mark.parametrize("target", [3, 30, 100])
def test_the_snr_is_met_and_little_more(speech, small_pieces, target):
    decoded = decode(encode(speech, 16000, snr=target))
    assert decoded.dtype == np.float32 and target <= snr(speech, decoded) < 1.01 * target + 0.3


@pytest.mark.parametrize("name", ODD_AUDIO)
@pytest.mark.parametrize("choices", [{}, {"dictionary": "dirac+dct:16"}, {"dictionary": np.eye(7)}])
def test_odd_audio_round_trips(name, choices):
    audio = ODD_AUDIO[name]
    decoded = decode(encode(audio, 8000, **choices))
    assert (decoded.shape, decoded.dtype) == (audio.shape, audio.dtype) and snr(audio, decoded) >= 30


@pytest.mark.parametrize("choices", [{}, {"bitrate": 32}, {"dictionary": "dct:8"}])
@pytest.mark.parametrize("shape", [(0,), (0, 2), (100, 2)])
def test_silence_needs_no_atoms(tmp_path, choices, shape):
    save_code(tmp_path / "code.npz", encode(np.zeros(shape), 384000, **choices))
    code = load_code(tmp_path / "code.npz")
    assert code.count == 0 and np.array_equal(decode(code), np.zeros(shape))


def test_pieces_leave_no_seams_and_threads_change_nothing(speech, monkeypatch):
    whole = encode(speech, 16000)
    monkeypatch.setattr(layouts, "PIECE_SAMPLES", 1 << 13)
    cut = encode(speech, 16000, threads=1)
    assert len(cut.pieces) > 5 and cut.count < 1.02 * whole.count
    assert np.array_equal(decode(cut, threads=1), decode(encode(speech, 16000, threads=3), threads=3))


def test_more_effort_takes_fewer_atoms(speech):
    fast, normal, best = (encode(speech, 16000, effort=name).count for name in ("fast", "normal", "best"))
    assert fast > 1.05 * normal > 1.1 * best


def test_a_panned_source_costs_what_one_channel_does(speech):
    stereo = speech[:, None] * np.float32([0.8, -0.6])
    code = encode(stereo, 16000, snr=20)
    assert code.count < 1.03 * encode(speech, 16000, snr=20).count and snr(stereo, decode(code)) >= 20


@pytest.mark.parametrize("kbps", [8, 48])
def test_a_file_keeps_to_its_bitrate_and_decodes_the_same(speech, small_pieces, tmp_path, kbps):
    code = encode(speech, 16000, bitrate=kbps)
    save_code(tmp_path / "code.npz", code)
    assert 0.95 * kbps < (tmp_path / "code.npz").stat().st_size * 8 / 3000 <= kbps
    assert np.array_equal(decode(load_code(tmp_path / "code.npz")), decode(pickle.loads(pickle.dumps(code))))


@pytest.mark.parametrize("name", ODD_AUDIO)
def test_bits_to_spare_are_left_unspent(name):
    assert snr(ODD_AUDIO[name], decode(encode(ODD_AUDIO[name], 8000, bitrate=1e6))) >= 99


def test_atoms_are_chosen_by_time_frequency_size_and_strength():
    times = np.arange(32000) / 16000
    low, high = (np.hanning(32000) * np.sin(2 * np.pi * hertz * times) for hertz in (300, 3000))
    click = 10.0 * (np.arange(32000) == 8000)
    code = encode(low + high + click, 16000, snr=50)
    assert snr(click, decode(code, size=(0, 20))) > 15
    assert snr(click, decode(code, size=(0, 20), time=(0.45, 0.55))) > 15
    assert snr(high, decode(code, size=(20, np.inf), frequency=(2900, 3100))) > 30
    for choice in ({"time": (0, 1)}, {"strongest": 9}, {"frequency": (0, 999), "strongest": 3}):
        assert np.allclose(
            decode(code, **choice) + decode(code, **choice, invert=True), decode(code), atol=1e-5
        )


@pytest.mark.parametrize("solver", ["omp", "mp", "lasso"])
def test_a_dictionary_meets_the_snr_over_the_whole_recording(speech, monkeypatch, solver):
    monkeypatch.setattr(search, "_EXCERPT_SAMPLES", 1 << 14)
    code = encode(speech, 16000, dictionary="gabor:64x128", solver=solver, snr=15)
    assert 15 <= snr(speech, decode(code)) < 15.15


def test_atoms_go_where_they_lower_the_error_most(speech):
    even = encode(speech, 16000, dictionary="gabor:64x128", sparsity=6)
    spent = encode(speech, 16000, dictionary="gabor:64x128", snr=snr(speech, decode(even)))
    assert spent.count < 0.7 * even.count


@pytest.mark.parametrize(
    ("choices", "message"),
    [
        ({"snr": 0}, "SNR"),
        ({"snr": np.nan}, "SNR"),
        ({"bitrate": -1}, "bitrate"),
        ({"snr": 9, "bitrate": 9}, "give one"),
        ({"effort": "most"}, "effort"),
        ({"sparsity": 3}, "dictionary"),
        ({"dictionary": "dct:8", "bitrate": 9}, "built-in"),
        ({"dictionary": np.eye(8)[:2]}, "reaches only"),
    ],
)
def test_bad_choices_are_refused(speech, choices, message):
    with pytest.raises(SparsekitError, match=message):
        encode(speech[:4000], 16000, **choices)


@pytest.mark.parametrize("name", ["music.flac", "russian.flac"])
def test_by_default_a_quiet_passage_is_kept(samples, name):
    audio, rate = soundfile.read(samples / name)
    audio = audio[: 6 * rate] - audio.mean()
    audio[round(1.9 * rate) : 4 * rate] /= 100
    kept, erased = (sparsekit.decode(sparsekit.encode(audio, rate, snr=snr)) for snr in (None, 30))

    def snrs(decoded):
        errors = np.sum((audio - decoded).reshape(6, -1) ** 2, axis=1)
        return 10 * np.log10(np.sum((audio - audio.mean()).reshape(6, -1) ** 2, axis=1) / errors)

    assert snrs(erased).min() < 7 and 9.9 < snrs(kept).min() < 14
    assert np.sum((audio - kept) ** 2) < 1e-3 * np.sum(audio**2)


def test_leaving_part_of_each_atom_in_early_rounds_saves_atoms(speech, monkeypatch):
    usual = encode(speech, 16000, snr=20).count
    monkeypatch.setattr(mdct_encoding, "garrote", mdct_encoding.hard)
    assert usual < 0.96 * encode(speech, 16000, snr=20).count
