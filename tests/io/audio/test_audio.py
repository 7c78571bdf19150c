"""The reader and the writer, against libsndfile and against files that are wrong as real ones are."""

import os
import struct
import threading
import time
from dataclasses import replace

import numpy as np
import pytest
import soundfile

from sparsekit.errors import SparsekitError
from sparsekit.io.audio import wav
from sparsekit.io.audio.form import AudioForm, Chunk, raw_form
from sparsekit.io.audio.parts import write_parts
from sparsekit.io.audio.reader import AudioFile
from sparsekit.io.audio.writer import Storage, audio_writer, pack_form, unpack_form, write_audio

NOISE = np.random.default_rng(0).uniform(-0.9, 0.9, (70_001, 3))
SAMPLES = np.random.default_rng(1).integers(-30000, 30000, 50_000).astype("<i2")
FORMAT = struct.pack("<HHIIHH", 1, 1, 8000, 16000, 2, 16)


def chunk(name, body, size=None):
    return name + struct.pack("<I", len(body) if size is None else size) + body + bytes(len(body) % 2)


def wav_bytes(before=b"", after=b"", size=None, data=SAMPLES):
    return chunk(
        b"RIFF", b"WAVE" + chunk(b"fmt ", FORMAT) + before + chunk(b"data", data.tobytes(), size) + after
    )


BEXT, CUE = chunk(b"bext", bytes(range(201)) * 3), chunk(b"cue ", bytes(28))
LABELS = chunk(b"LIST", b"adtl" + chunk(b"labl", b"\1\0\0\0take\0"))
TITLE = chunk(b"LIST", b"INFO" + chunk(b"INAM", "Hé\0".encode()) + chunk(b"IENG", b"someone\0"))


@pytest.fixture(params=["file", "spooled pipe", "streamed pipe"])
def opened(request, tmp_path):
    """Opens bytes in each of the reader's three ways. Gives the recording and its list of warnings."""

    def open_bytes(data):
        path, warnings = tmp_path / "input", []
        if request.param == "file":
            path.write_bytes(data)
        else:
            os.mkfifo(path)
            threading.Thread(target=path.write_bytes, args=[data], daemon=True).start()
        return AudioFile(path, once=request.param == "streamed pipe", warn=warnings.append), warnings

    return open_bytes


def copy(source, target, **options):
    warnings = []
    audio = source if isinstance(source, AudioFile) else AudioFile(source)
    with audio_writer(target, audio.form, Storage(**options), warnings.append) as write:
        for block in audio.blocks():
            write(block)
    return warnings


@pytest.mark.parametrize(
    "subtype", ["PCM_U8", "PCM_16", "PCM_24", "PCM_32", "FLOAT", "DOUBLE", "ULAW", "ALAW"]
)
@pytest.mark.parametrize("layout", [("WAV", "LITTLE"), ("WAV", "BIG"), ("WAVEX", "FILE"), ("RF64", "FILE")])
def test_wav_comes_back_sample_for_sample(tmp_path, subtype, layout):
    source, target = tmp_path / "a.wav", tmp_path / "b.wav"
    soundfile.write(source, NOISE, 8000, subtype, layout[1], layout[0])
    assert np.array_equal(AudioFile(source).read(), soundfile.read(source)[0])
    assert copy(source, target) == []
    assert np.array_equal(soundfile.read(target)[0], soundfile.read(source)[0])
    assert soundfile.info(target).subtype == ("PCM_16" if subtype.endswith("LAW") else subtype)


@pytest.mark.parametrize(
    "name", ["flac PCM_24", "flac PCM_S8", "aiff FLOAT", "caf PCM_32", "w64 PCM_16", "wav IMA_ADPCM"]
)
def test_other_formats_come_back_sample_for_sample(tmp_path, opened, name):
    suffix, subtype = name.split()
    source, target = tmp_path / f"a.{suffix}", tmp_path / f"b.{suffix}"
    soundfile.write(source, NOISE[:, :2], 8000, subtype)
    copy(opened(source.read_bytes())[0], target)
    assert np.array_equal(soundfile.read(target)[0], soundfile.read(source)[0])


@pytest.mark.parametrize("suffix", ["ogg", "opus", "mp3", "m4a"])
def test_lossy_output_keeps_length_alignment_and_tags(tmp_path, suffix):
    tone = 0.5 * np.sin(np.arange(400_000)[:, None] / 20)
    write_audio(tmp_path / f"a.{suffix}", [tone], AudioForm(48000, 1, tags={"title": "Hé"}))
    audio = AudioFile(tmp_path / f"a.{suffix}")
    assert np.std(audio.read() - tone) < 0.03 and audio.form.tags["title"] == "Hé"


