"""The report on a dictionary, as plain numbers, lists and dicts. Atoms are counted from 0."""

import math
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from sparsekit.errors import SparsekitError
from sparsekit.measures import gram, recovery
from sparsekit.measures.dependence import ROUNDING, USUAL_TOLERANCE, Clock, singular_values, witness
from sparsekit.measures.isometry import isometry
from sparsekit.measures.spark import Spark, spark
from sparsekit.models.rows import unit_rows
from sparsekit.threads import serial_blas

MOST_ATOMS, MOST_RANK = 1 << 17, 1 << 13
MOST_TOLERANCE = 0.1
# Past this many multiplications, float32 atoms have their products taken in float32, at twice the speed.
_MOST_DOUBLE_WORK = 1 << 34
_UNIT_TOLERANCE = 1e-4

type Report = dict[str, Any]


@dataclass(frozen=True)
class Questions:
    """What to measure, besides what every report has. `omp` names the solver of `trials` and `frames`."""

    time_limit: float = 10
    tolerance: float = USUAL_TOLERANCE
    max_sparsity: int = 8
    against: np.ndarray | None = None
    support: Sequence[int] | None = None
    supports: Iterable[Sequence[int]] | None = None
    trials: int = 0
    frames: np.ndarray | None = None
    omp: str = "omp"
    seed: int = 0

    def __post_init__(self) -> None:
        limits = {"time_limit": (0, math.inf), "tolerance": (ROUNDING, MOST_TOLERANCE), "trials": (0, 1e6)}
        for name, (low, high) in {
            **limits,
            "max_sparsity": (2, gram.NEIGHBOURS),
            "seed": (0, math.inf),
        }.items():
            if not low <= getattr(self, name) <= high:
                raise SparsekitError(f"{name} must be from {low:g} to {high:g}, not {getattr(self, name)}")
        if self.omp not in ("omp", "omp-textbook"):
            raise SparsekitError(f"the solver must be omp or omp-textbook, not {self.omp!r}")


class UnitAtoms:
    """The atoms that are not zero, with unit norm in double precision. `numbers` are their places."""

    def __init__(self, atoms: np.ndarray) -> None:
        if atoms.dtype.kind not in "fciub" or atoms.ndim != 2 or not atoms.size:
            raise SparsekitError(f"the atoms must be the rows of a matrix, not {atoms.dtype} {atoms.shape}")
        if len(atoms) > MOST_ATOMS or min(atoms.shape) > MOST_RANK:
            raise SparsekitError(
                f"{len(atoms)} atoms of {atoms.shape[1]} samples are too many: the limits are {MOST_ATOMS} "
                f"atoms, and {MOST_RANK} for the smaller of the two numbers"
            )
        is_complex = np.iscomplexobj(atoms) and atoms.imag.any()
        rows, norms = unit_rows(atoms.astype(complex) if is_complex else atoms.real.astype(float))
        self.numbers, self.zeros = np.flatnonzero(norms), np.flatnonzero(norms == 0).tolist()
        if not len(self.numbers):
            raise SparsekitError("all the atoms are zero")
        self.rows = rows[self.numbers] if self.zeros else rows
        self.normalised = bool(np.abs(norms[self.numbers] - 1).max() > _UNIT_TOLERANCE)
        self._single = atoms.dtype in (np.float32, np.complex64) and len(rows) * rows.size > _MOST_DOUBLE_WORK

    @property
    def quick(self) -> np.ndarray:
        """The rows in the precision that their inner products are taken in."""
        return (
            self.rows.astype(np.complex64 if np.iscomplexobj(self.rows) else np.float32)
            if self._single
            else self.rows
        )

    def numbered(self, places: Iterable[int]) -> list[int]:
        return self.numbers[list(places)].tolist()

    def places(self, numbers: Sequence[int]) -> list[int]:
        if len(set(numbers)) != len(numbers) or not len(numbers) or not np.isin(numbers, self.numbers).all():
            raise SparsekitError(
                f"a support must name different atoms, from 0 to {self.numbers[-1]} and not zero, "
                f"unlike {list(numbers)[:20]}"
            )
        return np.searchsorted(self.numbers, numbers).tolist()


def welch_bound(count: int, dimension: int) -> float:
    """The least mutual coherence that so many atoms can have."""
    return math.sqrt((count - dimension) / (dimension * (count - 1))) if count > dimension else 0.0


def _safe_cumulative(survey: gram.Survey, dimension: int) -> np.ndarray:
    """An upper bound on the Babel function at every sparsity, which allows for rounding."""
    count, known = survey.nearest.shape
    if not known:
        return np.empty(0)
    steps = np.arange(1, count)
    beyond = survey.cumulative[-1] + (steps[known:] - known) * float(survey.nearest[:, -1].max())
    rounding = (dimension + 8) * float(np.finfo(survey.nearest.dtype).eps)
    return np.r_[survey.cumulative, beyond] + steps * rounding


