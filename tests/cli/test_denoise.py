import subprocess
import sys

import numpy as np
import pytest
import soundfile
import soxr


def error(path, samples):
    return (soundfile.read(path)[0] - soundfile.read(samples / "noisy-reference.flac")[0]).std()


def test_the_output_and_the_residual_add_up_to_the_input(cli, samples):
    (record,) = cli("denoise", samples / "noisy.wav", "-o", "a.wav", "--residual", "b.wav", "--json").records
    noisy, clean, residual = (soundfile.read(path)[0] for path in (samples / "noisy.wav", "a.wav", "b.wav"))
    np.testing.assert_allclose(clean + residual, noisy, atol=2**-15)
    assert record["model"] == "speech" and 20 < record["quiet_removed_db"] < 41
    assert record["removed_db"] == pytest.approx(20 * np.log10(noisy.std() / clean.std()), abs=0.05)


def test_a_noise_file_of_another_rate_serves(cli, samples):
    noise, rate = soundfile.read(samples / "noise.flac")
    soundfile.write("noise.wav", soxr.resample(noise, rate, 44100), 44100)
    cli("denoise", samples / "noisy.wav", "-o", "same.wav", "--noise", samples / "noise.flac")
    cli("denoise", samples / "noisy.wav", "-o", "other.wav", "--noise", "noise.wav")
    assert error("same.wav", samples) < 0.8 * error(samples / "noisy.wav", samples)
    assert error("other.wav", samples) == pytest.approx(error("same.wav", samples), rel=0.02)


def test_a_noise_range_works_in_a_pipe(shell, samples, tmp_path):
    noise, noisy = (soundfile.read(samples / name)[0] for name in ("noise.flac", "noisy.wav"))
    soundfile.write(tmp_path / "in.wav", np.r_[noisy, noise[:16000]], 16000)
    shell(f"cat in.wav | sparsekit denoise - -o out.wav --noise-range {len(noisy) / 16000}:")
    assert soundfile.read(tmp_path / "out.wav")[0][len(noisy) :].std() < 0.3 * noise[:16000].std()


@pytest.mark.parametrize(
    ("options", "status", "message"),
    [
        (["--noise-range", "50:60"], 1, "lasts 0 s"),
        (["--model", "speach"], 1, "auto, speech, general"),
        (["--model", "speech", "-d", "dct:64"], 2, "one or the other"),
        (["-d", "dct:64", "--method", "spectra"], 1, "only waveform atoms"),
    ],
)
def test_mistakes_get_one_line_and_no_output(cli, samples, tmp_path, options, status, message):
    assert message in cli("denoise", samples / "noisy.wav", "-o", "out.wav", *options, status=status).stderr
    assert not list(tmp_path.iterdir())


def test_denoising_loads_no_heavy_library(samples, tmp_path):
    command = [
        sys.executable,
        "-X",
        "importtime",
        "-m",
        "sparsekit",
        "denoise",
        samples / "music.flac",
        "-o",
        tmp_path / "a.wav",
    ]
    log = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    loaded = {line.split("|")[-1].strip() for line in log.splitlines()}
    assert "numpy" in loaded and not loaded & {"scipy", "numba", "torch", "rich", "sklearn", "matplotlib"}
