"""Find a second file that was joined to the end of a first, as by cat."""

import mmap
from pathlib import Path


def has_sequel(path: Path, end: int) -> bool:
    """Whether the file's own signature comes again after byte `end`."""
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        # MP4 begins with a size, and has its signature next. A tag may stand before or after any audio.
        signature = data[4:8] if data[:1] == b"\0" else data[:4]
        return not signature.startswith((b"ID3", b"\xff")) and data.find(signature, max(end, 8)) >= 0