@pytest.mark.parametrize(("suffix", "rate"), [("opus", 44100), ("mp3", 96000)])
def test_a_codec_that_lacks_the_rate_gets_the_next_it_has(tmp_path, suffix, rate):
    def tone(rate):
        return 0.5 * np.sin(2 * np.pi * 440 * np.arange(rate) / rate)[:, None]

    with pytest.warns(match="resampled to 48000 Hz"):
        write_audio(tmp_path / f"a.{suffix}", [tone(rate)], AudioForm(rate, 1))
    assert np.std(AudioFile(tmp_path / f"a.{suffix}").read() - tone(48000)) < 0.03


def test_chunks_survive_on_both_sides_of_the_audio_but_stale_ones_go(tmp_path, opened):
    audio, warnings = opened(wav_bytes(BEXT + chunk(b"PEAK", bytes(16)), CUE + LABELS + TITLE))
    assert copy(audio, tmp_path / "b.wav") == warnings == []
    written = (tmp_path / "b.wav").read_bytes()
    assert all(part in written for part in (BEXT, CUE, LABELS, TITLE)) and b"PEAK" not in written
    assert struct.unpack_from("<I", written, 4)[0] == len(written) - 8
    assert np.array_equal(soundfile.read(tmp_path / "b.wav", dtype="int16")[0], SAMPLES)


def test_a_chunk_of_odd_length_need_not_be_padded(opened):
    audio, _ = opened(wav_bytes(BEXT[:-1] + CUE))
    assert [name for name, _ in audio.form.chunks] == [b"bext", b"cue "] and len(audio.read()) == len(SAMPLES)


def test_what_flac_cannot_carry_is_named(tmp_path):
    (tmp_path / "a.wav").write_bytes(wav_bytes(BEXT, TITLE))
    assert copy(tmp_path / "a.wav", tmp_path / "b.flac") == ["this flac output cannot carry bext, IENG"]
    copy(tmp_path / "b.flac", tmp_path / "c.wav")
    assert soundfile.SoundFile(tmp_path / "c.wav").title == "Hé"


def test_the_channel_mask_is_kept(tmp_path):
    write_audio(tmp_path / "a.wav", [NOISE], AudioForm(8000, 3, channel_mask=0x103))
    copy(tmp_path / "a.wav", tmp_path / "b.wav")
    assert "0x103" in soundfile.info(tmp_path / "b.wav").extra_info
    assert copy(tmp_path / "a.wav", tmp_path / "b.flac") == []
    assert AudioFile(tmp_path / "b.flac").form.channel_mask == 0x103
    assert "channel mask" in copy(tmp_path / "a.wav", tmp_path / "b.aiff")[0]


@pytest.mark.parametrize("size", [0, 0xFFFFFFFF, 0x7FFFF000, 2000, 90_001, 200_000])
def test_a_false_length_loses_no_audio(opened, size):
    audio, warnings = opened(wav_bytes(size=size))
    assert np.array_equal(audio.read()[:, 0] * 32768, SAMPLES)
    # In a pipe a placeholder is usual, and needs no word.
    assert len(warnings) == (audio.path.is_file() or 0 < size < 1e6)


@pytest.mark.parametrize("tail", [b"TAG" + b"x" * 125, b"ID3\3\0" + b"\xff" * 900, bytes(4000), b"\n"])
def test_bytes_after_the_end_are_not_audio(opened, tail):
    audio, warnings = opened(wav_bytes() + tail)
    assert len(audio.read()) == len(SAMPLES) and not warnings and not audio.form.chunks


def test_empty_audio_before_a_chunk_is_empty(opened):
    audio, warnings = opened(wav_bytes(after=CUE, data=SAMPLES[:0]))
    assert audio.read().shape == (0, 1) and not warnings


def test_files_joined_with_cat_are_not_passed_over_in_silence(opened):
    audio, warnings = opened(wav_bytes() * 2)
    assert len(audio.read()) == len(SAMPLES) and "second recording" in warnings[0]


@pytest.mark.parametrize("subtype", ["PCM_S8", "PCM_U8", "PCM_24", "FLOAT", "DOUBLE"])
@pytest.mark.parametrize("length", [1, 5, 1001])
def test_aiff_of_any_length_has_the_same_samples(tmp_path, subtype, length):
    block = np.round(NOISE[:length, :1] * 128) / 128
    write_audio(tmp_path / "a.aiff", [block], AudioForm(11025, 1, subtype))
    audio = AudioFile(tmp_path / "a.aiff", warn=pytest.fail)
    assert np.array_equal(audio.read(), block) and audio.rate == 11025


def test_text_that_is_not_utf_8_stays_in_wav_and_is_named_elsewhere(tmp_path):
    info = chunk(b"LIST", b"INFO" + chunk(b"IART", "Björk\0".encode("cp1252")))
    (tmp_path / "a.wav").write_bytes(wav_bytes(info))
    assert copy(tmp_path / "a.wav", tmp_path / "b.wav") == [] and info in (tmp_path / "b.wav").read_bytes()
    assert "artist, which is not UTF-8" in copy(tmp_path / "a.wav", tmp_path / "b.flac")[0]


