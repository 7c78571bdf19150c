import hashlib
import re
import shutil
import subprocess
import sys
import threading
from html.parser import HTMLParser
from pathlib import Path

import numpy as np
import pytest
import soundfile
from scipy.signal import butter, sosfilt

import sparsekit
from sparsekit.io.audio.form import AudioForm, Chunk
from sparsekit.io.audio.reader import AudioFile
from sparsekit.io.audio.writer import write_audio

RATE = 16000


def si_sdr(reference, estimate):
    return sparsekit.compare(reference, estimate, RATE).si_sdr_db


@pytest.fixture(scope="module")
def voice(samples):
    """Without the little hum and rumble that it has."""
    audio = sosfilt(
        butter(8, 190, "high", fs=RATE, output="sos"), soundfile.read(samples / "mixture-english.flac")[0]
    )
    return audio / np.percentile(np.abs(audio), 97)


@pytest.fixture(scope="module")
def damaged(voice):
    time = np.arange(len(voice)) / RATE
    hum = sum(np.sin(2 * np.pi * 50 * n * time) / n for n in range(1, 6))
    return (voice + 0.05 * hum + np.random.default_rng(0).normal(0, 0.03, len(voice))).clip(-1, 1)


def test_it_mends_what_it_finds_in_the_right_order_and_makes_room(cli, voice, damaged):
    soundfile.write("a.flac", damaged, RATE)
    (record,) = cli("clean", "a.flac", "-o", "b.flac", "--json").records
    result = soundfile.read("b.flac")[0]
    assert record["done"] == ["declip", "hum", "noise", "level"] and not record["warnings"]
    assert 0.95 < np.abs(result).max() < 0.99 and record["hum_hz"] == pytest.approx(50, abs=0.2)
    assert (
        si_sdr(voice, result) > si_sdr(voice, sparsekit.restore(sparsekit.denoise(damaged, RATE), RATE)) + 2
    )
    np.testing.assert_allclose(
        sparsekit.clean(soundfile.read("a.flac", dtype="f4")[0], RATE), result, atol=1e-4
    )
    assert record["output_sha256"] == hashlib.sha256(Path("b.flac").read_bytes()).hexdigest()
    assert (record["version"], record["settings"]["max_attenuation"]) == (sparsekit.__version__, 50)


def test_music_loses_its_crackle_and_is_otherwise_left(cli, samples):
    music, rate = soundfile.read(samples / "music.flac", 3 * 44100)
    rng, crackling = np.random.default_rng(0), music.copy()
    crackling[rng.integers(len(music), size=300)] += rng.normal(0, 0.1, (300, 1))
    Path("in").mkdir()
    soundfile.write("in/disc.wav", crackling, rate)
    soundfile.write("in/sound.wav", music, rate)
    disc, sound = cli("clean", "in", "-o", "out", "--json", "-j1").records
    assert "declick" in disc["done"] and sound["done"] == []
    assert si_sdr(music, soundfile.read("out/sound.wav")[0]) > 38
    assert si_sdr(music, soundfile.read("out/disc.wav")[0]) > si_sdr(music, crackling) + 4


@pytest.mark.skipif(not shutil.which("ffmpeg"), reason="ffmpeg is not installed")
@pytest.mark.parametrize(
    ("target", "gain", "suffix"), [(-14, 1e-4, "wav"), (-30, 0.1, "flac"), (-16, 0.1, "m4a")]
)
def test_loudness_is_met_under_the_true_peak(cli, shell, voice, target, gain, suffix):
    soundfile.write("a.wav", np.c_[voice, voice / 2] * gain, RATE, "FLOAT")
    cli("clean", "a.wav", "--loudness", target, "-o", f"b.{suffix}")
    summary = (
        shell(f"ffmpeg -i b.{suffix} -af ebur128=peak=true -f null -").stderr.decode().split("Summary")[-1]
    )
    lufs, peak = (float(re.search(rf"{name}: +(\S+)", summary)[1]) for name in ("I", "Peak"))
    assert lufs == pytest.approx(target, abs=0.4) and peak < -0.9
    (facts,) = cli("info", f"b.{suffix}", "--json").records
    assert (facts["loudness_lufs"], facts["true_peak_dbfs"]) == pytest.approx((lufs, peak), abs=0.3)


