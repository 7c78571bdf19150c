from pathlib import Path

import numpy as np
import pytest
import soundfile

torch = pytest.importorskip("torch")

from sparsekit.cli import learn_deep  # noqa: E402
from sparsekit.io import deep_coders  # noqa: E402
from sparsekit.learn import deep, deep_loss  # noqa: E402
from sparsekit.learn.deep_mixtures import Corpus, Mixer  # noqa: E402
from sparsekit.models.deep_coder import forward  # noqa: E402
from sparsekit.models.deep_inputs import BAND_MEANS, BAND_OF_BIN  # noqa: E402


@pytest.fixture(scope="module")
def examples(samples):
    clean, noise = (
        [soundfile.read(samples / name, dtype="float32")[0]] for name in ("english.flac", "noise.flac")
    )
    return Mixer(Corpus(clean, noise, noise), 16000).examples(12, (0, 0))


@pytest.fixture
def fit(cli, samples, monkeypatch):
    monkeypatch.setattr(deep, "BATCH", 3)
    common = (
        "learn-dict",
        "--method",
        "deep",
        samples / "english.flac",
        "--noise",
        samples / "noise.flac",
        "-j",
        1,
    )
    return lambda *options, **expected: cli(*common, *options, **expected)


def test_torch_and_numpy_run_the_same_model(examples):
    cues, weights = deep_loss.prepare(examples).cues, deep_coders.load_deep_coder("speech").weights
    fitted = forward({name: torch.from_numpy(array) for name, array in weights.items()}, cues)
    for theirs, ours in zip(fitted, forward(weights, cues.numpy()), strict=True):
        np.testing.assert_allclose(theirs.numpy(), ours, atol=2e-3)


def test_the_quadratic_is_the_error_of_the_masked_spectrum(examples):
    gain = np.random.default_rng(0).random(160).astype(np.float32)
    direct = [np.abs(gain[BAND_OF_BIN] * each.noisy - each.target) ** 2 @ BAND_MEANS for each in examples]
    ours = deep_loss.prepare(examples).plain.at(torch.from_numpy(gain)).numpy()
    np.testing.assert_allclose(ours.sum(axis=0), np.sum(direct, axis=1), rtol=1e-3, atol=1e-2)


def test_a_short_fit_already_cleans(fit, cli, samples):
    fit("--steps", 80, "-o", "model.npz")
    cli("denoise", samples / "noisy.wav", "--model", "model.npz", "-o", "clean.wav")
    voice, noisy, clean = (
        soundfile.read(p)[0] for p in (samples / "noisy-reference.flac", samples / "noisy.wav", "clean.wav")
    )
    assert (clean - voice).std() < 0.9 * (noisy - voice).std()


def test_a_broken_fit_resumes_and_ends_as_an_unbroken_one(fit, monkeypatch):
    fit("--steps", 5, "-o", "whole.npz")
    monkeypatch.setattr(learn_deep, "_CHECKPOINT_STEPS", 2)
    with monkeypatch.context() as patch:
        patch.setattr(deep_coders, "save_deep_coder", lambda *_: Path("missing/file").read_text())
        fit("--steps", 5, "-o", "broken.npz", status=1)
    assert "other audio" in fit("--steps", 5, "--seed", 1, "-o", "broken.npz", status=1).stderr
    assert "from step 4" in fit("--steps", 5, "-o", "broken.npz").stderr
    assert Path("broken.npz").read_bytes() == Path("whole.npz").read_bytes()
    assert not Path("broken.npz.checkpoint").exists()


def test_a_fit_can_start_from_the_speech_model(fit):
    fit("--steps", 1, "--init", "speech", "-o", "model.npz")
    tuned, first = (deep_coders.load_deep_coder(name).weights["atoms"] for name in ("model.npz", "speech"))
    assert 0 < np.abs(tuned - first).max() < 0.01


def test_a_noise_that_cannot_be_read_stops_the_fit(fit):
    assert "missing.wav" in fit("--noise", "missing.wav", "--steps", 1, "-o", "model.npz", status=1).stderr
    assert not Path("model.npz").exists()
