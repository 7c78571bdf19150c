"""Where bytes come from: files, pipes and `-`."""

import shutil
import sys
import tempfile
import weakref
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path
from typing import IO

from sparsekit.errors import SparsekitError

STANDARD_STREAM = Path("-")


def is_stream(path: Path) -> bool:
    """Whether this is `-`, a pipe or a device, whose bytes pass only once."""
    return path == STANDARD_STREAM or (path.exists() and not path.is_file() and not path.is_dir())


def open_input(path: Path) -> AbstractContextManager[IO[bytes]]:
    if path != STANDARD_STREAM:
        return path.open("rb")
    if sys.stdin is None or sys.stdin.isatty():
        raise SparsekitError("-: nothing is piped to standard input: pipe a file in, or name it")
    return nullcontext(sys.stdin.buffer)


class Spooled:
    """The rest of a stream, as a file at `path` that lasts as long as this object."""

    def __init__(self, stream: IO[bytes], already_read: bytes = b"") -> None:
        folder = tempfile.mkdtemp(prefix="sparsekit-")
        weakref.finalize(self, shutil.rmtree, folder, ignore_errors=True)
        self.path = Path(folder, "stream")
        with self.path.open("wb") as copy:
            copy.write(already_read)
            shutil.copyfileobj(stream, copy)


@contextmanager
def seekable(path: Path) -> Iterator[Path]:
    """A file, or a copy of what a pipe holds."""
    if not is_stream(path):
        yield path
        return
    with open_input(path) as stream:
        copy = Spooled(stream)
    yield copy.path


def open_seekable(path: Path) -> IO[bytes]:
    """As `seekable`, open for reading. A copy has no name."""
    if not is_stream(path):
        return path.open("rb")
    copy = tempfile.TemporaryFile()  # noqa: SIM115 (the caller closes it)
    with open_input(path) as stream:
        shutil.copyfileobj(stream, copy)
    copy.seek(0)
    return copy
