"""The loop that every learner of waveform atoms runs in: code, measure, improve, replace."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from sparsekit.errors import SparsekitError
from sparsekit.learn.incoherence import check_limit, limit_coherence
from sparsekit.learn.replacement import replace_useless
from sparsekit.learn.round import Round
from sparsekit.learn.start import starting_atoms
from sparsekit.learn.table import MOST_ATOMS, find_learner
from sparsekit.models.rows import as_rows, unit_rows
from sparsekit.solvers.coder import Coder
from sparsekit.solvers.limits import whole_number
from sparsekit.solvers.table import Stop
from sparsekit.threads import serial_blas

# By default a problem gets as many iterations as a few seconds of multiplications pay for, within limits.
MULTIPLICATIONS, FEWEST_ITERATIONS, MOST_ITERATIONS = 10**10, 3, 80


class Learned(NamedTuple):
    """`errors` is the share of the signals' energy that OMP leaves, at the start and after each iteration.

    `atoms` are the best so far, and `error` is what they left.
    """

    atoms: np.ndarray
    errors: list[float]
    error: float


def learn_atoms(
    signals: ArrayLike,
    n_atoms: int,
    *,
    sparsity: int | None = None,
    max_error: float | None = None,
    method: str = "ksvd",
    iterations: int | None = None,
    seed: int = 0,
    init: ArrayLike | None = None,
    max_coherence: float | None = None,
    callback: Callable[[Learned], object] = lambda learned: None,
    threads: int | None = None,
) -> Learned:
    """Learn (n_atoms, dimension) from (signals, dimension). `callback` hears each round's best.

    Each signal gets `sparsity` atoms, or with `max_error` as many as bring its residual's norm down to that.
    The best atoms are then those that need the fewest.
    """
    (rows, scale), learner = _training_rows(signals), find_learner(method, "waveforms")
    improve = learner.load()
    assert improve
    if whole_number(n_atoms, "the number of atoms") > MOST_ATOMS:
        raise SparsekitError(f"a dictionary can have at most {MOST_ATOMS} atoms, not {n_atoms}")
    if sparsity is None and max_error is None:
        raise SparsekitError("learning needs a sparsity or a max_error: give one")
    if sparsity is not None and whole_number(sparsity, "sparsity") > n_atoms:
        raise SparsekitError(f"a code cannot have {sparsity} of {n_atoms} atoms: lower the sparsity")
    if iterations is None:
        iterations = default_iterations(len(rows), n_atoms, rows.shape[1])
    rounds = whole_number(iterations, "iterations", 0) if learner.iterates else 1
    rng = np.random.default_rng(whole_number(seed, "the seed", 0))
    if max_coherence is not None:
        check_limit(max_coherence, n_atoms, rows.shape[1])

    stop = Stop(sparsity, None if max_error is None else np.divide(max_error, scale))
    errors: list[float] = []
    least = np.inf
    energy = np.vecdot(rows, rows).sum(dtype=float)
    with serial_blas():
        given = None if init is None else _checked_start(init, (n_atoms, rows.shape[1]))
        atoms, is_good = starting_atoms(
            rows, n_atoms, sparsity or max(1, min(rows.shape[1], n_atoms) // 10), given, rng, threads
        )
        trusted = np.full(n_atoms, is_good)
        atoms = atoms if max_coherence is None else limit_coherence(atoms, max_coherence, rng)
        while True:
            codes = Coder(atoms, threads=threads).code(rows, stop, threads)
            residual = rows - codes @ atoms
            errors.append(float(np.vecdot(residual, residual).sum(dtype=float) / energy))
            cost = errors[-1] if max_error is None else codes.nnz + errors[-1]
            if cost <= least or not learner.by_error:
                best, error, least = atoms, errors[-1], cost
            callback(Learned(best, list(errors), error))
            if len(errors) > rounds:
                return Learned(best, errors, error)
            state = Round(rows, atoms, codes, residual, trusted, rng, threads)
            atoms = improve(state).astype(rows.dtype)
            if learner.iterates and not learner.is_neural:
                replace_useless(atoms, state)
            if max_coherence is not None:
                atoms = limit_coherence(atoms, max_coherence, rng, state)


def default_iterations(signals: int, atoms: int, dimension: int) -> int:
    # A round also visits every atom and makes the Gram matrix, which is most of it when signals are few.
    rounds = MULTIPLICATIONS // (max(signals, 4 * atoms) * atoms * dimension)
    return min(max(rounds, FEWEST_ITERATIONS), MOST_ITERATIONS)


def _training_rows(signals: ArrayLike) -> tuple[np.ndarray, float]:
    """The signals, scaled alike so that the longest has unit norm, and the norm that it had."""
    rows = as_rows(signals, "signals")
    unit, norms = unit_rows(rows, "signals")
    if not norms.any():
        raise SparsekitError("there is nothing to learn from: every signal is zero")
    unit *= (norms / norms.max()).astype(rows.dtype)[:, None]
    return unit, float(norms.max())


def _checked_start(init: ArrayLike, shape: tuple[int, int]) -> np.ndarray:
    atoms, norms = unit_rows(as_rows(init, "starting atoms"), "starting atoms")
    if atoms.shape != shape:
        raise SparsekitError(f"the starting atoms have shape {atoms.shape}, not {shape}")
    if not norms.all():
        raise SparsekitError(f"starting atom {norms.argmin()} is zero: remove it")
    return atoms
