"""FLAC's metadata blocks, of which libsndfile keeps only ten tags."""

import io
import shutil
from collections.abc import Iterator
from typing import IO

from sparsekit.io.audio.form import SAMPLE_BITS, AudioForm, Chunk

COMMENTS = b"comments"
_KEPT = {2: b"application data", 4: COMMENTS, 5: b"the cue sheet", 6: b"pictures"}
_STREAM_INFO, _LAST = 0, 0x80
_MOST_BLOCKS = 1000


def _blocks(file: IO[bytes]) -> Iterator[tuple[int, bytes]]:
    for _ in range(_MOST_BLOCKS if file.read(4) == b"fLaC" else 0):
        if len(head := file.read(4)) < 4:
            return
        yield head[0] & ~_LAST, file.read(int.from_bytes(head[1:]))
        if head[0] & _LAST:
            return


def read_chunks(file: IO[bytes]) -> list[Chunk]:
    return [Chunk(_KEPT[kind], body) for kind, body in _blocks(file) if kind in _KEPT]


def comment_names(body: bytes) -> Iterator[str]:
    stream = io.BytesIO(body)
    stream.seek(4 + int.from_bytes(stream.read(4), "little") + 4)  # past the vendor and the count
    while size := stream.read(4):
        yield stream.read(int.from_bytes(size, "little")).partition(b"=")[0].decode(errors="replace").lower()


def _empty_stream_info(form: AudioForm) -> bytes:
    """libsndfile writes nothing at all when there are no samples."""
    format = form.rate << 44 | (form.channels - 1) << 41 | (SAMPLE_BITS[form.subtype] - 1) << 36
    return (4096).to_bytes(2) * 2 + bytes(6) + format.to_bytes(8) + bytes(16)


def copy_with_chunks(draft: IO[bytes], file: IO[bytes], form: AudioForm) -> None:
    kinds = {name: kind for kind, name in _KEPT.items()}
    kept = [(kinds[name], body) for name, body in form.chunks]
    written = [block for block in _blocks(draft) if block[0] not in dict(kept)]
    blocks = (written or [(_STREAM_INFO, _empty_stream_info(form))]) + kept
    file.write(b"fLaC")
    for number, (kind, body) in enumerate(blocks, 1):
        file.write(bytes([kind | _LAST * (number == len(blocks))]) + len(body).to_bytes(3) + body)
    shutil.copyfileobj(draft, file)
