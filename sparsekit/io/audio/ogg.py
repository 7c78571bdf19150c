"""Ogg's pages, which show what libsndfile passes over in silence, and its order of channels."""

import os
from collections.abc import Callable
from typing import IO

from sparsekit.errors import SparsekitError

_PAGE_HEADER_BYTES = 27
_FIRST, _LAST = 2, 4
# For each channel in WAV's order, its place in Vorbis and Opus, which have the centre second.
CHANNEL_PLACES = {
    3: [0, 2, 1],
    5: [0, 2, 1, 3, 4],
    6: [0, 2, 1, 5, 3, 4],
    7: [0, 2, 1, 6, 5, 3, 4],
    8: [0, 2, 1, 7, 5, 6, 3, 4],
}


def check_pages(file: IO[bytes], advice: str, warn: Callable[[str], None]) -> None:
    flags, size = _FIRST, os.fstat(file.fileno()).st_size
    while len(head := file.read(_PAGE_HEADER_BYTES)) == _PAGE_HEADER_BYTES and head.startswith(b"OggS"):
        if head[5] & _FIRST and not flags & _FIRST:
            raise SparsekitError(f"it is a chain of Ogg streams, and libsndfile reads only one: {advice}")
        flags = head[5] if file.seek(sum(file.read(head[-1])), os.SEEK_CUR) <= size else 0
    if not flags & _LAST:
        warn("it is cut short: read the audio that is left")
