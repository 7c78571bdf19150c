"""Files as phones, cameras and other programs write them, beside what the ffmpeg program makes of them."""

import json
import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
import soundfile

from sparsekit import SparsekitError
from sparsekit.io.audio.form import AudioForm
from sparsekit.io.audio.reader import AudioFile
from sparsekit.io.audio.writer import write_audio

pytestmark = pytest.mark.skipif(not shutil.which("ffmpeg"), reason="ffmpeg is not installed")

RATE, SECONDS = 48000, 5
COPY = ("denoise", "--max-attenuation", 0, "-j1")
PICTURE = "-f lavfi -i testsrc=size=64x48:rate=10:duration=5"
KINDS = {
    "aac.m4a": "-movflags +faststart",
    "alac.m4a": "-c:a alac -movflags +faststart",
    "video.mp4": f"{PICTURE} -c:v mpeg4 -movflags +faststart",
    "opus.webm": "",
    "flac.mka": "-c:a flac",
    "video.ts": f"{PICTURE} -c:a aac",
    "adts.aac": "",
    "cbr.mp3": "",
    "bare.mp3": "-q:a 2 -write_xing 0",
    "mp3.wav": "-c:a libmp3lame -q:a 2",
    "vorbis.ogg": "",
    "opus.opus": "",
    "plain.flac": "",
    "plain.aiff": "",
    "float.w64": "-c:a pcm_f32le",
    "plain.caf": "",
    "dolby.ac3": "",
}


def run(line, folder="."):
    line = line.replace("ffmpeg ", "ffmpeg -v fatal -nostdin -y ")
    return subprocess.run(line, shell=True, cwd=folder, check=True, capture_output=True).stdout


def played(path, track=0, channels=2):
    return np.frombuffer(run(f"ffmpeg -i {path} -map 0:a:{track} -f f32le -"), np.float32).reshape(
        -1, channels
    )


def probed(path):
    return json.loads(run(f"ffprobe -v error -show_format -show_streams -show_chapters -of json {path}"))


def read(path):
    warnings = []
    return AudioFile(path, warn=warnings.append).read(), warnings


def likeness(first, second):
    length = min(len(first), len(second)) - RATE // 10
    return np.corrcoef(first[:length].ravel(), second[:length].ravel())[0, 1]


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    """A folder with take.wav, in which no two moments are alike, cover.png, and each of KINDS."""
    folder, time = tmp_path_factory.mktemp("media"), np.arange(SECONDS * RATE)[:, None] / RATE
    sweeps = 0.3 * np.sin(2 * np.pi * time * ([300, 900] + 150 * time))
    soundfile.write(
        folder / "take.wav", sweeps + np.random.default_rng(0).normal(0, 0.01, sweeps.shape), RATE
    )
    run(f"ffmpeg {PICTURE} -frames:v 1 cover.png", folder)
    for name, options in KINDS.items():
        run(f"ffmpeg -i take.wav {options} {name}", folder)
    return folder


@pytest.mark.parametrize("name", KINDS)
def test_a_whole_file_is_read_as_a_player_does_with_no_complaint(made, name):
    (ours, warnings), theirs = read(made / name), played(made / name)
    assert not warnings and abs(len(ours) - len(theirs)) < 2048 and likeness(ours, theirs) > 0.9999


@pytest.mark.parametrize("format", ["mp3", "ogg", "flac", "webm", "adts", "mp4 -movflags empty_moov"])
def test_a_file_that_was_written_to_a_pipe_is_read_whole(made, tmp_path, format):
    (tmp_path / "piped").write_bytes(run(f"ffmpeg -i take.wav -f {format} -", made))
    ours, warnings = read(tmp_path / "piped")
    assert not warnings and 0 <= len(ours) - SECONDS * RATE < 4096


