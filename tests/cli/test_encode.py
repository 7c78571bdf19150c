import numpy as np
import pytest
import soundfile as sf


@pytest.fixture
def take(tmp_path, samples):
    audio = sf.read(samples / "music.flac", frames=100_000)[0]
    audio[44100:] *= 0.01
    with sf.SoundFile(tmp_path / "take.wav", "w", 44100, 2, "PCM_24") as file:
        file.title = "A take"
        file.write(audio)
    return sf.read(tmp_path / "take.wav")[0]


def test_code_and_residual_add_up_and_the_figures_are_true(cli, take):
    [record] = cli("encode", "take.wav", "-o", "code.npz", "--residual", "rest.wav", "--json").records
    cli("decode", "code.npz", "-o", "back.wav")
    back, rest = sf.read("back.wav")[0], sf.read("rest.wav")[0]
    assert np.allclose(back + rest, take, atol=1e-6)
    assert record["coefficients"] == np.count_nonzero(np.load("code.npz")["values"])
    for name, start in (("snr_db", 0), ("worst_second_snr_db", 44100)):
        expected = 10 * np.log10(np.sum(take[start:] ** 2) / np.sum(rest[start:] ** 2))
        assert record[name] == pytest.approx(expected, abs=0.01)
    with sf.SoundFile("back.wav") as file:
        assert (file.subtype, file.title) == ("PCM_24", "A take")


def test_a_code_pipes(cli, take):
    code = cli("encode", "take.wav", "--effort", "fast", "--bitrate", 64, "-o", "-").stdout_bytes
    assert len(code) * 8 * 44.1 / len(take) <= 64
    [record] = cli("decode", "-", "--strongest", 5, "-o", "back.wav", "--json", stdin=code).records
    assert record["coefficients"] == 5


def test_features_are_the_frames_codes_at_their_times(cli):
    audio = np.zeros((8000, 2))
    audio[4000, 1] = 0.5
    sf.write("click.wav", audio, 8000)
    cli("encode", "click.wav", "-d", "dirac:16", "--sparsity", 2, "--features", "f.npz", "-o", "code.npz")
    with np.load("f.npz") as file:
        features = dict(file)
    assert features["activations"].shape == (1001, 32)
    frames, columns = np.nonzero(features["activations"])
    assert features["times"][frames].tolist() == [0.5, 0.501] and columns.tolist() == [16 + 8, 16]


@pytest.mark.parametrize(
    "line",
    [
        "encode take.wav --features f.npz",
        "encode take.wav --snr 20 --bitrate 32",
        "encode take.wav -d dct:8 --solver omp --penalty 1",
        "encode take.wav -d dct:8 --solver lasso --sparsity 1",
        "decode code.npz --invert",
        "decode code.npz --time 2:1",
        "decode code.npz --time 1,5",
    ],
)
def test_wrong_usage(cli, take, line):
    assert cli(*line.split(), "-o", "out/", status=2).stderr.count("\n") == 1
