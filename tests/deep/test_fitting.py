from pathlib import Path

import numpy as np
import pytest
import soundfile

torch = pytest.importorskip("torch")

import sparsekit  # noqa: E402
from sparsekit.cli import checkpoints  # noqa: E402
from sparsekit.deep.fitting import descent, loss, noises  # noqa: E402
from sparsekit.deep.fitting.corpus import Corpus  # noqa: E402
from sparsekit.deep.fitting.dice import Dice  # noqa: E402
from sparsekit.deep.fitting.mixtures import Mixer  # noqa: E402
from sparsekit.deep.fitting.sounds import Sounds  # noqa: E402
from sparsekit.deep.network import NUMPY, take_steps  # noqa: E402
from sparsekit.io.stored import deep_coders  # noqa: E402
from sparsekit.transforms.excerpts import Clip  # noqa: E402

SPEECH = deep_coders.load_deep_coder("speech")


@pytest.fixture(scope="module")
def examples(samples):
    clean, noise = (
        [Clip(*soundfile.read(samples / name, dtype="float32"))] for name in ("english.flac", "noise.flac")
    )
    mixer = Mixer(Sounds(Corpus(clean, noise, noise), SPEECH.rate, SPEECH.design.frame), 0)
    return [mixer.example(number) for number in range(12)]


@pytest.fixture
def fit(cli, samples, monkeypatch):
    monkeypatch.setattr(descent, "BATCH", 1)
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
    cues = loss.prepare(examples[:3], SPEECH.design).cues
    tensors = {name: torch.from_numpy(array) for name, array in SPEECH.weights.items()}
    fitted = take_steps(SPEECH.design, tensors, cues, descent.TORCH)
    for name, ours in take_steps(SPEECH.design, SPEECH.weights, cues.numpy(), NUMPY).items():
        np.testing.assert_allclose(fitted[name].numpy(), ours, atol=2e-4 * np.abs(ours).max())


def test_the_three_sums_give_the_error_of_the_masked_spectrogram(examples):
    design, batch = SPEECH.design, loss.prepare(examples, SPEECH.design)
    gains = np.random.default_rng(0).random(design.bands)
    errors = gains**2 * batch.noisy.numpy() - 2 * gains * batch.cross.numpy() + batch.targets.numpy()
    for index, each in enumerate(examples):
        masked = gains.repeat(design.band_widths)[: each.noisy.shape[1]] * each.noisy
        direct = [np.sum(np.abs(masked - target) ** 2) for target in (each.kept, each.voice, each.dry)]
        np.testing.assert_allclose(errors[:, index].sum(axis=(1, 2)) / design.bands, direct, rtol=1e-3)


@pytest.mark.parametrize("length", [50, 3000, 64_000])
def test_a_beat_is_made_of_the_loud_moments_of_a_noise(length):
    noise = np.sin(np.arange(length, dtype=np.float32) * 0.3) / 1000
    noise[length // 4 : length // 2] = np.sin(np.arange(length // 2 - length // 4) * np.pi / 2)
    spectra = [np.abs(np.fft.rfft(noises.beating(Dice([seed]), 64_000, 16000, noise))) for seed in range(20)]
    assert np.isfinite(spectra).all()
    if length > 16000:
        assert np.median(np.argmax(spectra, axis=1)) == pytest.approx(16000, abs=20)


def test_a_short_fit_already_lowers_the_loss_on_other_mixtures(fit, examples, monkeypatch):
    monkeypatch.setattr(descent, "STEP_SIZE", 0.02)
    monkeypatch.setattr(descent, "BATCH", 2)

    def cost(steps):
        fit("--steps", steps, "-o", f"{steps}.npz")
        model = deep_coders.load_deep_coder(f"{steps}.npz")
        batch = loss.prepare(examples, model.design)
        codes = take_steps(model.design, model.weights, batch.cues.numpy(), NUMPY)
        return loss.loss({name: torch.from_numpy(code) for name, code in codes.items()}, batch, model.design)

    assert cost(40) < 0.95 * cost(1)


def test_a_broken_fit_resumes_and_ends_as_an_unbroken_one(fit, monkeypatch):
    fit("--steps", 5, "-o", "whole.npz")
    monkeypatch.setattr(checkpoints, "_CHECKPOINT_STEPS", 2)
    with monkeypatch.context() as patch:
        patch.setattr(deep_coders, "save_deep_coder", lambda *_: Path("missing/file").read_text())
        fit("--steps", 5, "-o", "broken.npz", status=1)
    assert "other audio" in fit("--steps", 5, "--seed", 1, "-o", "broken.npz", status=1).stderr
    assert "from step 4" in fit("--steps", 5, "-o", "broken.npz").stderr
    assert Path("broken.npz").read_bytes() == Path("whole.npz").read_bytes()
    assert not Path("broken.npz.checkpoint").exists()


@pytest.mark.parametrize("name", ["speech", Path(__file__).parents[1] / "data" / "deep-coder-v1.npz"])
def test_a_fit_can_start_from_a_model_of_either_version(fit, name):
    fit("--steps", 1, "--init", name, "-o", "model.npz")
    tuned, first = (deep_coders.load_deep_coder(each).atoms for each in ("model.npz", name))
    assert 0 < np.abs(tuned - first).max() < 0.01


def test_python_fits_what_the_command_fits_on_any_threads(fit, samples):
    fit("--steps", 2, "-o", "command.npz")
    clean, noise = (
        soundfile.read(samples / name, dtype="float32")[0] for name in ("english.flac", "noise.flac")
    )
    sparsekit.save_deep_coder(
        sparsekit.learn_deep_coder(clean, noise, 16000, steps=2, threads=2), "python.npz"
    )
    assert Path("python.npz").read_bytes() == Path("command.npz").read_bytes()


def test_a_noise_that_cannot_be_read_stops_the_fit(fit):
    assert "missing.wav" in fit("--noise", "missing.wav", "--steps", 1, "-o", "model.npz", status=1).stderr
    assert not Path("model.npz").exists()
