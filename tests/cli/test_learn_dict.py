from pathlib import Path

import numpy as np
import pytest
import soundfile as sf

import sparsekit
from sparsekit import SparsekitError
from sparsekit.learn import ksvd
from sparsekit.learn.table import LEARNERS

SMALL = ("--frame", 32, "--iterations", 2)
STORED = Path(__file__).parent.parent / "data" / "dictionary-v1.npz"


@pytest.fixture(autouse=True)
def voice(samples, tmp_path):
    audio = sf.read(samples / "english.flac", 40000, dtype="float32")[0]
    sf.write(tmp_path / "voice.wav", audio, 16000, "FLOAT")
    return audio


def test_the_command_and_the_function_agree_on_any_number_of_cores(cli, voice):
    (record,) = cli("learn-dict", "voice.wav", "-o", "a.npz", *SMALL, "--json", "-j", 1).records
    piped = cli("learn-dict", "voice.wav", "-o", "-", *SMALL, "-j", 3).stdout_bytes
    assert piped == Path("a.npz").read_bytes()
    assert (record["atoms"], record["frame"], record["rate"], len(record["errors"])) == (128, 32, 16000, 3)
    expected, loaded = (
        sparsekit.learn_dict(voice, 16000, frame=32, iterations=2),
        sparsekit.load_dictionary("a.npz"),
    )
    np.testing.assert_array_equal(np.load("a.npz")["atoms"], expected.atoms)
    np.testing.assert_array_equal(loaded.spectra.atoms, expected.spectra.atoms)


@pytest.mark.parametrize("method", [name for name in LEARNERS if name != "deep"])
def test_atoms_counts_what_the_method_learns(cli, method):
    (record,) = cli(
        "learn-dict", "voice.wav", "-o", "a.npz", *SMALL, "--method", method, "--atoms", 12, "--json"
    ).records
    assert record["spectra" if LEARNERS[method].learns == "spectra" else "atoms"] == 12


@pytest.mark.parametrize(("shape", "rate"), [((1, 1), 8000), ((300, 6), 384_000), ((500, 1), 100)])
def test_odd_audio(cli, shape, rate):
    sf.write("odd.wav", np.random.default_rng(0).normal(0, 1e-30, shape), rate, "FLOAT")
    cli("learn-dict", "odd.wav", "-o", "a.npz", *SMALL)
    np.testing.assert_allclose(np.linalg.norm(np.load("a.npz")["atoms"], axis=1), 1, atol=1e-5)


def test_init_goes_on_where_it_left_off(cli):
    (first,) = cli(
        "learn-dict", "voice.wav", "-o", "a.npz", "--init", "dct:32x64", "--iterations", 3, "--json"
    ).records
    (second,) = cli(
        "learn-dict", "voice.wav", "-o", "b.npz", "--init", "a.npz", "--iterations", 3, "--json"
    ).records
    assert second["errors"][0] == pytest.approx(min(first["errors"])) and second["snr_db"] > first["snr_db"]


def test_labels_choose_the_audio(cli):
    Path("marks.txt").write_text("0.5\t1.0\tyes\n1.0\t2.0\tno\n9\t10\tyes\n")
    options = ("--labels", "marks.txt", "--label", "yes", "--rate", 8000, "--json")
    (record,) = cli("learn-dict", "voice.wav", "-o", "a.npz", *SMALL, *options).records
    assert (record["seconds_used"], record["rate"]) == (0.5, 8000) and "after its end" in record["warnings"][
        0
    ]


def test_a_bad_file_stops_no_other(cli):
    Path("bad.wav").write_text("no audio")
    assert "bad.wav" in cli("learn-dict", ".", "-o", "a.npz", *SMALL, status=1).stderr
    assert Path("a.npz").exists()


def test_ctrl_c_keeps_the_best_so_far(cli, monkeypatch):
    cli("learn-dict", "voice.wav", "-o", "one.npz", "--frame", 32, "--iterations", 1)
    updates = [ksvd.ksvd]

    def update_once(state):
        if not updates:
            raise KeyboardInterrupt
        return updates.pop()(state)

    monkeypatch.setattr(ksvd, "ksvd", update_once)
    assert (
        "best dictionary so far" in cli("learn-dict", "voice.wav", "-o", "a.npz", *SMALL, status=130).stderr
    )
    assert Path("a.npz").read_bytes() == Path("one.npz").read_bytes()


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        ("silent.wav", 1, "empty or silent"),
        ("voice.wav --frame 16 --max-coherence 0.1", 2, "Welch bound"),
        ("voice.wav --init dct:16 --atoms 20", 2, "16 atoms of 16"),
        ("voice.wav --method gad --frame 16 --atoms 20", 1, "orthogonal"),
        ("voice.wav --steps 3", 2, "takes no --steps"),
        ("voice.wav --method deep --frame 32", 2, "takes no --frame"),
        ("voice.wav silent.wav --labels one.txt", 2, "one recording"),
    ],
)
def test_refusals_leave_no_file(cli, arguments, status, message):
    sf.write("silent.wav", np.zeros(100), 8000)
    Path("one.txt").write_text("0\t1\n")
    assert message in cli("learn-dict", *arguments.split(), "-o", "a.npz", status=status).stderr
    assert not Path("a.npz").exists()


def test_a_file_of_the_first_version_still_opens():
    dictionary = sparsekit.load_dictionary(STORED)
    assert (dictionary.atoms.shape, dictionary.rate, len(dictionary.spectra.atoms)) == ((32, 8), 8000, 2)


def test_foreign_and_damaged_files(tmp_path):
    np.save(tmp_path / "columns.npy", np.eye(3)[:, [0, 1, 2, 0]])
    assert sparsekit.load_dictionary(tmp_path / "columns.npy").atoms.shape == (4, 3)
    np.savez(tmp_path / "complex.npz", atoms=1j * np.eye(3))
    np.savez(tmp_path / "zero.npz", **{**np.load(STORED), "atoms": np.zeros((2, 2))})
    np.savez(tmp_path / "later.npz", **{**np.load(STORED), "version": 3})
    for name, message in {"complex": "are complex", "zero": "not all zero", "later": "upgrade"}.items():
        with pytest.raises(SparsekitError, match=f"{name}.npz: .*{message}"):
            sparsekit.load_dictionary(tmp_path / f"{name}.npz")