@pytest.mark.parametrize("harm", ["cut", "joined", 0.1, 0.5, 0.9])
@pytest.mark.parametrize("name", KINDS)
def test_nothing_is_lost_in_silence(made, tmp_path, name, harm):
    data = (made / name).read_bytes()
    if harm == "cut":
        data = data[: len(data) * 3 // 5]
    elif harm == "joined":
        data *= 2
    else:
        data = data[: int(harm * len(data))] + data[int((harm + 0.05) * len(data)) + 7 :]
    (tmp_path / name).write_bytes(data)
    try:
        ours, warnings = read(tmp_path / name)
    except SparsekitError as error:
        assert harm != "cut" and re.search(r"damaged|sample at \d", str(error))
        return
    # A stream that states no length, and is cut at the end of a frame, is a whole and shorter one.
    may_pass = harm == "cut" and name in ("bare.mp3", "video.ts", "adts.aac", "dolby.ac3")
    assert warnings or may_pass or len(ours) > (1 + (harm == "joined")) * SECONDS * RATE - 2048
    assert harm == 0.1 or likeness(ours[:RATE], read(made / name)[0]) > 0.99


def test_a_hole_is_named_by_its_time_and_keeps_what_follows_in_step(made, tmp_path):
    data = (made / "opus.opus").read_bytes()
    (tmp_path / "a.opus").write_bytes(data[: len(data) // 2] + bytes(100) + data[len(data) // 2 + 100 :])
    ours, (warning,) = read(tmp_path / "a.opus")
    assert " at 1.99 s" in warning or " at 2.0" in warning
    assert likeness(ours[4 * RATE :], read(made / "take.wav")[0][4 * RATE :]) > 0.99


@pytest.mark.parametrize("name", KINDS)
def test_scrambled_bytes_give_audio_or_a_clear_error(made, tmp_path, name):
    rng, whole = np.random.default_rng(0), np.fromfile(made / name, np.uint8)[:30000]
    for reach in (60, 300, 3000, 30000) * 4:
        data = whole.copy()
        data[rng.integers(min(reach, len(data)), size=4)] = rng.integers(256, size=4)
        data.tofile(tmp_path / name)
        try:
            assert np.isfinite(read(tmp_path / name)[0]).all()
        except SparsekitError as error:
            assert str(error).startswith(str(tmp_path / name))


def test_a_file_is_known_by_its_content_and_names_no_other(made, tmp_path):
    shutil.copy(made / "aac.m4a", tmp_path / "memo:%d.mp3")
    assert AudioFile(tmp_path / "memo:%d.mp3").form.subtype == "AAC"
    shutil.copy(made / "cbr.mp3", tmp_path)
    lists = {
        "a.mp3": "ffconcat version 1.0\nfile cbr.mp3\n",
        "b.m3u8": "#EXTM3U\n#EXT-X-TARGETDURATION:5\n#EXTINF:5,\ncbr.mp3\n#EXT-X-ENDLIST\n",
    }
    for name, text in lists.items():
        (tmp_path / name).write_text(text)
        with pytest.raises(SparsekitError, match="not audio"):
            AudioFile(tmp_path / name)


@pytest.mark.parametrize("suffix", ["m4a", "ogg", "opus", "flac"])
@pytest.mark.parametrize("mask", [None, 0x3F])
def test_each_of_six_channels_stays_in_its_place(tmp_path, suffix, mask):
    pitches = np.array([400, 500, 600, 60 if mask else 700, 800, 900])
    tones = 0.3 * np.sin(2 * np.pi * pitches * np.arange(4 * RATE)[:, None] / RATE)
    path = tmp_path / f"a.{suffix}"
    with pytest.warns(match="as Opus") if (suffix, mask) == ("ogg", None) else np.errstate():
        write_audio(path, [tones], AudioForm(RATE, 6, channel_mask=mask))
    for heard in (read(path)[0], played(path, channels=6)):
        assert (heard[: RATE // 2] - tones[: RATE // 2]).std(axis=0).max() < 0.05


@pytest.mark.parametrize("suffix", ["ogg", "opus", "mp3", "m4a"])
def test_too_many_channels_are_refused(tmp_path, suffix):
    with pytest.raises(SparsekitError, match="256 channels"):
        write_audio(tmp_path / f"a.{suffix}", [np.zeros((9, 256))], AudioForm(RATE, 256))


@pytest.mark.parametrize("suffix", ["mp3", "m4a", "ogg", "opus", "flac", "aiff", "wav", "npz"])
@pytest.mark.parametrize("source", ["mp3", "flac"])
def test_tags_in_any_script_and_the_cover_survive(made, cli, source, suffix):
    tags = {"artist": "Björk", "title": "Песня 歌", "album": "A", "date": "1997", "comment": "x" * 9000}
    options = " ".join(f"-metadata '{name}={text}'" for name, text in tags.items())
    options += " -metadata track=3 -metadata REPLAYGAIN_TRACK_GAIN=-3dB -c:v copy -disposition:v attached_pic"
    run(f"ffmpeg -t 1 -i {made}/take.wav -i {made}/cover.png -map 0 -map 1 {options} a.{source}")
    commands = [(*COPY, f"a.{source}", "-o", f"b.{suffix}"), (*COPY, f"b.{suffix}", "-o", "c.flac")]
    if suffix == "npz":
        commands = [("encode", "--snr", 5, *commands[0][4:]), ("decode", *commands[1][4:])]
    assert [cli(*command, "--json").records[0]["warnings"] for command in commands] == [[], []]
    found = {name.lower(): text for name, text in probed("c.flac")["format"]["tags"].items()}
    assert found.items() >= {**tags, "track": "3"}.items() and "replaygain_track_gain" not in found
    assert run("ffmpeg -i c.flac -map 0:v -c copy -f image2pipe -") == (made / "cover.png").read_bytes()


@pytest.mark.parametrize("suffix", ["mp3", "m4a", "opus", "ogg"])
def test_the_bitrate_is_the_sources_unless_it_is_given(cli, suffix):
    soundfile.write("noise.wav", np.random.default_rng(0).normal(0, 0.1, 4 * RATE), RATE)
    run("ffmpeg -i noise.wav -b:a 192k a.mp3")
    cli(*COPY, "a.mp3", "-o", f"high.{suffix}")
    cli(*COPY, "a.mp3", "-o", f"low.{suffix}", "--bitrate", 48)
    high, low = (Path(f"{name}.{suffix}").stat().st_size / 500 for name in ("high", "low"))
    assert high > 150 and 30 < low < 66
    cli(*COPY, "a.mp3", "-o", "a.wav", "--bitrate", 48, status=2)


@pytest.mark.parametrize("suffix", ["mp4", "mov", "mkv"])
def test_a_video_gets_new_sound_in_step_and_keeps_all_else(made, cli, suffix):
    Path("day").mkdir()
    Path("a.srt").write_text("1\n00:00:01,000 --> 00:00:02,000\nHello\n")
    Path("a.txt").write_text(
        ";FFMETADATA1\ntitle=Björk\n[CHAPTER]\nTIMEBASE=1/1\nSTART=0\nEND=4\ntitle=One\n"
    )
    inputs = f"{PICTURE} -i {made}/take.wav -itsoffset 0.5 -i {made}/take.wav -i a.srt -i a.txt"
    maps = "-map 0 -map 1 -map 2 -map 3 -map_metadata 4 -metadata:s:a:1 language=spa -c:v mpeg4 -c:a aac"
    run(f"ffmpeg {inputs} {maps} -c:s {'srt' if suffix == 'mkv' else 'mov_text'} plain.{suffix}")
    source = f"day/a.{suffix}"
    run(f"ffmpeg -i plain.{suffix} -map 0 -dn -c copy -metadata:s:v rotate=90 {source}")
    (record,) = cli("restore", "day", "--gain", -6, "-o", "each", "--json").records
    cli("restore", source, "--gain", -6, "--track", 2, "-o", f"second.{suffix}")
    assert (record["tracks"], record["warnings"]) == ([1, 2], [])

    for output, gains in ((f"each/a.{suffix}", [0.5, 0.5]), (f"second.{suffix}", [1, 0.5])):
        for kind in ("-map 0:v -c copy -f md5", "-map 0:s -f srt"):
            assert run(f"ffmpeg -copyts -i {source} {kind} -") == run(f"ffmpeg -copyts -i {output} {kind} -")
        before, after = probed(source), probed(output)
        assert after["format"]["tags"]["title"] == "Björk" and after["chapters"][0]["tags"]["title"] == "One"
        assert after["streams"][0].get("side_data_list") == before["streams"][0].get("side_data_list")
        assert after["streams"][2]["tags"]["language"] == "spa"
        for track, gain in enumerate(gains):
            old, new = (on_the_pictures_clock(name, track) for name in (source, output))
            assert new.std() / old.std() == pytest.approx(gain, rel=0.05)
            assert (
                abs(np.argmax(np.fft.irfft(np.fft.rfft(new) * np.fft.rfft(np.roll(old, -500)).conj())) - 500)
                < 100
            )


def on_the_pictures_clock(path, track):
    """The left channel from the second to the fourth second of the picture."""
    start = float(probed(path)["streams"][0]["start_time"])
    cut = f"aresample=async=1:first_pts=0,atrim={start + 1}:{start + 4}"
    samples = run(f"ffmpeg -copyts -i {path} -map 0:a:{track} -af {cut} -f f32le -")
    return np.frombuffer(samples, np.float32)[: 5 * RATE : 2]


def test_files_that_are_passed_over_are_named(made, cli):
    Path("day").mkdir()
    for name in ("a.m4a", "tune.mid", "notes.txt"):
        shutil.copy(made / "aac.m4a", f"day/{name}")
    shown = cli(*COPY, "day", "-o", "out", "--dry-run").stderr
    assert "notes.txt" in shown and "tune.mid" in shown
    records = cli(*COPY, "day", "-o", "out", "--json").records
    assert [(each["input"], each["status"]) for each in records] == [
        ("day/a.m4a", "ok"),
        ("day/tune.mid", "skipped"),
    ]


@pytest.mark.parametrize("suffix", ["mp3", "m4a", "opus", "ogg"])
def test_a_long_output_at_a_high_bitrate_is_whole(tmp_path, suffix):
    noise = np.random.default_rng(0).normal(0, 0.1, (10 * RATE + 7, 2))
    write_audio(tmp_path / f"a.{suffix}", np.array_split(noise, 7), AudioForm(RATE, 2, bitrate=320))
    ours, warnings = read(tmp_path / f"a.{suffix}")
    assert len(ours) == len(noise) and not warnings and likeness(ours, noise) > 0.7
