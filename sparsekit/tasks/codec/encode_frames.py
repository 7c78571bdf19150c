"""Encode a recording frame by frame over a dictionary, with any solver."""

import math
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from sparsekit.errors import SparsekitError, Warn
from sparsekit.models.code import Code, Piece
from sparsekit.models.layouts import FramedAtoms
from sparsekit.models.rows import unit_rows
from sparsekit.models.shelf import Shelf
from sparsekit.solvers.coder import Coder
from sparsekit.solvers.table import Stop, find_solver
from sparsekit.tasks.codec.decode import Fidelity, decibels
from sparsekit.tasks.codec.encode import ERROR_POWER, error_allowed
from sparsekit.tasks.codec.windows import Windows
from sparsekit.threads import ordered_map
from sparsekit.transforms.blocks import ArrayRecording, Recording, energy, stretches
from sparsekit.transforms.sampling import evenly_spaced

# Beyond this SNR a float32 solver cannot tell its running error from rounding.
_SINGLE_PRECISION_DB = 45
# The error may end this far below its goal, as a logarithm: 0.1 dB.
_TOLERANCE = 0.023
_MOST_TRIALS = 8
# A threshold this far below the first guess, as a logarithm, takes every atom that could help.
_DEEPEST = -9.0
_EXCERPT_SAMPLES, _EXCERPT_PARTS = 1 << 20, 128


class _Trial(NamedTuple):
    level: float  # the logarithm of the threshold, over the first guess at it
    excess: float  # the logarithm of the error, over its goal
    code: Code


def encode_frames(
    recording: Recording,
    atoms: np.ndarray,
    solver: str,
    stop: Stop,
    snr: float | None,
    threads: int | None,
    warn: Warn,
) -> Code:
    """Stop each frame by `stop`. With `snr`, one threshold for all frames is sought that gives that SNR."""
    layout = FramedAtoms.suiting(unit_rows(atoms, "atoms")[0].astype(np.float32), recording.channels)
    single = snr is None or snr <= _SINGLE_PRECISION_DB
    coder = Coder(layout.atoms.astype(np.float32 if single else float), solver, threads=threads)

    def code_with(source: Recording, rule: Stop) -> Code:
        def code_window(window: np.ndarray) -> Piece:
            frames = layout.frames(window)
            codes = coder.code(
                frames.reshape(-1, layout.size).astype(coder.atoms.dtype), rule, 1, warn
            ).tocoo()
            channels, rows = np.divmod(codes.row.astype(np.int64), frames.shape[1])
            positions, values = (
                channels * layout.slots + rows * len(atoms) + codes.col,
                codes.data.astype("f4"),
            )
            return Piece(positions[values != 0], values[values != 0])

        windows = Windows(source, layout)
        pieces = Shelf(ordered_map(code_window, windows, threads))
        return Code(source.rate, source.channels, windows.length, layout, pieces, dtype=windows.dtype)

    if snr is None:
        return code_with(recording, stop)
    share = error_allowed(snr)
    total, length, excerpt = _survey(recording)
    noise = math.sqrt(share * total / max(1, length * recording.channels))
    rule_at = _rules(solver, stop, noise, layout)
    if not total:
        return code_with(recording, rule_at(0))

    def search(source: Recording, samples: int, level: float) -> _Trial:
        def trial(level: float) -> _Trial:
            code = code_with(source, rule_at(level))
            error = Fidelity(source, code, threads).measure().error
            return _Trial(level, math.log(max(error / (share * total * samples / length), 1e-9)), code)

        return _search(trial, level)

    level = search(excerpt, len(excerpt.samples), 0).level if len(excerpt.samples) < length else 0
    best = search(recording, length, level)
    if best.excess > 0:
        reached = math.floor(10 * decibels(1, share * math.exp(best.excess))) / 10
        if stop.sparsity is None:
            raise SparsekitError(
                f"{solver} reaches only {reached:g} dB with this dictionary, not {snr:g}: "
                "ask for less, or use more atoms"
            )
        warn(f"--sparsity held the SNR to {reached:g} dB")
    return best.code


def _survey(recording: Recording) -> tuple[float, int, ArrayRecording]:
    """The energy, the length, and evenly spaced parts, on which most of the search can be done."""
    total, length = 0.0, 0
    size = max(1, _EXCERPT_SAMPLES // _EXCERPT_PARTS // recording.channels)

    def parts() -> Iterator[np.ndarray]:
        nonlocal total, length
        for samples, _, _ in stretches(recording.blocks(), size, 0):
            total, length = total + energy(samples), length + len(samples)
            yield samples.copy()

    kept = [np.zeros((0, recording.channels), np.float32), *evenly_spaced(parts(), _EXCERPT_PARTS)]
    return total, length, ArrayRecording(np.concatenate(kept), recording.rate)


def _rules(solver: str, stop: Stop, noise: float, layout: FramedAtoms) -> Callable[[float], Stop]:
    """For each level, the solver's best way to spend atoms. `noise` is the error allowed to one sample."""
    stops = find_solver(solver).stops
    if "min_gain" in stops:
        return lambda level: stop._replace(min_gain=(3 * noise * math.exp(level)) ** 2)
    if "penalty" in stops:
        return lambda level: stop._replace(penalty=noise * math.exp(level))
    if "max_error" in stops:
        return lambda level: stop._replace(max_error=noise * math.sqrt(layout.size) * math.exp(level))
    most = min(*layout.atoms.shape, stop.sparsity or layout.size)
    return lambda level: Stop(sparsity=min(most, math.ceil(layout.size / 8 * math.exp(-level / 2))))


def _search(trial: Callable[[float], _Trial], level: float) -> _Trial:
    """The highest level whose error is within its goal, by the secant method. Failing that, the deepest."""
    met: _Trial | None = None
    missed: _Trial | None = None
    count = 0
    while True:
        last, count = trial(level), count + 1
        met, missed = (last, missed) if last.excess <= 0 else (met, last)
        if (met and (met.excess > -_TOLERANCE or count >= _MOST_TRIALS)) or level <= _DEEPEST:
            return met or last
        if met and missed:
            part = (-_TOLERANCE / 2 - met.excess) / (missed.excess - met.excess)
            level = met.level + min(max(part, 0.1), 0.9) * (missed.level - met.level)
        else:
            step = (last.excess + _TOLERANCE / 2) / ERROR_POWER * count
            level = max(_DEEPEST, level - min(max(step, -1), count))


def activations(code: Code) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """For each piece, its frames' centres in seconds and their codes, as (frames, channels * atoms)."""
    layout = code.layout
    if not isinstance(layout, FramedAtoms):
        raise SparsekitError("only a code over a dictionary has frames: encode with one")
    count = layout.span // layout.hop
    for index, (positions, values, _) in enumerate(code.pieces):
        dense = np.zeros((code.channels, count, len(layout.atoms)), np.float32)
        dense.ravel()[positions] = values
        starts = index * layout.span + np.arange(count) * layout.hop - layout.reach
        real = starts < code.length
        yield (starts[real] + layout.size / 2) / code.rate, np.hstack(list(dense[:, real]))