@pytest.mark.parametrize("audio", [np.zeros(0), np.zeros((9000, 2)), np.array([0.5]), np.ones((700, 9)) / 3])
@pytest.mark.parametrize("rate", [400, 44100])
def test_odd_audio_is_cleaned_described_and_reported(cli, audio, rate):
    soundfile.write("a.wav", audio, rate)
    cli("clean", "a.wav", "-o", "b.wav", "--loudness", -16, "--dereverb", "--report", "page.html")
    assert soundfile.read("b.wav")[0].shape == audio.shape


def test_info_measures_what_a_recording_suffers_from(cli, damaged, voice):
    soundfile.write("a.wav", damaged, RATE, "FLOAT")
    soundfile.write("b.wav", np.fft.irfft(np.fft.rfft(voice), 3 * len(voice)) / 2 + 0.01, 3 * RATE, "FLOAT")
    bad, good = cli("info", "a.wav", "b.wav", "--json", "-j1").records
    assert bad["clipped_share"] == np.mean(np.abs(damaged) == 1) and good["clipped_share"] == 0
    assert bad["hum_hz"] == pytest.approx(50, abs=0.2) and good["hum_hz"] is None
    assert good["bandwidth_hz"] == pytest.approx(7800, abs=500) and good["dc_offset"] == pytest.approx(
        0.01, abs=1e-3
    )
    assert bad["noise_floor_dbfs"] == pytest.approx(-25, abs=3) and 0.6 < good["speech_share"] <= 1


def test_the_report_puts_trouble_first_and_keeps_names_as_text(cli, damaged, voice):
    Path("in").mkdir()
    soundfile.write("in/a<script>.wav", voice[: 2 * RATE] / 9, RATE)
    soundfile.write("in/b.wav", (3 * damaged[: 2 * RATE]).clip(-1, 1), RATE)
    Path("in/c.wav").write_text("not audio")
    command = "clean", "in", "-o", "out", "--report", "page.html", "-j1"
    assert "review" not in cli(*command, "--json", status=1).records[0]
    page, tags, parser = Path("page.html").read_text(), [], HTMLParser()
    parser.handle_starttag = lambda tag, attributes: tags.append((tag, dict(attributes).get("src", "")[:15]))
    parser.feed(page)
    assert re.findall("<b>in/(.*?)</b>", page) == ["c.wav", "b.wav", "a&lt;script&gt;.wav"]
    assert [
        tags.count(each)
        for each in [("script", ""), ("img", "data:image/jpeg"), ("audio", "data:audio/mpeg")]
    ] == [1, 4, 4]
    assert "exists" in cli(*command, status=1).stderr and Path("page.html").read_text() == page


def test_a_broadcast_file_gains_a_line_of_history_only_if_it_was_processed(cli, voice):
    bext = bytes(602) + b"A=ANALOGUE,M=mono\r\n\0"
    write_audio("a.wav", [voice[:RATE, None] / 9], AudioForm(RATE, 1, chunks=[Chunk(b"bext", bext)]))
    cli("denoise", "a.wav", "-o", "b.wav")
    cli("restore", "a.wav", "-o", "c.wav")
    processed, copied = (dict(AudioFile(name).form.chunks)[b"bext"] for name in ("b.wav", "c.wav"))
    line = f"A=PCM,F=16000,W=16,M=mono,T=sparsekit {sparsekit.__version__} denoise max_attenuation=50.0\r\n"
    assert copied == bext and processed == bext[:-1] + line.encode()


@pytest.mark.parametrize(
    ("command", "wanted"), [("detect -", 10), ("denoise - -o - --format raw --delay 1", 18 * RATE)]
)
def test_results_come_while_a_pipe_is_still_open(voice, command, wanted, tmp_path):
    samples = np.pad(voice[: 3 * RATE] * 3000, (0, 7 * RATE)).astype("<i2")
    line = [sys.executable, "-m", "sparsekit", *command.split(), "--raw", "16000:1:s16le"]
    with subprocess.Popen(line, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        feeding = threading.Thread(
            target=lambda: (process.stdin.write(samples.tobytes()), process.stdin.flush())
        )
        # If nothing comes, this ends the wait, and too little is read.
        watchdog = threading.Timer(120, process.kill)
        feeding.start(), watchdog.start()
        early = process.stdout.read(wanted)
        watchdog.cancel(), feeding.join()
        process.communicate()
    assert len(early) == wanted and process.returncode == 0


@pytest.mark.parametrize("suffix", ["mp3", "m4a", "opus", "ogg"])
def test_no_codec_speaks_on_standard_error(shell, samples, suffix):
    assert shell(f"sparsekit clean -q {samples / 'noisy.wav'} -o out.{suffix}").stderr == b""
