"""A DC offset changes no answer."""

from pathlib import Path

import numpy as np
import pytest
import soundfile

import sparsekit
from sparsekit.transforms.offset import offsets_of, without_offset

RATE, OFFSET = 16000, 0.1
DATA = Path(__file__).parents[1] / "data"


def snr(reference, estimate):
    return 20 * np.log10(reference.std() / np.sqrt(np.mean((reference - estimate) ** 2)))


@pytest.fixture(scope="module")
def quiet(samples):
    audio = soundfile.read(samples / "noisy.wav")[0] / 10
    return audio - audio.mean()


@pytest.fixture(scope="module")
def dictionaries(samples):
    return {
        name: sparsekit.learn_dict(
            soundfile.read(samples / f"{name}.flac", 80000)[0], RATE, method="nmf", frame=32
        )
        for name in ("english", "russian")
    }


def test_only_a_steady_mean_is_an_offset_and_digital_silence_has_none():
    rng = np.random.default_rng(0)
    noise, bass = rng.normal(size=(9000, 20)), np.sin(np.arange(9000)[:, None] / rng.uniform(2, 20, 20))
    assert not offsets_of(noise).any() and np.abs(offsets_of(bass)).max() < 0.003
    assert offsets_of(noise + 0.5) == pytest.approx(0.5, abs=0.05)
    assert not without_offset(np.r_[np.zeros((999, 20)), noise + 0.5])[:999].any()


@pytest.mark.parametrize("how", ["auto", "general", "spectra", "omp"])
def test_denoise(quiet, dictionaries, how):
    options = (
        {"model": how}
        if how in ("auto", "general")
        else {"dictionary": dictionaries["english"], "method": how}
    )
    plain, offset = (
        sparsekit.denoise(x, RATE, max_attenuation=200, **options) for x in (quiet, quiet + OFFSET)
    )
    assert snr(plain, offset) > 20


def test_separate(quiet, dictionaries):
    plain, offset = (
        sparsekit.separate(x, RATE, dictionaries).parts["english"] for x in (quiet, quiet + OFFSET)
    )
    assert snr(plain, offset) > 30


def test_encode_spends_no_atoms_on_it_and_gives_it_back(quiet, tmp_path):
    plain, offset = (sparsekit.encode(x, RATE, snr=15) for x in (quiet, quiet + OFFSET))
    sparsekit.save_code(tmp_path / "a.npz", offset)
    assert offset.count == pytest.approx(plain.count, rel=0.02)
    assert snr(quiet + OFFSET, sparsekit.decode(sparsekit.load_code(tmp_path / "a.npz"))) > 14.9
    assert sparsekit.decode(sparsekit.load_code(DATA / "code-offset-v2.npz")).mean() == pytest.approx(
        0.25, abs=0.01
    )


def test_figures_and_labels(quiet):
    other = quiet + np.random.default_rng(0).normal(0, quiet.std() / 10, len(quiet))
    assert sparsekit.compare(quiet + OFFSET, other, RATE).snr_db == pytest.approx(20, abs=0.2)
    plain, offset = (sparsekit.classify(x, RATE, DATA / "classifier-v2.npz") for x in (quiet, quiet + OFFSET))
    assert offset.probabilities == pytest.approx(plain.probabilities, abs=0.02)
    plain, offset = (
        np.array([each[:2] for each in sparsekit.detect(x, RATE)]) for x in (quiet, quiet + OFFSET)
    )
    np.testing.assert_allclose(offset, plain, atol=0.05)


@pytest.mark.parametrize("delay", [-700, 0, 1105])
def test_compare_can_align(quiet, delay):
    moved = np.r_[np.zeros(max(delay, 0)), quiet[max(-delay, 0) : -1] * 0.9]
    assert sparsekit.compare(quiet, moved, RATE, align=True).snr_db == pytest.approx(20, abs=0.1)
