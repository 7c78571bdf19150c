"""AIFF's chunks, which libsndfile drops, and its writing, which libsndfile gets wrong at some lengths."""

import os
import shutil
import struct
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import IO

import numpy as np

from sparsekit.errors import SparsekitError
from sparsekit.io.audio import wav
from sparsekit.io.audio.form import SAMPLE_BITS, AudioForm, Chunk
from sparsekit.io.audio.samples import pack

_NOT_COPIED = {b"COMM", b"FVER", b"SSND", b"PEAK", b"FLLR"}  # the format, the samples, and padding
_TEXT_CHUNKS = {"title": b"NAME", "artist": b"AUTH", "comment": b"ANNO", "copyright": b"(c) "}
_LONGEST_TEXT = 2000  # libsndfile refuses a file with a much longer one. The ID3 chunk has it whole.
_COMPRESSIONS = {"FLOAT": b"fl32", "DOUBLE": b"fl64", "PCM_U8": b"raw "}
_AIFC_VERSION = 0xA2805140
_HEADER_BYTES = 12


def with_metadata(form: AudioForm, file: IO[bytes]) -> AudioForm:
    file.seek(_HEADER_BYTES)
    chunks, size = wav.read_chunks(file, True, b"SSND")
    if size:
        file.seek(size, os.SEEK_CUR)
        chunks += wav.read_chunks(file, True, b"SSND")[0]
    bodies = dict(chunks)
    texts = {tag: bodies.get(name, b"").rstrip(b"\0") for tag, name in _TEXT_CHUNKS.items()}
    tags = {tag: text.decode(errors="replace") for tag, text in texts.items() if text}
    return replace(
        form, tags=tags, chunks=[each for each in chunks if each.name not in {*_NOT_COPIED, b"FORM"}]
    )


@contextmanager
def encoder(file: IO[bytes], form: AudioForm, lost: list[str]) -> Iterator[Callable[[np.ndarray], None]]:
    """Yields a function that takes quantised samples. They wait on disk, since their count comes first."""
    stored_form = replace(form, big_endian=True)
    with tempfile.TemporaryFile() as samples:

        def write(stored: np.ndarray) -> None:
            samples.write(pack(stored, stored_form))
            if samples.tell() >= 2**32 - wav.MOST_METADATA_BYTES:
                raise SparsekitError("AIFF cannot hold 4 GiB: write WAV")

        yield write
        size = samples.tell()
        head = _head(form, size // form.frame_bytes) + b"SSND" + (8 + size).to_bytes(4) + bytes(8)
        trailer = bytes(size % 2) + wav.pack_chunks([*_new_texts(form), *form.chunks], True)
        file.write(b"FORM" + (len(head) + size + len(trailer)).to_bytes(4) + head)
        samples.seek(0)
        shutil.copyfileobj(samples, file)
        file.write(trailer)


def _head(form: AudioForm, frames: int) -> bytes:
    # The rate is an 80-bit float: an exponent, and 64 bits that begin with a one.
    bits = form.rate.bit_length()
    common = struct.pack(
        ">HIHHQ", form.channels, frames, SAMPLE_BITS[form.subtype], 16382 + bits, form.rate << 64 - bits
    )
    if form.subtype not in _COMPRESSIONS:
        return b"AIFF" + wav.pack_chunks([Chunk(b"COMM", common)], True)
    common += _COMPRESSIONS[form.subtype] + bytes(2)
    return b"AIFC" + wav.pack_chunks(
        [Chunk(b"FVER", _AIFC_VERSION.to_bytes(4)), Chunk(b"COMM", common)], True
    )


def _new_texts(form: AudioForm) -> list[Chunk]:
    texts = {name: form.tags.get(tag, "").encode() for tag, name in _TEXT_CHUNKS.items()}
    return [
        Chunk(name, text)
        for name, text in texts.items()
        if 0 < len(text) <= _LONGEST_TEXT and name not in dict(form.chunks)
    ]
