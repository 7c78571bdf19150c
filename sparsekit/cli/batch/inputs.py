"""From the names on the command line to the files to work on."""

import os
from collections.abc import Collection, Iterable
from pathlib import Path
from typing import NamedTuple

import click

from sparsekit.io.audio.form import suffix_of
from sparsekit.io.places import STANDARD_STREAM, open_input


class Found(NamedTuple):
    """An input, and the place of its results under an output folder."""

    path: Path
    relative: Path


def as_path(name: str) -> Path:
    """pathlib would take ./- for the standard stream."""
    return Path(name).absolute() if name != "-" and Path(name) == STANDARD_STREAM else Path(name)


def read_list(path: Path) -> list[str]:
    """Names one to a line, or separated by NUL if there is any."""
    with open_input(path) as stream:
        text = stream.read().removeprefix(b"\xef\xbb\xbf")
    if text.startswith((b"\xff\xfe", b"\xfe\xff")):
        raise click.UsageError(f"{path} is in UTF-16: save the list as UTF-8")
    return [os.fsdecode(name) for name in (text.split(b"\0") if b"\0" in text else text.splitlines()) if name]


class Search:
    """Gathers `found`, and in `passed_over` what folders hold that is hidden or has another suffix."""

    def __init__(self, suffixes: Collection[str], output_folders: Iterable[Path]) -> None:
        self._suffixes = suffixes
        self._avoided = {os.path.realpath(folder) for folder in output_folders}
        self.found: list[Found] = []
        self.passed_over: list[Path] = []
        self.met_folder = False

    def add_named(self, names: Collection[str]) -> None:
        """One folder is the root of the layout. Several keep their names, as with cp -r."""
        for path in map(as_path, names):
            if path == STANDARD_STREAM:
                self.found.append(Found(path, Path("stdin")))
            else:
                is_root = len(names) == 1 and os.path.isdir(path)
                self._add(path, Path("" if is_root else os.path.basename(os.path.abspath(path))))

    def add_listed(self, names: Iterable[str]) -> None:
        """Listed files keep their whole paths, as with rsync, so that no place depends on the other names."""
        for name in names:
            path = as_path(os.path.join(".", name))
            self._add(path, Path(*(part for part in path.parts if part not in (path.anchor, ".."))))

    def _add(self, path: Path, relative: Path) -> None:
        if os.path.isdir(path):
            self.met_folder = True
            self._walk(path, relative, {os.path.realpath(path)})
        else:
            self.found.append(Found(path, relative))

    def _walk(self, folder: Path, relative: Path, above: set[str]) -> None:
        try:
            paths = sorted(folder.iterdir())
        except OSError:  # it then fails by name, as a file would
            self.found.append(Found(folder, relative / folder.name))
            return
        for path in paths:
            if path.name.startswith("."):
                self.passed_over.append(path)
            elif os.path.isdir(path):
                if (real := os.path.realpath(path)) not in above | self._avoided:
                    self._walk(path, relative / path.name, above | {real})
            elif suffix_of(path) in self._suffixes:
                self.found.append(Found(path, relative / path.name))
            else:
                self.passed_over.append(path)
