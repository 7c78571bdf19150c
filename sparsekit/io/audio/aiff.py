"""AIFF's markers, loops and ID3 tags, which libsndfile drops."""

import os
import shutil
from typing import IO

from sparsekit.io.audio import wav
from sparsekit.io.audio.form import AudioForm, Chunk

# The format and the samples, padding, and the tags that libsndfile carries itself.
_NOT_COPIED = {b"COMM", b"FVER", b"SSND", b"PEAK", b"FLLR", b"NAME", b"AUTH", b"ANNO", b"(c) "}
_OWN_SOFTWARE_TAG = b"m3ga"
_HEADER_BYTES = 12


def read_chunks(file: IO[bytes]) -> list[Chunk]:
    file.seek(_HEADER_BYTES)
    chunks, size = wav.read_chunks(file, True, b"SSND")
    if size:
        file.seek(size, os.SEEK_CUR)
        chunks += wav.read_chunks(file, True, b"SSND")[0]
    return [each for each in chunks if each.name not in _NOT_COPIED and each.body[:4] != _OWN_SOFTWARE_TAG]


def copy_with_chunks(draft: IO[bytes], file: IO[bytes], form: AudioForm) -> None:
    size = draft.seek(0, os.SEEK_END)
    trailer = bytes(size % 2) + wav.pack_chunks(form.chunks, True)
    file.write(b"FORM" + (size - 8 + len(trailer)).to_bytes(4))
    draft.seek(8)
    shutil.copyfileobj(draft, file)
    file.write(trailer)
