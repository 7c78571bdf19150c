"""What holds for every Python function: it checks and warns as its command does, and takes what it takes."""

import inspect
import threading
from pathlib import Path

import numpy as np
import pytest
import soundfile
from threadpoolctl import threadpool_info, threadpool_limits

import sparsekit
from sparsekit import Dictionary, SparsekitError
from sparsekit.threads import serial_blas

RATE = 16000
DATA = Path(__file__).parents[1] / "data"


@pytest.fixture(scope="module")
def voice(samples):
    return soundfile.read(samples / "english.flac", frames=3 * RATE)[0]


@pytest.mark.parametrize("function", ["denoise", "separate", "restore", "encode", "detect", "learn_dict"])
@pytest.mark.parametrize(
    ("audio", "rate", "message"),
    [
        ([0.1, np.nan], RATE, "NaN"),
        ([0.1, np.inf], RATE, "NaN"),
        ([0.1], None, "rate"),
        ([0.1], "8k", "rate"),
    ],
)
def test_bad_audio_is_refused(function, audio, rate, message):
    with pytest.raises(SparsekitError, match=message):
        getattr(sparsekit, function)(np.array(audio), rate)


def test_dictionaries_at_other_rates_are_noticed(voice):
    first, second = (Dictionary(np.eye(16), rate) for rate in (8000, RATE))
    with pytest.raises(SparsekitError, match="one rate"):
        sparsekit.coherence(first, against=second)
    with pytest.warns(UserWarning, match="8000 Hz"):
        sparsekit.encode(voice, RATE, dictionary=first, sparsity=2)


def test_restore_takes_any_iterable_of_gaps_and_warns_of_a_long_one(voice):
    with pytest.warns(UserWarning, match="cannot be bridged"):
        restored = sparsekit.restore(voice, RATE, gaps=zip([1.0], [1.6], strict=True))
    assert np.flatnonzero(restored != voice)[[0, -1]] == pytest.approx([RATE, 1.6 * RATE], abs=5)


@pytest.mark.parametrize("atoms", ["dirac:4", Dictionary(np.eye(4)), np.eye(4)])
def test_a_solver_takes_one_signal_and_any_dictionary(atoms):
    assert sparsekit.omp([0.0, 3, 0, 1], atoms, sparsity=1).toarray().tolist() == [[0, 3, 0, 0]]


def test_files_and_names_stand_for_what_they_hold(voice):
    path = DATA / "classifier-v1.npz"
    assert sparsekit.classify(voice, RATE, path) == sparsekit.classify(
        voice, RATE, sparsekit.load_classifier(path)
    )
    assert sparsekit.learn_dict(voice, RATE, init="dct:16", iterations=1).atoms.shape == (16, 16)


def test_a_start_keeps_what_it_can(voice):
    small = {"frame": 16, "iterations": 0}
    first = sparsekit.learn_dict(voice, RATE, **small)
    nmf = sparsekit.learn_dict(voice, RATE, method="nmf", n_atoms=8, init=first, **small)
    assert len(nmf.spectra.atoms) == 8
    np.testing.assert_array_equal(
        sparsekit.learn_dict(voice, RATE, init=nmf, **small).spectra.atoms, nmf.spectra.atoms
    )


def test_settings_that_cannot_work_are_refused(voice):
    with pytest.raises(SparsekitError, match="20 of 8 atoms"):
        sparsekit.learn_dict(voice, RATE, n_atoms=8, sparsity=20)
    with pytest.raises(SparsekitError, match="clip_level"):
        sparsekit.restore(voice, RATE, clip_level=1e-40)


def test_overlapping_jobs_leave_blas_as_it_was():
    def counts():
        return [each["num_threads"] for each in threadpool_info() if each["user_api"] == "blas"]

    entered, leave = threading.Event(), threading.Event()

    def job():
        with serial_blas():
            entered.set()
            leave.wait()

    with threadpool_limits(2):
        before, other = counts(), threading.Thread(target=job)
        with serial_blas():
            other.start()
            entered.wait()
        during = counts()
        leave.set()
        other.join()
        assert set(during) == {1} and counts() == before


def test_every_function_shows_its_signature():
    """Annotations are worked out on demand, and fail if they name what only a type checker imports."""
    functions = filter(inspect.isfunction, (getattr(sparsekit, name) for name in sparsekit.__all__))
    signatures = {function.__name__: inspect.signature(function) for function in functions}
    assert "dictionary" in signatures["denoise"].parameters
