"""The decorator that every numba kernel uses, and the place where compiled code is kept."""

import logging
import os
import pickle
import re
import shutil
import sys
import tempfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numba
from numba.core import event
from numba.core.caching import FunctionCache

# All of fast math but the promise that no value is NaN or infinite.
_VECTORISABLE = {"reassoc", "contract", "nsz", "arcp"}
_IMPORT = re.compile(r"^from ([\w.]+) import (\([^)]*\)|.*)", re.MULTILINE)


def kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile on first use and keep the result on disk. Kernels are serial: see `threads.ordered_map`."""
    folder = _cache_folder(function.__module__)
    # numba reads this setting as it wraps the function.
    usual, numba.config.CACHE_DIR = numba.config.CACHE_DIR, str(folder)  # type: ignore[attr-defined]
    try:
        options = {"nogil": True, "fastmath": _VECTORISABLE, "error_model": "numpy"}
        compiled = numba.njit(**options)(function)  # type: ignore[call-overload]
        if folder:
            compiled._cache = _Cache(function)
        return compiled
    finally:
        numba.config.CACHE_DIR = usual  # type: ignore[attr-defined]


class _Cache(FunctionCache):
    """numba's own, but a file that was cut short, as by a power cut, is compiled again."""

    def load_overload(self, signature: Any, context: Any) -> Any:
        try:
            return super().load_overload(signature, context)
        except EOFError, pickle.UnpicklingError:
            self.flush()
            return None


def _sources(module: str, found: dict[str, str]) -> dict[str, str]:
    """The text of a module, and of all in its package that it imports, however indirectly."""
    if module not in found and (file := getattr(sys.modules.get(module), "__file__", None)):
        found[module] = Path(file).read_text("utf-8")
        for home, names in _IMPORT.findall(found[module]):
            if home.partition(".")[0] == module.partition(".")[0]:
                for imported in (home, *(f"{home}.{name}" for name in re.findall(r"\w+", names))):
                    _sources(imported, found)
    return found


def _cache_roots(source: Path) -> Iterator[Path]:
    if chosen := os.environ.get("NUMBA_CACHE_DIR"):
        yield Path(chosen)
    yield source.parent / "__pycache__"
    home = Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"))  # noqa: PTH111
    if home.is_absolute() and home.parent.is_dir():
        yield home / "sparsekit"
    # Cached code gets run, so in a shared folder it must be where no other user can write.
    with suppress(OSError, AttributeError):
        private = Path(tempfile.gettempdir(), f"sparsekit-kernels-{os.getuid()}")
        private.mkdir(0o700, exist_ok=True)
        if (status := private.lstat()).st_uid == os.getuid() and not status.st_mode & 0o077:
            yield private


@cache
def _cache_folder(module: str) -> Path | None:
    """A folder named after all the source that a kernel may call, since numba watches only its own file."""
    if not (sources := _sources(module, {})):
        return None
    source = Path(str(sys.modules[module].__file__))
    family = f"{source.stem}-{zlib.crc32(bytes(source)):08x}"
    name = f"{family}-{zlib.crc32(''.join(sources.values()).encode()):08x}"
    for root in _cache_roots(source):
        with suppress(OSError):
            if not (root / name).exists():
                for stale in list(root.glob(f"{family}-*")):
                    if stale.name != name:
                        shutil.rmtree(stale, ignore_errors=True)
                (root / name).mkdir(parents=True, exist_ok=True)
            tempfile.TemporaryFile(dir=root / name).close()
            return root / name
    return None


class _Notice(event.Listener):
    """Explains, once, the pause of a first run."""

    given = False

    def on_start(self, compiling: event.Event) -> None:
        if not self.given and str(compiling.data["dispatcher"].py_func.__module__).startswith("sparsekit."):
            self.given = True
            logging.getLogger("sparsekit").warning(
                "compiling kernels, which takes some seconds the first time"
            )

    def on_end(self, compiling: event.Event) -> None:
        pass


event.register("numba:compile", _Notice())