def test_integers_are_rounded_and_clipping_is_counted(tmp_path):
    block, warnings = np.array([[0.6], [-0.4], [-0.6], [40000], [-40000]]) / 32768, []
    with audio_writer(tmp_path / "a.wav", AudioForm(8000, 1), warn=warnings.append) as write:
        write(block)
    assert soundfile.read(tmp_path / "a.wav", dtype="int16")[0].tolist() == [1, 0, -1, 32767, -32768]
    assert warnings[0].startswith("2 samples were clipped")
    write_audio(tmp_path / "b.wav", [block], AudioForm(8000, 1, "DOUBLE"))
    assert np.array_equal(AudioFile(tmp_path / "b.wav").read(), block)


def test_float_files_carry_no_time_of_day(tmp_path):
    for suffix in ("wav", "aiff"):
        write_audio(tmp_path / f"a.{suffix}", [NOISE[:9]], AudioForm(8000, 3, "FLOAT"))
        written = (tmp_path / f"a.{suffix}").read_bytes()
        assert b"PEAK" not in written and int(time.time()).to_bytes(4)[:3] not in written
        assert len(AudioFile(tmp_path / f"a.{suffix}").read()) == 9


@pytest.mark.parametrize("suffix", ["wav", "flac", "ogg", "aiff"])
def test_empty_audio_is_written(tmp_path, suffix):
    write_audio(tmp_path / f"a.{suffix}", [], AudioForm(8000, 2))
    assert AudioFile(tmp_path / f"a.{suffix}").read().shape == (0, 2)


@pytest.mark.parametrize("frames", [None, len(NOISE)])
def test_output_too_long_for_riff_becomes_rf64(tmp_path, monkeypatch, frames):
    monkeypatch.setattr(wav, "MOST_RIFF_BYTES", 100_000)
    write_audio(tmp_path / "a.wav", [NOISE], AudioForm(8000, 3, "DOUBLE", frames))
    assert soundfile.info(tmp_path / "a.wav").format == "RF64"
    assert np.array_equal(soundfile.read(tmp_path / "a.wav")[0], NOISE)


def test_a_header_past_4_gib_is_read_by_libsndfile_and_by_us(tmp_path):
    header = wav.pack_header(AudioForm(8000, 2, frames=2**31))
    (tmp_path / "a.wav").write_bytes(header)
    os.truncate(tmp_path / "a.wav", len(header) + 2**33)  # sparse, so it takes no room
    assert soundfile.info(tmp_path / "a.wav").frames == AudioFile(tmp_path / "a.wav").frames == 2**31


@pytest.mark.parametrize("value", [np.nan, np.inf, 1e30])
def test_impossible_samples_are_refused_with_their_time(tmp_path, value):
    soundfile.write(tmp_path / "a.wav", np.r_[np.zeros(80000), value], 8000, "FLOAT")
    with pytest.raises(SparsekitError, match=r"a\.wav: it has a NaN.* at 10\.000 s"):
        AudioFile(tmp_path / "a.wav").read()


def test_raw_samples(tmp_path):
    (tmp_path / "a").write_bytes(SAMPLES.astype(">i2").tobytes())
    audio = AudioFile(tmp_path / "a", raw=raw_form("8000:2:s16be"))
    assert np.array_equal(audio.read() * 32768, SAMPLES.reshape(-1, 2))


def test_a_packed_form_keeps_format_tags_and_chunks():
    form = AudioForm(44100, 2, "PCM_24", 7, channel_mask=3, chunks=[Chunk(b"bext", b"odd")])
    assert unpack_form(pack_form(form), 7) == form
    flac = replace(form, container="FLAC", chunks=[], tags={"title": "Hé"})
    assert unpack_form(pack_form(flac), 7).tags == flac.tags


def test_parts_add_up_exactly_and_only_one_that_would_clip_is_float(tmp_path):
    total = SAMPLES[:, None] / 32768
    parts = [0.3 * total, -0.9 * total, 1.6 * total]
    warnings = []
    write_parts(tmp_path / "parts", "abc", [parts], AudioForm(8000, 1), None, warnings.append)
    assert warnings == ["written as float, so as not to clip: c"]
    files = [AudioFile(path) for path in sorted((tmp_path / "parts").iterdir())]
    assert [file.form.subtype for file in files] == ["PCM_16", "PCM_16", "FLOAT"]
    assert np.array_equal(sum(file.read() for file in files), total)


def test_a_failure_leaves_the_old_output_and_no_draft(tmp_path):
    def failing(block):
        yield block
        raise KeyboardInterrupt

    (tmp_path / "a.flac").write_text("old")
    with pytest.raises(KeyboardInterrupt):
        write_audio(tmp_path / "a.flac", failing(NOISE), AudioForm(8000, 3))
    with pytest.raises(KeyboardInterrupt):
        write_parts(tmp_path / "parts", "a", failing([NOISE]), AudioForm(8000, 3), None, print)
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"a.flac": "old"}
