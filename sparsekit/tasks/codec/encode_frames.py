"""Encode a recording frame by frame over a dictionary, with any solver."""

import math
from collections.abc import Callable

import numpy as np

from sparsekit.errors import SparsekitError, Warn
from sparsekit.models.code import Code, Piece
from sparsekit.models.layouts import FramedAtoms
from sparsekit.models.rows import unit_rows
from sparsekit.models.shelf import Shelf
from sparsekit.solvers.coder import Coder
from sparsekit.solvers.table import Stop, find_solver
from sparsekit.tasks.codec.decode import Fidelity, decibels
from sparsekit.tasks.codec.encode import error_allowed
from sparsekit.tasks.codec.search import Trial, search, survey
from sparsekit.tasks.codec.windows import Windows
from sparsekit.threads import ordered_map
from sparsekit.transforms.blocks import Recording

# Beyond this SNR a float32 solver cannot tell its running error from rounding.
_SINGLE_PRECISION_DB = 45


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
    total, length, excerpt = survey(recording)
    noise = math.sqrt(share * total / max(1, length * recording.channels))
    rule_at = _rules(solver, stop, noise, layout)
    if not total:
        return code_with(recording, rule_at(0))

    def search_on(source: Recording, samples: int, level: float) -> Trial:
        def trial(level: float) -> Trial:
            code = code_with(source, rule_at(level))
            error = Fidelity(source, code, threads).measure().error
            return Trial(level, math.log(max(error / (share * total * samples / length), 1e-9)), code)

        return search(trial, level)

    level = search_on(excerpt, len(excerpt.samples), 0).level if len(excerpt.samples) < length else 0
    best = search_on(recording, length, level)
    if best.excess > 0:
        reached = math.floor(10 * decibels(1, share * math.exp(best.excess))) / 10
        if stop.sparsity is None:
            raise SparsekitError(
                f"{solver} reaches only {reached:g} dB with this dictionary, not {snr:g}: "
                "ask for less, or use more atoms"
            )
        warn(f"--sparsity held the SNR to {reached:g} dB")
    return best.code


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
