"""The one audio writer: blocks to a file or a pipe, in the form of the audio that they came from."""

import io
import os
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import replace
from functools import partial
from typing import IO, NamedTuple

import numpy as np

from sparsekit.errors import SparsekitError, Warn
from sparsekit.io.audio import aiff, libsndfile, tags, wav
from sparsekit.io.audio.broadcast import with_history
from sparsekit.io.audio.form import CONTAINERS, LOSSY_CODECS, SUBTYPES, AudioForm, output_suffix
from sparsekit.io.audio.samples import pack, quantise
from sparsekit.io.outputs import Target, as_output, new_file

type Write = Callable[[np.ndarray], None]

# One long write crashes the Vorbis encoder, and short ones stay in the processor's cache.
_BLOCK_SAMPLES = 1 << 16
_ENCODED_BY_FFMPEG = {CONTAINERS[suffix] for suffix in LOSSY_CODECS}
_DEPTHS = {"ALAC_24": "PCM_24", "ALAC_32": "PCM_32"}


class Storage(NamedTuple):
    """What the user asked of an output. `format` stands in for its suffix, and `bitrate` is in kbit/s."""

    format: str | None = None
    subtype: str | None = None
    bitrate: float | None = None
    history: str = ""  # what was done to the sound, for a Broadcast WAV file


def output_subtype(source: str, suffix: str, asked: str | None = None) -> str:
    """The sample format asked for, or else the nearest to the source's that the container allows."""
    container = CONTAINERS[suffix]
    if suffix in LOSSY_CODECS:
        from sparsekit.io.media.codecs import holds

        choices = [asked, asked.replace("PCM", "ALAC")] if asked else [source]
        held = [each for each in choices if holds(container, each)] + [LOSSY_CODECS[suffix]] * (not asked)
    else:
        wanted = asked or _DEPTHS.get(source) or (source if source in SUBTYPES else "PCM_16")
        choices = [wanted, "PCM_S8", "PCM_U8"] if wanted.endswith("8") else [wanted]
        choices += [] if asked else ["PCM_32", "PCM_24"]
        held = [each for each in choices if libsndfile.can_hold(container, each)]
    if not held:
        raise SparsekitError(f"{suffix} files cannot hold {asked} samples: leave out --subtype, or write WAV")
    return held[0]


def stored_form(form: AudioForm, suffix: str, storage: Storage, warn: Warn) -> AudioForm:
    """The codec, the rate and the bitrate that audio gets in a file with this suffix."""
    subtype = output_subtype(form.subtype, suffix, storage.subtype)
    if suffix not in LOSSY_CODECS:
        return replace(form, subtype=subtype)
    from sparsekit.io.media.codecs import suited
    from sparsekit.io.media.encoder import is_surround

    if storage.bitrate and not storage.subtype and subtype.startswith(("ALAC", "PCM", "FLOAT")):
        subtype = LOSSY_CODECS[suffix]
    if subtype == "VORBIS" and form.channels == 6 and not is_surround(form):
        warn("Vorbis would keep only the bass of one of these six channels, so they are written as Opus")
        subtype = "OPUS"
    target = suited(replace(form, subtype=subtype), storage.bitrate)
    if target.rate != form.rate:
        warn(f"{suffix} cannot hold {form.rate} Hz, so the output is resampled to {target.rate} Hz")
    return target


def resampler(form: AudioForm, rate: int) -> Callable[[np.ndarray | None], np.ndarray]:
    """A function that takes blocks to `rate`, and then None for what is left."""
    nothing = np.empty((0, form.channels), np.float32)
    if rate == form.rate:
        return lambda block: nothing if block is None else block
    import soxr

    stream = soxr.ResampleStream(form.rate, rate, form.channels)
    return lambda block: stream.resample_chunk(nothing if block is None else block, last=block is None)


