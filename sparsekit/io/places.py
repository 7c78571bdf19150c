"""Where bytes come from and go to: files, pipes and `-`. An output has its name only once it is whole."""

import os
import shutil
import sys
import tempfile
import zlib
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


def spool(stream: IO[bytes], already_read: bytes = b"") -> IO[bytes]:
    """The rest of a stream as a named file, which goes when it is closed or dropped."""
    copy = tempfile.NamedTemporaryFile(prefix="sparsekit-")  # noqa: SIM115
    copy.write(already_read)
    shutil.copyfileobj(stream, copy)
    copy.seek(0)
    return copy


def open_seekable(path: Path) -> IO[bytes]:
    """A file, or a copy of what a pipe holds."""
    if not is_stream(path):
        return path.open("rb")
    with open_input(path) as stream:
        return spool(stream)


def _draft_name(path: Path) -> Path:
    """Hidden, and the same on every run, so that the next run clears up after a killed one."""
    return path.with_name(f".{path.name[:40]}.{zlib.crc32(os.fsencode(path.name)):08x}.part")


@contextmanager
def _blaming(path: Path) -> Iterator[None]:
    """Give the output's name to errors that have none, such as a full disk, or that have its draft's."""
    try:
        yield
    except OSError as error:
        if error.errno and (error.filename is None or str(error.filename).endswith(".part")):
            error.filename = str(path)
        raise


@contextmanager
def new_file(path: Path) -> Iterator[IO[bytes]]:
    """Write a file, a pipe or `-`. A file takes its name, from any older one, only if the block succeeds."""
    with _blaming(path):
        if path == STANDARD_STREAM:
            yield sys.stdout.buffer
            sys.stdout.buffer.flush()
        elif is_stream(path):
            with path.open("wb") as stream:
                yield stream
        else:
            with _drafted(path.resolve()) as file:
                yield file


@contextmanager
def _drafted(path: Path) -> Iterator[IO[bytes]]:
    draft = _draft_name(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    draft.unlink(missing_ok=True)
    with draft.open("xb") as file:

        def is_ours() -> bool:
            return draft.exists() and os.path.samestat(draft.stat(), os.fstat(file.fileno()))

        try:
            yield file
            file.flush()
            os.fsync(file.fileno())
            if not is_ours():
                raise SparsekitError(f"{path}: another run is writing it: give each run its own output")
            if path.exists():
                shutil.copymode(path, draft)
            draft.replace(path)
        finally:
            if is_ours():
                draft.unlink()


@contextmanager
def new_folder(path: Path) -> Iterator[Path]:
    """Fill a folder that takes its name, from any older one, only if the block succeeds."""
    final = path.resolve()
    draft = _draft_name(final)
    with _blaming(path):
        shutil.rmtree(draft, ignore_errors=True)
        draft.mkdir(parents=True)
        try:
            # A name of its own, so that a rival run makes this one fail and doesn't mix files with it.
            filling = draft / f"{os.urandom(4).hex()}.part"
            filling.mkdir()
            yield filling
            if final.exists() and filling.exists():
                final.rename(draft / "replaced")
            filling.rename(final)
        finally:
            shutil.rmtree(draft, ignore_errors=True)
