"""`encode` and `decode` on arrays."""

import warnings
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from sparsekit.api.arrays import as_recording
from sparsekit.errors import SparsekitError
from sparsekit.io.stored import codes
from sparsekit.io.stored.dictionaries import AnyDictionary, as_dictionary
from sparsekit.models.code import Code
from sparsekit.tasks.codec import decode as decoding
from sparsekit.tasks.codec.encoding import Encoding
from sparsekit.tasks.codec.selection import Range, Selection, select


def encode(
    audio: ArrayLike,
    rate: int,
    *,
    snr: float | None = None,
    bitrate: float | None = None,
    effort: str | None = None,
    dictionary: AnyDictionary | None = None,
    solver: str | None = None,
    sparsity: int | None = None,
    penalty: float | None = None,
    threads: int | None = None,
) -> Code:
    """Write (samples,) or (samples, channels) audio as few atoms, to 30 dB unless told when to stop.

    With no `dictionary` the atoms are MDCTs of several sizes, `effort` is "fast", "normal" or "best", and
    `bitrate` is in kbit/s. A `dictionary` is one, a file, a built-in name or a matrix with an atom in each
    row. It takes a `solver`, a `sparsity` for each frame, or a `penalty`.

    >>> code = encode(audio, 44100, snr=25)
    >>> decode(code, frequency=(0, 1000))
    """
    chosen = None if dictionary is None else as_dictionary(dictionary)
    encoding = Encoding(snr, bitrate, effort, chosen, solver, sparsity, penalty)
    header_bytes = partial(codes.header_bytes, None)
    return _in_memory(encoding.encode(as_recording(audio, rate), threads, warnings.warn, header_bytes))


def decode(
    code: Code,
    *,
    time: Range | None = None,
    frequency: Range | None = None,
    size: Range | None = None,
    strongest: int | None = None,
    invert: bool = False,
    threads: int | None = None,
) -> np.ndarray:
    """The audio of a code, as (samples,) for one channel and (samples, channels) for more.

    Only atoms inside each (low, high) range are used: `time` is in seconds, `frequency` in Hz and `size` in
    milliseconds. `strongest` keeps that many of those, and `invert` takes all the other atoms.
    """
    if not isinstance(code, Code):
        raise SparsekitError(f"decode takes what encode or load_code gives, not a {type(code).__name__}")
    selection = Selection(time, frequency, size, strongest, bool(invert))
    blocks = decoding.decode(select(code, selection, warnings.warn), threads)
    audio = np.concatenate([np.zeros((0, code.channels), code.dtype), *blocks])
    return audio[:, 0] if code.channels == 1 else audio


def save_code(path: str | Path, code: Code) -> None:
    """Write a file that `sparsekit decode` reads."""
    codes.save_code(path, code)


def load_code(path: str | Path) -> Code:
    return _in_memory(codes.load_code(path)[0])


def _in_memory(code: Code) -> Code:
    """A code that pickles, and that threads can share."""
    return replace(code, pieces=list(code.pieces))