@contextmanager
def audio_writer(
    output: Target, form: AudioForm, storage: Storage | None = None, warn: Warn = warnings.warn
) -> Iterator[Write]:
    """Yields a function that takes (samples, channels) blocks."""
    storage = storage or Storage()
    suffix = output_suffix(as_output(output).path, storage.format)
    target, lost = tags.carried(form, CONTAINERS[suffix])
    target = stored_form(target, suffix, storage, warn)
    if _loses_speakers(target):
        lost.append("the channel mask")
    resample, clipped = resampler(form, target.rate), 0
    # FFmpeg takes floats, whatever it stores.
    numbers = "FLOAT" if target.container in _ENCODED_BY_FFMPEG else target.subtype
    with new_file(output) as file, _encoder(target.container, storage.history)(file, target, lost) as encode:

        def write(block: np.ndarray) -> None:
            nonlocal clipped
            step = max(1, _BLOCK_SAMPLES // form.channels)
            for start in range(0, len(block), step):
                part = block[start : start + step]
                if not np.isfinite(part).all():
                    raise SparsekitError("the result has NaN or infinite samples, and was not written")
                stored, count = quantise(part, numbers)
                if numbers != target.subtype and target.subtype.startswith(("ALAC", "PCM")):
                    count = int(np.count_nonzero(np.abs(stored) > 1))
                clipped += count
                encode(resample(stored))

        yield write
        if len(rest := resample(None)):
            encode(rest)
    if clipped:
        warn(f"{clipped} samples were clipped: --subtype FLOAT keeps them")
    if lost:
        warn(f"this {suffix} output cannot carry {', '.join(dict.fromkeys(lost))}")


def _encoder(
    container: str, history: str
) -> Callable[[IO[bytes], AudioForm, list[str]], AbstractContextManager[Write]]:
    if container in _ENCODED_BY_FFMPEG:
        from sparsekit.io.media.encoder import encoder

        return encoder
    if container == "WAV":
        return partial(_wav_encoder, history)
    return {"RAW": _raw_encoder, "AIFF": aiff.encoder}.get(container, libsndfile.encoder)


def _loses_speakers(form: AudioForm) -> bool:
    if form.container == "WAV" or not tags.states_speakers(form):
        return False
    if form.container in _ENCODED_BY_FFMPEG:
        from sparsekit.io.media.encoder import is_surround

        return not is_surround(form)
    return form.ambisonic or form.container != "FLAC"


def write_audio(path: Target, blocks: Iterable[np.ndarray], form: AudioForm) -> None:
    with audio_writer(path, form) as write:
        for block in blocks:
            write(block)


@contextmanager
def _raw_encoder(file: IO[bytes], form: AudioForm, lost: list[str]) -> Iterator[Write]:
    def write(stored: np.ndarray) -> None:
        file.write(pack(stored, form))
        file.flush()

    yield write


def _can_rewind(file: IO[bytes]) -> bool:
    """False for a pipe, and after the shell's >>, where every write goes to the end."""
    if not file.seekable() or isinstance(file, io.BytesIO) or os.name != "posix":
        return file.seekable()
    import fcntl

    return not fcntl.fcntl(file, fcntl.F_GETFL) & os.O_APPEND


@contextmanager
def _wav_encoder(history: str, file: IO[bytes], form: AudioForm, lost: list[str]) -> Iterator[Write]:
    rewinds, leading = _can_rewind(file), with_history(form, history)
    may_grow = rewinds and (form.frames is None or form.frames * form.frame_bytes > wav.MOST_RIFF_BYTES // 2)
    start = file.tell() if rewinds else 0
    header = wav.pack_header(replace(form, chunks=leading), room_to_grow=may_grow)
    file.write(header)
    with _raw_encoder(file, form, lost) as write:
        yield write
    # A pipe's chunks may follow its audio, and so have come only now.
    late = form.chunks[len(leading) :]
    if not rewinds:
        file.write(bytes((form.frames or 0) * form.frame_bytes % 2))
        lost += [name.decode() for name, _ in late]
        return
    data_bytes = max(0, file.tell() - start - len(header))  # /dev/null stays at 0
    trailer = wav.pack_chunks(late, form.big_endian)
    file.write(bytes(data_bytes % 2) + trailer)
    end = file.tell()
    file.seek(start)
    final = replace(form, frames=data_bytes // form.frame_bytes, chunks=leading)
    file.write(wav.pack_header(final, trailer_bytes=len(trailer), room_to_grow=may_grow))
    file.seek(end)


def pack_form(form: AudioForm, warn: Warn = lambda message: None) -> np.ndarray:
    """A recording's sample format, tags and chunks as bytes, for a code to keep: a WAV file with no audio."""
    kept, lost = tags.carried(form, "WAV")
    if lost:
        warn(f"a code cannot carry {', '.join(dict.fromkeys(lost))}")
    kept = replace(kept, subtype=output_subtype(form.subtype, "wav"), frames=0)
    return np.frombuffer(wav.pack_header(kept), np.uint8)


def unpack_form(packed: np.ndarray, frames: int) -> AudioForm:
    stream = io.BytesIO(packed.tobytes())
    if not (header := wav.read_header(stream, stream.read(wav.SIGNATURE_BYTES))):
        raise SparsekitError("its record of the audio's format is damaged: make the file again")
    return replace(header.form, frames=frames, tags=tags.tags_in(header.form))
