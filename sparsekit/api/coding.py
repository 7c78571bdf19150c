"""`encode` and `decode` on arrays."""

from collections.abc import Callable
from dataclasses import replace
from numbers import Integral
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from sparsekit.api.arrays import as_recording
from sparsekit.errors import SparsekitError
from sparsekit.io import codes
from sparsekit.io.form import AudioForm
from sparsekit.models.code import Code
from sparsekit.models.dictionary import Dictionary
from sparsekit.solvers.table import Stop, check_stop
from sparsekit.tasks import decode as decoding
from sparsekit.tasks.encode import DEFAULT_SNR, encode_to_bitrate, encode_to_snr
from sparsekit.tasks.selection import Range, Selection, select
from sparsekit.transforms.blocks import Recording


class Encoding(NamedTuple):
    """The choices of `encode`, which the command shares."""

    snr: float | None = None
    bitrate: float | None = None
    effort: str | None = None
    dictionary: Dictionary | None = None
    solver: str | None = None
    sparsity: int | None = None
    penalty: float | None = None

    def check(self) -> None:
        """Refuse choices that contradict each other, or that would be ignored."""
        given = [name for name, value in self._asdict().items() if value is not None]
        for name in given:
            if name in ("solver", "sparsity", "penalty") and self.dictionary is None:
                raise SparsekitError(f"{name} is for coding over a dictionary: give one too")
            if name in ("bitrate", "effort") and self.dictionary is not None:
                raise SparsekitError(f"{name} is for the built-in MDCTs: leave it or the dictionary out")
        for first, second in (("snr", "bitrate"), ("snr", "penalty")):
            if first in given and second in given:
                raise SparsekitError(f"{first} and {second} each say when to stop: give one")
        if self._stop != Stop():
            check_stop(self._solver, self._stop)

    @property
    def _stop(self) -> Stop:
        return Stop(sparsity=self.sparsity, penalty=self.penalty)

    @property
    def _solver(self) -> str:
        return self.solver or ("omp" if self.penalty is None else "lasso")

    def encode(
        self,
        recording: Recording,
        threads: int | None,
        form: AudioForm | None = None,
        report: Callable[[float], None] = lambda _: None,
    ) -> Code:
        self.check()
        effort = self.effort or "normal"
        if self.bitrate is not None:
            return encode_to_bitrate(
                recording, self.bitrate, effort, threads, report, codes.header_bytes(form)
            )
        snr = DEFAULT_SNR if self.snr is None else self.snr
        if self.dictionary is None:
            return encode_to_snr(recording, snr, effort, threads, report)
        from sparsekit.tasks.encode_frames import encode_frames  # numba takes half a second to load

        atoms, goal = self.dictionary.require_atoms(), snr if self._stop == Stop() else self.snr
        return encode_frames(recording, atoms, self._solver, self._stop, goal, threads)


def encode(
    audio: ArrayLike,
    rate: int,
    *,
    snr: float | None = None,
    bitrate: float | None = None,
    effort: str | None = None,
    dictionary: Dictionary | ArrayLike | str | Path | None = None,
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
    if isinstance(dictionary, str | Path):
        from sparsekit.io.dictionaries import load_dictionary

        dictionary = load_dictionary(dictionary)
    elif not (dictionary is None or isinstance(dictionary, Dictionary)):
        dictionary = Dictionary(np.asarray(dictionary))
    encoding = Encoding(snr, bitrate, effort, dictionary, solver, sparsity, penalty)
    return _in_memory(encoding.encode(as_recording(audio, rate), threads))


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
    for bounds in (time, frequency, size):
        if bounds is not None and not (np.shape(bounds) == (2,) and bounds[0] < bounds[1]):
            raise SparsekitError(f"a range is a low number and then a higher one, not {bounds}")
    if strongest is not None and not (isinstance(strongest, Integral) and strongest >= 0):
        raise SparsekitError(f"strongest must be a whole number, 0 or more, not {strongest!r}")
    blocks = decoding.decode(select(code, Selection(time, frequency, size, strongest, bool(invert))), threads)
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
