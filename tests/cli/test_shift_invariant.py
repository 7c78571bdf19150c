import shutil
from pathlib import Path

import numpy as np
import pytest
import soundfile
from scipy.signal import correlate, fftconvolve

import sparsekit
from sparsekit import Dictionary, SparsekitError

STORED = Path(__file__).parent.parent / "data"


def snr(audio, decoded):
    return 10 * np.log10(np.sum(audio**2) / np.sum((audio - decoded) ** 2))


@pytest.fixture(scope="module")
def speech(samples):
    return soundfile.read(samples / "english.flac", dtype="float32")[0]


@pytest.fixture(scope="module")
def learned(speech):
    return sparsekit.learn_dict(
        speech[:200_000], 16000, method="shift-invariant", n_atoms=24, frame=256, iterations=20
    )


@pytest.mark.parametrize("seed", range(3))
def test_planted_shapes_are_found(seed):
    rng = np.random.default_rng(seed)
    shapes = rng.normal(size=(3, 48)) * np.hanning(48)
    shapes /= np.linalg.norm(shapes, axis=1, keepdims=True)
    audio = fftconvolve(rng.normal(size=(3, 80_000)) * (rng.random((3, 80_000)) < 0.002), shapes, axes=1).sum(
        0
    )
    audio += rng.normal(0, audio.std() / 10, len(audio))
    atoms = sparsekit.learn_dict(audio, 16000, method="shift-invariant", n_atoms=4, frame=64).atoms
    assert min(max(np.abs(correlate(atom, shape)).max() for atom in atoms) for shape in shapes) > 0.95


def test_learning_lowers_the_count_on_other_audio(speech, learned):
    start = sparsekit.learn_dict(
        speech[:200_000], 16000, method="shift-invariant", n_atoms=24, frame=256, iterations=0
    )
    before, after = (
        sparsekit.encode(speech[200_000:], 16000, snr=8, dictionary=each).count for each in (start, learned)
    )
    assert after < 0.92 * before


@pytest.mark.parametrize(
    ("length", "channels", "target"), [(1, 1, 10), (700, 2, 20), (280_000, 1, 6), (140_000, 5, 3)]
)
def test_a_code_just_meets_its_snr_on_any_number_of_threads(speech, length, channels, target):
    audio = np.stack([np.roll(speech, -9000 * (1 + channel))[:length] for channel in range(channels)], axis=1)
    one, two = (
        sparsekit.encode(audio, 16000, snr=target, dictionary="gammatone:256x40", threads=n) for n in (1, 2)
    )
    decoded = sparsekit.decode(one).reshape(audio.shape)
    assert target <= snr(audio, decoded) < (target + 0.2 if length > 1000 else np.inf)
    assert np.array_equal(sparsekit.decode(one), sparsekit.decode(two))


def test_pieces_join_without_a_seam():
    tone = np.sin(np.arange(300_000) * 0.2)
    code = sparsekit.encode(tone, 16000, snr=15, dictionary="gammatone:256x64")
    errors = np.mean((tone - sparsekit.decode(code)).reshape(-1, 500) ** 2, axis=1)
    assert len(code.pieces) > 2 and errors.max() < 4 * errors.mean()


def test_a_shift_moves_the_atoms_and_keeps_most(speech, learned):
    first, second = (
        next(sparsekit.encode(np.pad(speech[:40_000], (shift, 0)), 16000, snr=8, dictionary=learned).atoms())
        for shift in (0, 8)
    )
    assert np.isin(np.rint(first.times * 16000) + 8, np.rint(second.times * 16000)).mean() > 0.8


def test_silence_and_nothing_have_no_atoms(learned):
    for audio in (np.zeros(0), np.zeros(5000)):
        assert np.array_equal(sparsekit.decode(sparsekit.encode(audio, 16000, dictionary=learned)), audio)


def test_what_the_atoms_cannot_reach_is_refused():
    low = Dictionary(np.hanning(64)[None], shift_invariant=True)
    with pytest.raises(SparsekitError, match="reach only"):
        sparsekit.encode(np.random.default_rng(0).normal(size=3000), 16000, dictionary=low)
    with pytest.raises(SparsekitError, match="coded to an SNR"):
        sparsekit.encode(np.ones(99), 16000, dictionary=low, sparsity=3)
    with pytest.raises(SparsekitError, match="the most is 256"):
        sparsekit.learn_dict(np.ones(99), 16000, method="shift-invariant", n_atoms=300, frame=1024)


def test_filters_features_and_plots_understand_them(cli):
    times = np.arange(32_000) / 16000
    low, high = (
        np.sin(2 * np.pi * 300 * times) * (times < 1),
        np.sin(2 * np.pi * 2000 * times) * (times > 0.5),
    )
    soundfile.write("in.wav", (low + high) / 3, 16000, "FLOAT")
    cli(
        "encode", "in.wav", "-d", "gammatone:512", "--snr", 20, "-o", "code.npz", "--features", "features.npz"
    )
    cli("decode", "code.npz", "--frequency", "0:1000", "-o", "low.wav")
    assert snr(low / 3, soundfile.read("low.wav")[0]) > 14
    features, values = np.load("features.npz"), np.load("code.npz")["values"]
    rows, late = features["activations"], features["times"] > 1.1
    assert rows.shape == (125, 64) and np.isclose(np.sum(rows**2), np.sum(values**2), rtol=1e-4)
    assert (
        rows[late, :25].sum() < 0.02 * rows[late].sum() and rows[~late, :25].sum() > 0.2 * rows[~late].sum()
    )
    (facts,) = cli("info", "code.npz", "--json", "--plot", "code.png").records
    assert "shift-invariant" in facts["dictionary"] and len(facts["coefficients_by_size_ms"]) < 10


def test_coherence_is_over_all_shifts(cli, samples):
    rng = np.random.default_rng(0)
    atoms = np.zeros((3, 32))
    atoms[0, :16] = atoms[1, 16:] = rng.normal(size=16)
    atoms[2] = rng.normal(size=32)
    atoms /= np.linalg.norm(atoms, axis=1, keepdims=True)
    assert sparsekit.coherence(atoms)["mutual_coherence"] < 0.6
    report = sparsekit.coherence(Dictionary(atoms, shift_invariant=True))
    assert report["duplicates"] == [[0, 1]] and report["spark"]["upper"] == 2
    pair = sparsekit.coherence(Dictionary(atoms[1:], shift_invariant=True), against=atoms[:1, :16])
    assert np.isclose(pair["between_atoms"], np.abs(correlate(atoms[1], atoms[2])).max())
    assert np.isclose(pair["against"]["coherence"], 1)
    arguments = (
        "coherence",
        "gammatone:128x16",
        "gabor:128x256",
        "--time-limit",
        1,
        "--on",
        samples / "noisy.wav",
    )
    assert "MP, all shifts" in cli(*arguments, "--plot", "plots").stdout
    errors = cli(*arguments[:2], *arguments[3:], "--json").records[0]["on"]["errors"]
    assert len(errors) and np.all(np.diff([0] + [row["snr_db"] for row in errors]) > 0)


def test_stored_files_open(cli):
    for name in ("dictionary-shifts-v2.npz", "code-shifts-v2.npz"):
        shutil.copy(STORED / name, name)
    assert sparsekit.load_dictionary("dictionary-shifts-v2.npz").shift_invariant
    cli("decode", "code-shifts-v2.npz", "-o", "back.wav")
    assert snr(np.sin(np.arange(400) * 0.3) / 2, soundfile.read("back.wav")[0]) > 10
