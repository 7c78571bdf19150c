"""What the commands print: messages on standard error, and JSON on standard output."""

import errno
import json
import math
import os
import sys
from typing import Any

import click

from sparsekit.errors import SparsekitError
from sparsekit.text import printable

_REMEDIES = {
    errno.ENOENT: "check the name",
    errno.EACCES: "check its permissions",
    errno.EROFS: "write somewhere else",
    errno.ENOSPC: "make room there and in TMPDIR, and run again with --skip-existing",
    errno.EDQUOT: "make room, and run again with --skip-existing",
    errno.EFBIG: "write to a file system that allows larger files",
}


def say(text: str) -> None:
    # Not click.echo, which would go round the progress bar's hold on sys.stderr.
    print(printable(text), file=sys.stderr, flush=True)


def explain(error: Exception) -> str:
    """An exception as one line."""
    if os.environ.get("SPARSEKIT_DEBUG"):
        import traceback

        traceback.print_exception(error)
    if isinstance(error, SparsekitError):
        return str(error)
    if isinstance(error, OSError) and error.errno:
        name = error.filename and os.fsdecode(error.filename)
        return ": ".join(filter(None, [name, os.strerror(error.errno).lower(), _REMEDIES.get(error.errno)]))
    if isinstance(error, MemoryError):
        return "out of memory: try fewer --jobs"
    return f"internal error, {error!r}: please report it, with what SPARSEKIT_DEBUG=1 prints"


def _plain(value: Any) -> Any:
    """Python's own types. JSON has no infinity or NaN, so those become null."""
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def print_json(record: dict[str, Any]) -> None:
    click.echo(json.dumps(_plain(record), default=str))