def _coherence_figures(unit: UnitAtoms, survey: gram.Survey, tolerance: float) -> Report:
    products = [min(1.0, float(abs(np.vdot(*unit.rows[list(pair)])))) for pair in survey.closest]
    mutual, welch = max(products, default=0.0), welch_bound(*unit.rows.shape)
    close = survey.closest[: survey.close_count]
    duplicates = [pair for pair in close if witness(unit.rows, pair).singular_value < tolerance]
    return {
        "mutual_coherence": mutual,
        "most_coherent_pair": unit.numbered(survey.closest[products.index(mutual)]) if products else None,
        "welch_bound": welch,
        "welch_ratio": mutual / welch if welch else None,
        "mean_coherence": survey.mean,
        "cumulative_coherence": [mutual, *survey.cumulative[1:].tolist()] if products else [],
        "zero_atoms": unit.zeros,
        "duplicates": sorted(map(unit.numbered, duplicates)),
        "near_duplicates": [unit.numbered(pair) for pair in close if pair not in duplicates],
        "close_pairs": survey.close_count,
    }


def _spark_figures(unit: UnitAtoms, found: Spark) -> Report:
    figures = found._asdict()
    if found.witness and not unit.zeros:
        figures["witness"] = unit.numbered(found.witness)
    if found.doubtful:
        atoms, value = found.doubtful
        figures["doubtful"] = {"atoms": unit.numbered(atoms), "smallest_singular_value": value}
    return figures


def _cross_figures(unit: UnitAtoms, other: UnitAtoms, threads: int | None) -> Report:
    if other.rows.shape[1] != unit.rows.shape[1]:
        raise SparsekitError(
            f"its atoms have {unit.rows.shape[1]} samples, and those to measure against "
            f"{other.rows.shape[1]}: learn both with one --frame and --rate"
        )
    values, partners = gram.best_matches(unit.quick, other.quick, threads)
    best = int(values.argmax())
    return {
        "coherence": float(values[best]),
        "pair": [*unit.numbered([best]), *other.numbered([partners[best]])],
        "mean_best_match": float(values.mean(dtype=float)),
    }


def _asked_figures(unit: UnitAtoms, rank: int, asked: Questions, threads: int | None) -> Report:
    figures: Report = {}
    rule = "order-recursive" if asked.omp == "omp" else "textbook"
    if asked.against is not None:
        figures["against"] = _cross_figures(unit, UnitAtoms(asked.against), threads)
    if asked.support is not None:
        value = recovery.recovery_coefficient(unit.rows, unit.places(asked.support), asked.tolerance)
        figures["support"] = {"atoms": list(asked.support), "recovery_coefficient": value, "sure": value > 0}
    if asked.supports is not None:
        supports = map(unit.places, asked.supports)
        figures["code"] = recovery.over_supports(unit.rows, supports, asked.tolerance, threads)
    # Each may take this share of the time, and the searches get what is left.
    # A limit of 0 only turns the searches off.
    seconds = (asked.time_limit or math.inf) * (
        0.8 if bool(asked.trials) != (asked.frames is not None) else 0.4
    )
    if asked.trials:
        rows = recovery.recovery_trials(
            unit.rows, rank, asked.trials, asked.omp, asked.seed, threads, time.monotonic() + seconds
        )
        figures["trials"] = {"count": asked.trials, "omp_rule": rule, "recovered": rows}
    if asked.frames is not None:
        rows = recovery.error_by_sparsity(
            unit.rows, asked.frames, asked.omp, threads, time.monotonic() + seconds
        )
        figures["on"] = {"frames": len(asked.frames), "omp_rule": rule, "errors": rows}
    return figures


def report(
    unit: UnitAtoms,
    asked: Questions,
    threads: int | None,
    advance: Callable[[float], None] = lambda share: None,
) -> Report:
    """Zero atoms make the spark 1, and are left out of the other figures."""
    with serial_blas():
        rows, dimension = unit.rows, unit.rows.shape[1]
        values = singular_values(rows, asked.tolerance)
        rank = int(np.count_nonzero(values >= asked.tolerance))
        if asked.trials or asked.frames is not None:
            recovery.load_solvers([asked.omp, "bp"] if asked.trials else [asked.omp], rows.dtype)
        began = time.monotonic()
        extras = _asked_figures(unit, rank, asked, threads)
        spent = time.monotonic() - began if asked.trials or asked.frames is not None else 0
        survey = gram.survey(unit.quick, threads)
        figures = _coherence_figures(unit, survey, asked.tolerance)
        cumulative, clock = (
            _safe_cumulative(survey, dimension),
            Clock(max(0, asked.time_limit - spent), advance),
        )
        mutual = figures["mutual_coherence"]
        constants = isometry(rows, survey.nearest, cumulative, mutual, asked.max_sparsity, clock)
        if unit.zeros:
            found = Spark(1, 1, True, unit.zeros[:1], 0.0, asked.tolerance, "a zero atom", False, None)
        else:
            found = spark(rows, rank, cumulative, survey.closest, asked.tolerance, clock, threads)
    return {
        "dimension": dimension,
        "atoms": len(rows) + len(unit.zeros),
        "shift_invariant": False,
        "rank": rank,
        "complex": np.iscomplexobj(rows),
        "normalised": unit.normalised,
        **figures,
        "frame_bounds": [float(values[-1] ** 2) if rank == dimension else 0.0, float(values[0] ** 2)],
        "spark": _spark_figures(unit, found),
        "restricted_isometry": [constant._asdict() for constant in constants],
        "guarantees": recovery.guarantees(found, cumulative)._asdict(),
        **extras,
    }
