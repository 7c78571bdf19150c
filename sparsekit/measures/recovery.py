"""When sparse codes can be recovered: what is guaranteed, and what happens in trials and on real frames."""

import time
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from sparsekit.errors import SparsekitError
from sparsekit.measures.spark import Spark
from sparsekit.threads import ordered_map

_RECOVERED = 1e-3  # the relative error in a code that still counts as the same code
_EXACT_FIT = 1e-6  # relative; the rest of basis pursuit's path is most of its cost, and changes little
_MOST_TRIAL_VALUES = 1 << 22


class Guarantees(NamedTuple):
    """Sparsities up to which every code is the only one so sparse, and is found by each solver."""

    unique: int
    unique_at_most: int  # equal to `unique` once the spark is known
    omp: int
    basis_pursuit: int


def guarantees(spark: Spark, cumulative: np.ndarray) -> Guarantees:
    """After Donoho and Elad (2003), and Tropp's "Greed is good" (2004), which holds for both rules of OMP."""
    count = len(cumulative) + 1
    babel = np.r_[0, cumulative, cumulative[-1:] if count > 1 else 0]
    greedy = int(np.count_nonzero(babel[:-1] + babel[1:] < 1))
    if spark.upper is None:
        return Guarantees(count, count, greedy, count)
    unique = (spark.lower - 1) // 2
    return Guarantees(unique, (spark.upper - 1) // 2, min(greedy, unique), min(greedy, unique))


def recovery_coefficient(atoms: np.ndarray, support: Sequence[int], tolerance: float) -> float:
    """Tropp's 1 - max‖A_S⁺ a_j‖₁ over unit atoms outside the support, or -inf if that is dependent."""
    left, values, right = np.linalg.svd(atoms[list(support)], full_matrices=False)
    if len(values) < len(support) or values[-1] < tolerance:
        return -np.inf
    weights = np.abs(atoms @ ((right.conj().T / values) @ left.conj().T)).sum(axis=1)
    weights[list(support)] = 0
    return float(1 - weights.max())


def over_supports(
    atoms: np.ndarray, supports: Iterable[Sequence[int]], tolerance: float, threads: int | None
) -> dict[str, float]:
    found = list(
        ordered_map(lambda support: recovery_coefficient(atoms, support, tolerance), supports, threads)
    )
    if not found:
        raise SparsekitError("the code has no atoms, and so no supports to measure")
    values = np.array(found)
    return {
        "supports": len(values),
        "worst": float(values.min()),
        "median": float(np.quantile(values, 0.5, method="lower")),
        "share_sure": float(np.mean(values > 0)),
    }


def _sparsities(most: int, growth: float) -> Iterator[int]:
    sparsity = 1
    while sparsity <= most:
        yield sparsity
        sparsity = max(sparsity + 1, round(sparsity * growth))


def load_solvers(names: Iterable[str], dtype: np.dtype) -> None:
    """Compile them now, so that a first run gets as far within its time limit as any other."""
    from sparsekit.solvers.coder import Coder
    from sparsekit.solvers.table import Stop

    for name in names:
        Coder(np.eye(2, dtype=dtype), name).code(np.eye(2), Stop(max_error=0.1))


def recovery_trials(
    atoms: np.ndarray,
    rank: int,
    trials: int,
    omp: str,
    seed: int,
    threads: int | None,
    deadline: float,
) -> list[dict[str, float]]:
    """The share of random codes, with Gaussian values, that each solver gets back, until both always fail.

    At the `deadline`, on the monotonic clock, it ends with the sparsities that it has: at least one.
    """
    from sparsekit.solvers.coder import Coder
    from sparsekit.solvers.table import Stop

    coders = {
        "omp": Coder(atoms, omp, threads=threads),
        "basis_pursuit": Coder(atoms, "bp", threads=threads),
    }
    step = int(np.clip(_MOST_TRIAL_VALUES // atoms.size, 1, 64))  # few enough to look at the clock often
    rows: list[dict[str, float]] = []
    for sparsity in _sparsities(rank, 1.4):
        rng, wins = np.random.default_rng([seed, sparsity]), dict.fromkeys(coders, 0)
        for start in range(0, trials, step):
            if rows and time.monotonic() > deadline:
                return rows
            codes = np.zeros((min(step, trials - start), len(atoms)), atoms.dtype)
            values = rng.standard_normal((2, len(codes), sparsity))
            codes[:, :sparsity] = values[0] + 1j * values[1] if np.iscomplexobj(atoms) else values[0]
            codes = rng.permuted(codes, axis=1)
            signals = codes @ atoms
            exact = _EXACT_FIT * np.linalg.norm(signals, axis=1)
            for name, coder in coders.items():
                found = coder.code(
                    signals,
                    Stop(sparsity) if name == "omp" else Stop(max_error=exact),
                    threads,
                    lambda message: None,
                )
                errors = np.linalg.norm(found.toarray() - codes, axis=1) / np.linalg.norm(codes, axis=1)
                wins[name] += int(np.count_nonzero(errors < _RECOVERED))
        rows.append({"sparsity": sparsity, **{name: count / trials for name, count in wins.items()}})
        if not any(wins.values()):
            break
    return rows


def error_by_sparsity(
    atoms: np.ndarray, frames: np.ndarray, omp: str, threads: int | None, deadline: float
) -> list[dict[str, float]]:
    """The SNR over all the frames when each gets 1, 2, 4 and more atoms, up to half its samples."""
    from sparsekit.solvers.coder import Coder
    from sparsekit.solvers.table import Stop

    coder, frames = Coder(atoms, omp, threads=threads), frames.astype(float)
    rows: list[dict[str, float]] = []
    for sparsity in _sparsities(min(max(1, atoms.shape[1] // 2), len(atoms), 128), 2):
        residual = frames - coder.code(frames, Stop(sparsity), threads) @ atoms
        error = max(np.sum(np.abs(residual) ** 2) / np.sum(frames**2), np.finfo(float).eps ** 2)
        rows.append({"sparsity": sparsity, "snr_db": float(-10 * np.log10(error))})
        if time.monotonic() > deadline:
            break
    return rows
