"""The one audio writer: blocks to a file or a pipe, in the form of the audio that they came from."""

import io
import os
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import IO

import numpy as np

from sparsekit.errors import SparsekitError
from sparsekit.io.audio import libsndfile, tags, wav
from sparsekit.io.audio.form import CONTAINERS, LOSSY_CODECS, SUBTYPES, AudioForm, output_suffix
from sparsekit.io.audio.samples import pack, quantise
from sparsekit.io.outputs import Target, as_output, new_file

Write = Callable[[np.ndarray], None]

# One long write crashes the Vorbis encoder, and short ones stay in the processor's cache.
_BLOCK_SAMPLES = 1 << 16
_CODEC_RATES = {
    "OPUS": (8000, 12000, 16000, 24000, 48000),
    "MPEG_LAYER_III": (8000, 11025, 12000, 16000, 22050, 24000, 32000, 44100, 48000),
}
_DEEP_CODECS = {"ALAC_20": "PCM_24", "ALAC_24": "PCM_24", "ALAC_32": "PCM_32"}


def output_subtype(source: str, suffix: str, asked: str | None = None) -> str:
    """The sample format asked for, or else the nearest to the source's that the container allows."""
    if suffix in LOSSY_CODECS and not asked:
        return LOSSY_CODECS[suffix]
    wanted = asked or _DEEP_CODECS.get(source) or (source if source in SUBTYPES else "PCM_16")
    choices = [wanted, "PCM_S8", "PCM_U8"] if wanted.endswith("8") else [wanted]
    if not asked:
        choices += ["PCM_32", "PCM_24"]
    for choice in choices:
        if libsndfile.can_hold(CONTAINERS[suffix], choice):
            return choice
    raise SparsekitError(f"{suffix} files cannot hold {wanted} samples: leave out --subtype, or write WAV")


@contextmanager
def audio_writer(
    output: Target,
    form: AudioForm,
    *,
    format: str | None = None,
    subtype: str | None = None,
    warn: Callable[[str], None] = warnings.warn,
) -> Iterator[Write]:
    """Yields a function that takes (samples, channels) blocks. `format` stands in for the path's suffix."""
    suffix = output_suffix(as_output(output).path, format)
    container = CONTAINERS[suffix]
    target = replace(
        form,
        container=container,
        subtype=output_subtype(form.subtype, suffix, subtype),
        big_endian=form.big_endian and form.container == container,
        chunks=tags.chunks_for(form, container),
    )
    lost: list[str] = []
    resampler = None
    if (rates := _CODEC_RATES.get(target.subtype)) and form.rate not in rates:
        import soxr

        target = replace(target, rate=min((rate for rate in rates if rate > form.rate), default=max(rates)))
        resampler = soxr.ResampleStream(form.rate, target.rate, form.channels)
        warn(f"{suffix} cannot hold {form.rate} Hz, so the output is resampled to {target.rate} Hz")
    clipped = 0
    encoder = {"WAV": _wav_encoder, "RAW": _raw_encoder}.get(container, libsndfile.encoder)
    with new_file(output) as file, encoder(file, target, lost) as encode:

        def write(block: np.ndarray) -> None:
            nonlocal clipped
            step = max(1, _BLOCK_SAMPLES // form.channels)
            for start in range(0, len(block), step):
                piece = block[start : start + step]
                if not np.isfinite(piece).all():
                    raise SparsekitError("the result has NaN or infinite samples, and was not written")
                stored, count = quantise(piece, target.subtype)
                clipped += count
                encode(resampler.resample_chunk(stored) if resampler else stored)

        yield write
        if resampler:
            encode(resampler.resample_chunk(np.empty((0, form.channels), np.float32), last=True))
    if clipped:
        warn(f"{clipped} samples were clipped: --subtype FLOAT keeps them")
    if lost := [*tags.left_behind(form, container), *lost]:
        warn(f"this {suffix} output cannot carry {', '.join(dict.fromkeys(lost))}")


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
def _wav_encoder(file: IO[bytes], form: AudioForm, lost: list[str]) -> Iterator[Write]:
    rewinds, leading = _can_rewind(file), list(form.chunks)
    may_grow = rewinds and (form.frames is None or form.frames * form.frame_bytes > wav.MOST_RIFF_BYTES // 2)
    start = file.tell() if rewinds else 0
    header = wav.pack_header(form, room_to_grow=may_grow)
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


def pack_form(form: AudioForm) -> np.ndarray:
    """A recording's sample format, tags and chunks as bytes, for a code to keep: a WAV file with no audio."""
    kept = replace(
        form, subtype=output_subtype(form.subtype, "wav"), frames=0, chunks=tags.chunks_for(form, "WAV")
    )
    return np.frombuffer(wav.pack_header(kept), np.uint8)


def unpack_form(packed: np.ndarray, frames: int) -> AudioForm:
    stream = io.BytesIO(packed.tobytes())
    if not (header := wav.read_header(stream, stream.read(wav.SIGNATURE_BYTES))):
        raise SparsekitError("its record of the audio's format is damaged: make the file again")
    return replace(header.form, frames=frames, tags=tags.tags_in(header.form))
