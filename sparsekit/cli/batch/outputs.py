"""Name each input's outputs, and refuse a plan that would lose anything."""

import os
import stat
import sys
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import click

from sparsekit.cli.batch.entry import Entry
from sparsekit.cli.batch.inputs import as_path
from sparsekit.errors import SparsekitError
from sparsekit.io.audio.form import CONTAINERS, LOSSY_CODECS, VIDEO_CONTAINERS, suffix_of
from sparsekit.io.places import STANDARD_STREAM, is_stream

# What an output is. Any other kind is the suffix that its files get in a folder, such as "npz" or "png".
AUDIO, FOLDER = "audio", "folder"
_TEXT_KINDS = ("txt", "csv", "rttm", "ctm")


class Destination(NamedTuple):
    """The value of -o, or of a side output's option."""

    name: str
    kind: str

    @property
    def path(self) -> Path:
        return STANDARD_STREAM if self.name == "/dev/stdout" else as_path(self.name)

    def place(self, relative: Path, several: bool, format: str | None) -> Path:
        """Where the result for the input at `relative` goes."""
        path = self.path
        if not (several or self.kind == FOLDER or self.name.endswith(("/", os.sep)) or path.is_dir()):
            self._check_file(format)
            return path
        if is_stream(path) or path.is_file():
            raise click.UsageError(f"{self.name} is not a folder, and these results need one")
        suffix = suffix_of(relative)
        if self.kind == FOLDER:
            return path / relative.parent / (relative.stem if relative.stem.strip(".") else relative.name)
        if self.kind != AUDIO:
            return path / relative.with_suffix(f".{self.kind}")
        stays = suffix in VIDEO_CONTAINERS or (suffix in CONTAINERS and suffix not in LOSSY_CODECS)
        if stays and format in (None, suffix):
            return path / relative
        return path / relative.with_suffix(f".{format or 'wav'}")

    def _check_file(self, format: str | None) -> None:
        suffix = suffix_of(self.path)
        if self.path == STANDARD_STREAM and self.kind not in _TEXT_KINDS and sys.stdout.isatty():
            raise click.UsageError("binary output would garble the terminal: pipe it on, or name a file")
        if self.kind == "png":
            from sparsekit.plots.figures import figure_format

            try:
                figure_format(self.path)
            except SparsekitError as error:
                raise click.UsageError(str(error)) from None
        elif self.kind != AUDIO:
            if self.kind == "npz" and suffix in ("npy", "mat", "csv", "tsv"):
                raise click.UsageError(f"{self.name} would hold several arrays, as NPZ: end its name in .npz")
            if suffix in CONTAINERS:
                raise click.UsageError(f"{self.name} would not hold audio: end its name in .{self.kind}")
        elif suffix and suffix not in CONTAINERS and not format and not is_stream(self.path):
            raise click.UsageError(f".{suffix} cannot be written: use .wav, .flac, .m4a, .mp3, .ogg or .opus")
        elif format and suffix in CONTAINERS and CONTAINERS[suffix] != CONTAINERS[format]:
            raise click.UsageError(f"--format {format} contradicts the name {self.name}")


def _identity(path: Path, standard: int) -> tuple[int, int] | None:
    """What is the same for a file under all its names. `-` may have been redirected to one."""
    with suppress(OSError, ValueError):
        status = os.fstat(standard) if path == STANDARD_STREAM else path.stat()
        if stat.S_ISREG(status.st_mode):
            return status.st_dev, status.st_ino
    return None


def _key(path: Path) -> str:
    real = os.path.realpath(path)
    return real if sys.platform == "linux" else real.casefold()


def refuse_losses(entries: Sequence[Entry], inputs: Iterable[Path]) -> None:
    """Raise if an output is one of `inputs`, or holds one, or if two outputs would share a name."""
    protected = {identity: path for path in inputs if (identity := _identity(path, 0))}
    claimed: dict[str, Entry] = {}
    for entry in entries:
        for output in entry.outputs.values():
            for path in output.iterdir() if os.path.isdir(output) else [output]:
                if (identity := _identity(path, 1)) in protected:
                    raise click.UsageError(
                        f"{output} would replace the input {protected[identity]}: write elsewhere"
                    )
            if (key := _key(output)) in claimed and key != os.devnull:
                rivals = "two outputs" if claimed[key] is entry else f"{claimed[key].name} and {entry.name}"
                raise click.UsageError(
                    f"{rivals} would both be written to {output}: rename one, or run them apart"
                )
            claimed[key] = entry
    for key, entry in claimed.items():
        for parent in map(str, Path(key).parents):
            if parent in claimed:
                raise click.UsageError(
                    f"{entry.name} would be written inside the output {parent}: run them apart"
                )


def existing(entry: Entry) -> tuple[str, ...]:
    """The names of the entry's outputs that are already there."""
    return tuple(
        name for name, path in entry.outputs.items() if os.path.lexists(path) and not is_stream(path)
    )


def is_in_the_way(path: Path, kind: str) -> bool:
    """Even --force does not put a file in a folder's place, or a folder in a file's."""
    return path.is_dir() != (kind == FOLDER)
