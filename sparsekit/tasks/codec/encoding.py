"""The choices of `encode`, and the encoder that they lead to."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

from sparsekit.errors import SparsekitError, Warn
from sparsekit.models.code import Code
from sparsekit.models.dictionary import Dictionary
from sparsekit.solvers.table import Stop, check_stop
from sparsekit.tasks.codec.encode import DEFAULT_SNR, encode_to_bitrate, encode_to_snr
from sparsekit.transforms.blocks import Recording
from sparsekit.transforms.opening import Centred


class Encoding(NamedTuple):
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
            if (
                name in ("solver", "sparsity", "penalty")
                and self.dictionary
                and self.dictionary.shift_invariant
            ):
                raise SparsekitError(f"{name} is for frames: shift-invariant atoms are coded to an SNR")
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
        warn: Warn,
        header_bytes: Callable[[int], int],
        report: Callable[[float], None] = lambda _: None,
    ) -> Code:
        """A bitrate must cover `header_bytes`: what a file with so many offsets holds beside its atoms."""
        self.check()
        centred = Centred(recording)
        centred.blocks()  # which finds the offsets
        offsets = tuple(centred.offsets.tolist()) if centred.offsets.any() else ()
        header = header_bytes(len(offsets)) if self.bitrate else 0
        return replace(self._encode(centred, threads, warn, header, report), offsets=offsets)

    def _encode(
        self,
        recording: Recording,
        threads: int | None,
        warn: Warn,
        header_bytes: int,
        report: Callable[[float], None],
    ) -> Code:
        effort = self.effort or "normal"
        if self.bitrate is not None:
            return encode_to_bitrate(recording, self.bitrate, effort, threads, report, header_bytes)
        if self.dictionary is None:
            return encode_to_snr(recording, self.snr, effort, threads, report)
        snr = DEFAULT_SNR if self.snr is None else self.snr
        if self.dictionary.rate not in (None, recording.rate):
            warn(f"the dictionary is for {self.dictionary.rate} Hz, and suits {recording.rate} Hz less well")
        atoms = self.dictionary.require_atoms()
        # These load numba, which takes half a second.
        if self.dictionary.shift_invariant:
            from sparsekit.tasks.codec.encode_shifts import encode_shifts

            return encode_shifts(recording, atoms, snr, threads)
        from sparsekit.tasks.codec.encode_frames import encode_frames

        goal = snr if self._stop == Stop() else self.snr
        return encode_frames(recording, atoms, self._solver, self._stop, goal, threads, warn)
