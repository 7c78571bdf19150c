"""The report on shift-invariant atoms. Their dictionary is every atom at every start, and so has no end."""

import time

import numpy as np

from sparsekit.errors import SparsekitError
from sparsekit.measures.coherence import Questions, Report, UnitAtoms
from sparsekit.measures.gram import NEAR_DUPLICATE, NEIGHBOURS
from sparsekit.measures.recovery import guarantees
from sparsekit.measures.spark import Spark, lower_from_coherence
from sparsekit.transforms.blocks import energy
from sparsekit.transforms.shifts import shifted_products

_FALL = 0.7  # of the threshold, between the codes that the errors are read from
_MOST_FALLS, _MOST_OFFERS = 30, 1 << 23


class ShiftSurvey:
    """Products of unit atoms over all shifts. An atom at another start counts as another atom."""

    def __init__(self, atoms: np.ndarray) -> None:
        self.peaks, self.counts = np.zeros((len(atoms),) * 2), np.zeros(200)
        self.nearest, total = np.zeros((len(atoms), NEIGHBOURS)), 0.0
        for index, atom in enumerate(atoms):
            sizes = np.minimum(np.abs(shifted_products(atom[None], atoms)[0]), 1)
            sizes[index, len(atom) - 1] = 0
            self.peaks[index], total = sizes.max(axis=1), total + sizes.mean()
            self.counts += np.bincount((sizes.ravel() * 199.999).astype(int), minlength=200) / 2
            largest = np.partition(np.pad(sizes.ravel(), NEIGHBOURS), -NEIGHBOURS)[-NEIGHBOURS:]
            self.nearest[index] = np.sort(largest)[::-1]
        self.mean = total / len(atoms)


def shift_report(unit: UnitAtoms, survey: ShiftSurvey, asked: Questions, audio: np.ndarray | None) -> Report:
    """As `coherence.report`, with None for the figures that need a finite matrix."""
    if asked.support is not None or asked.trials:
        raise SparsekitError("supports and trials are for the atoms of frames, and these are shift-invariant")
    (count, size), peaks = unit.rows.shape, survey.peaks
    cumulative, between = survey.nearest.cumsum(axis=1).max(axis=0), np.triu(peaks, 1)
    close = np.argwhere(between >= NEAR_DUPLICATE).tolist()
    duplicates = [pair for pair in close if between[tuple(pair)] > 1 - 1e-12]
    # Two atoms, each convolved with the other, make the same signal from `size` shifts of each.
    upper = 1 if unit.zeros else 2 if duplicates else 2 * size if count > 1 else None
    lower = min(lower_from_coherence(cumulative, asked.tolerance), upper or 2 * size)
    spark = Spark(lower, upper, lower == upper, None, None, asked.tolerance, "coherence", False, None)
    powers = np.sum(np.abs(np.fft.rfft(unit.rows, 16 * size)) ** 2, axis=0)
    figures = {
        "dimension": size,
        "atoms": count + len(unit.zeros),
        "shift_invariant": True,
        "rank": None,
        "complex": False,
        "normalised": unit.normalised,
        "mutual_coherence": float(peaks.max()),
        "most_coherent_pair": unit.numbered(map(int, np.unravel_index(peaks.argmax(), peaks.shape))),
        "between_atoms": float(between.max()),
        "welch_bound": None,
        "welch_ratio": None,
        "mean_coherence": survey.mean,
        "cumulative_coherence": cumulative.tolist(),
        "zero_atoms": unit.zeros,
        "duplicates": list(map(unit.numbered, duplicates)),
        "near_duplicates": [unit.numbered(pair) for pair in close if pair not in duplicates],
        "close_pairs": len(close),
        "frame_bounds": [float(powers.min()), float(powers.max())],
        "spark": spark._asdict(),
        "restricted_isometry": [],
        "guarantees": guarantees(spark, cumulative)._asdict(),
    }
    if audio is not None:
        rows = _error_by_sparsity(unit.rows, audio, time.monotonic() + (asked.time_limit or np.inf))
        figures["on"] = {"frames": round(2 * len(audio) / size), "omp_rule": None, "errors": rows}
    return figures


def cross_report(unit: UnitAtoms, other: UnitAtoms) -> Report:
    """Over all shifts, so the two may differ in length."""
    if np.iscomplexobj(unit.rows) or np.iscomplexobj(other.rows):
        raise SparsekitError("shift-invariant atoms can only be set against real ones")
    peaks = np.array([np.abs(shifted_products(atom[None], other.rows)[0]).max(axis=1) for atom in unit.rows])
    first, second = map(int, np.unravel_index(peaks.argmax(), peaks.shape))
    return {
        "coherence": min(1.0, float(peaks.max())),
        "pair": [*unit.numbered([first]), *other.numbered([second])],
        "mean_best_match": float(peaks.max(axis=1).mean()),
    }


def _error_by_sparsity(atoms: np.ndarray, audio: np.ndarray, deadline: float) -> list[dict[str, float]]:
    """The SNR with 1, 2, 4 and more atoms, on average, in the half of an atom's length that a frame owns."""
    from sparsekit.solvers.shift_pursuit import NOTHING, ShiftPursuit

    size, pursuit, total = atoms.shape[1], ShiftPursuit(atoms), energy(audio)
    pieces = [
        np.pad(each, size) for each in np.array_split(audio, 1 + len(audio) * len(atoms) // _MOST_OFFERS)
    ]
    codes, threshold = [NOTHING] * len(pieces), (total / len(audio) * size) ** 0.5
    densities, snrs, most = [0.0], [0.0], min(128, max(1, size // 8))
    while (
        densities[-1] < most
        and len(snrs) < _MOST_FALLS
        and (densities[-1] < 1 or time.monotonic() < deadline)
    ):
        results = [pursuit.code(piece, threshold, code) for piece, code in zip(pieces, codes, strict=True)]
        codes, threshold = [code for code, _ in results], threshold * _FALL
        densities.append(sum(len(code.values) for code in codes) * size / 2 / len(audio))
        snrs.append(-10 * np.log10(sum(energy(residual) for _, residual in results) / total + 1e-14))
    sparsities = [1 << power for power in range(8) if 1 << power <= max(1, min(most, densities[-1]))]
    return [{"sparsity": each, "snr_db": float(np.interp(each, densities, snrs))} for each in sparsities]
