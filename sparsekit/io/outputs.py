"""Where bytes go. An output has its name only once it is whole, and replaces nothing unless it is told to."""

import itertools
import os
import shutil
import sys
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, Literal, NamedTuple

from sparsekit.errors import SparsekitError
from sparsekit.io.places import STANDARD_STREAM, is_stream

type IfExists = Literal["refuse", "replace", "keep"]


class Output(NamedTuple):
    """A name to write, and what to do if something else has it by the time that the writing is done."""

    path: Path
    if_exists: IfExists = "replace"


type Target = Output | Path | str


def as_output(target: Target) -> Output:
    """A bare name replaces, as Python's own `open` does."""
    return target if isinstance(target, Output) else Output(Path(target))


def exists_error(path: Path) -> SparsekitError:
    return SparsekitError(f"{path} exists: give --force or --skip-existing")


@contextmanager
def new_file(target: Target) -> Iterator[IO[bytes]]:
    """Write a file, a pipe or `-`. A file takes its name only if the block succeeds."""
    output = as_output(target)
    with _blaming(output.path):
        if output.path == STANDARD_STREAM:
            yield sys.stdout.buffer
            sys.stdout.buffer.flush()
        elif is_stream(output.path):
            with output.path.open("wb") as stream:
                yield stream
        else:
            final = output.path.resolve()
            with _draft_beside(final) as draft:
                with draft.open("xb") as file:
                    yield file
                    file.flush()
                    os.fsync(file.fileno())
                if output.if_exists == "replace":
                    _replace(draft, final)
                elif not _took_free_name(draft, final) and output.if_exists == "refuse":
                    raise exists_error(output.path)


@contextmanager
def new_folder(target: Target) -> Iterator[Path]:
    """Fill a folder with files. To replace an older folder is to replace those files, and nothing else."""
    output = as_output(target)
    final = output.path.resolve()
    with _blaming(output.path), _draft_beside(final) as draft:
        draft.mkdir()
        yield draft
        try:
            draft.rename(final)  # which fails if anything would be lost
        except OSError:
            if not os.path.lexists(final):
                raise
            if output.if_exists == "refuse":
                raise exists_error(output.path) from None
            for file in sorted(draft.iterdir()) if output.if_exists == "replace" else ():
                _replace(file, final / file.name)


def _replace(draft: Path, final: Path) -> None:
    if final.is_file():
        shutil.copymode(final, draft)
    draft.replace(final)


def _took_free_name(draft: Path, final: Path) -> bool:
    """Test and take the name in one step, so that nothing can appear in between."""
    try:
        try:
            final.hardlink_to(draft)
        except FileExistsError:
            raise
        except OSError:  # FAT, as on a recorder's card, has no links
            final.touch(exist_ok=False)
            draft.replace(final)
    except FileExistsError:
        return False
    return True


@contextmanager
def _draft_beside(final: Path) -> Iterator[Path]:
    """A free name in a hidden folder that goes afterwards.

    The folders are numbered, so that rival runs get one each, and the next run clears up after a killed one.
    """
    final.parent.mkdir(parents=True, exist_ok=True)
    stem = f".{final.name[:40]}.{zlib.crc32(os.fsencode(final.name)):08x}"
    for number in itertools.count():
        folder = final.with_name(f"{stem}.{number}.part")
        with ExitStack() as held:
            if _claimed(folder, held):
                held.callback(shutil.rmtree, folder, ignore_errors=True)
                yield folder / f"{os.urandom(4).hex()}.part"
                return


def _claimed(folder: Path, held: ExitStack) -> bool:
    """Whether the folder is ours while `held` lasts: newly made, or locked by no living process."""
    try:
        folder.mkdir()
        is_new = True
    except FileExistsError:
        is_new = False
    if sys.platform == "win32":
        return is_new
    import fcntl

    try:
        descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
        held.callback(os.close, descriptor)
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        status = os.fstat(descriptor)
        # Its last owner may have removed it between our opening it and our lock.
        return os.path.samestat(status, folder.lstat()) and (is_new or status.st_uid == os.getuid())
    except BlockingIOError, FileNotFoundError:
        return False
    except OSError:  # a file system without locks
        return is_new


@contextmanager
def _blaming(path: Path) -> Iterator[None]:
    """Give the output's name to errors that have none, such as a full disk, or that have its draft's."""
    try:
        yield
    except OSError as error:
        if error.errno and (error.filename is None or ".part" in str(error.filename)):
            error.filename = str(path)
        raise
