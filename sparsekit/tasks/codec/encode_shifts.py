"""Encode a whole recording over shift-invariant atoms, with one threshold for all of it.

A pursuit is costly, so it aims a little past the SNR, and the weakest atoms are then dropped.
"""

import math
from collections.abc import Iterable
from dataclasses import replace
from itertools import repeat

import numpy as np

from sparsekit.errors import SparsekitError
from sparsekit.models.code import Code, Piece
from sparsekit.models.layouts import ShiftedAtoms
from sparsekit.models.rows import unit_rows
from sparsekit.models.shelf import Shelf
from sparsekit.solvers.shift_pursuit import NOTHING, Placed, ShiftPursuit
from sparsekit.tasks.codec.decode import Fidelity, decibels
from sparsekit.tasks.codec.encode import ERROR_POWER, error_allowed
from sparsekit.tasks.codec.search import Trial, search, survey
from sparsekit.tasks.codec.windows import Windows
from sparsekit.threads import ordered_map
from sparsekit.transforms.blocks import Recording
from sparsekit.transforms.stft import Stft

# The first pursuit uses this many times the threshold that would do for a plain Fourier transform.
_FIRST_GUESS = 1.1
# As logarithms of the error: how far past its goal a pursuit aims, and how far it may end.
_AIM, _FARTHEST = 0.04, 0.3
_LEAST_PROGRESS = 0.15  # of the fall in error that a lower threshold should have brought
_MOST_PURSUITS = 12


def encode_shifts(recording: Recording, atoms: np.ndarray, snr: float, threads: int | None) -> Code:
    layout = ShiftedAtoms.suiting(unit_rows(atoms, "atoms")[0].astype(np.float32), recording.channels)
    share, (total, _, excerpt) = error_allowed(snr), survey(recording)
    pursuit = ShiftPursuit(layout.atoms)

    def pursued(threshold: float, begun: Iterable[Piece | None]) -> Code:
        windows = Windows(recording, layout)
        jobs = zip(windows, begun, strict=False)
        pieces = Shelf(ordered_map(lambda job: _piece(pursuit, layout, threshold, *job), jobs, threads))
        return Code(recording.rate, recording.channels, windows.length, layout, pieces, dtype=windows.dtype)

    def excess_of(code: Code) -> float:
        return math.log(max(Fidelity(recording, code, threads).measure().error / (share * total), 1e-9))

    threshold = _first_threshold(excerpt.samples, layout.size, share) or math.sqrt(share * total) or 1.0
    code = pursued(threshold, repeat(None))
    if not total:
        return code
    excess = excess_of(code)
    for turn in range(_MOST_PURSUITS):
        # A signal that the atoms fit exactly stays far past its goal at any threshold.
        if excess <= 0 and (excess > -_FARTHEST or turn > 1):
            break
        fall = np.clip(excess + _AIM * (turn + 1), -1.5, 3)
        threshold *= math.exp(-fall / ERROR_POWER)
        before, code = excess, pursued(threshold, code.pieces)
        excess = excess_of(code)
        if turn > 2 and excess > max(0.3, before - _LEAST_PROGRESS * fall):
            break
    if excess > 0:
        reached = math.floor(10 * decibels(1, share * math.exp(excess))) / 10
        raise SparsekitError(f"these atoms reach only {reached:g} dB, not {snr:g}: ask for less, or use more")

    def pruned(level: float) -> Trial:
        if level <= 0:
            return Trial(0, excess, code)
        least = 0.95 * threshold * math.exp(level)
        kept = (
            Piece(at[np.abs(values) > least], values[np.abs(values) > least]) for at, values, _ in code.pieces
        )
        lighter = replace(code, pieces=Shelf(kept))
        return Trial(level, excess_of(lighter), lighter)

    return search(pruned, 0).code


def _first_threshold(samples: np.ndarray, size: int, share: float) -> float:
    if not (peak := float(np.abs(samples).max(initial=0))):
        return 0
    hop = -(-size // 2)
    powers = np.sort(np.abs(Stft(2 * hop, hop).forward(samples.T / peak)).ravel() ** 2)
    sums = np.cumsum(powers, dtype=float)
    # A cell's power is a quarter of that of the atom that explains it.
    return _FIRST_GUESS * 2 * peak * math.sqrt(powers[np.searchsorted(sums, share * sums[-1])])


def _piece(
    pursuit: ShiftPursuit, layout: ShiftedAtoms, threshold: float, window: np.ndarray, begun: Piece | None
) -> Piece:
    count, positions, values = len(layout.atoms), [], []
    for channel, signal in enumerate(layout.own_part(window)):
        first, placed = channel * layout.slots, NOTHING
        if begun:
            own = begun.positions // layout.slots == channel
            starts, atoms = np.divmod(begun.positions[own] - first, count)
            placed = Placed(starts, atoms, begun.values[own])
        placed = pursuit.code(signal, threshold, placed)[0]
        positions.append(first + placed.starts * count + placed.atoms)
        values.append(placed.values)
    return Piece(np.concatenate(positions), np.concatenate(values))
