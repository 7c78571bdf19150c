"""Where the learning of waveform atoms starts, which matters more than how long it goes on."""

import numpy as np

from sparsekit.models.rows import unit_rows
from sparsekit.solvers.coder import Coder
from sparsekit.solvers.table import Stop
from sparsekit.transforms.analytic import gabor

TRIAL_SIGNALS = 512
CLEARLY_BETTER = 0.9
# Frequencies crowd where the signals have power, as this root of it, and are nowhere thinner than this share
# of an even spread, so that the atoms can still code any signal.
WARP_EXPONENT, LEAST_DENSITY = 0.25, 0.4


def starting_atoms(
    signals: np.ndarray,
    count: int,
    sparsity: int,
    given: np.ndarray | None,
    rng: np.random.Generator,
    threads: int | None,
) -> tuple[np.ndarray, bool]:
    """The first atoms, and whether they code signals clearly better than a sample of other signals does.

    Unless they are `given`, they are a Gabor dictionary fitted to the signals' spectrum, or else that sample.
    """
    order = rng.permutation(np.flatnonzero(signals.any(axis=1)))
    trial = signals[order[: min(TRIAL_SIGNALS, max(len(order) // 2, 1))]]
    sample = signals[order[len(trial) : len(trial) + count]]
    sample = np.concatenate([sample, rng.standard_normal((count - len(sample), signals.shape[1]))])
    sample, proposal = (
        unit_rows(atoms)[0].astype(signals.dtype)
        for atoms in (sample, _warped_gabor(trial, count) if given is None else given)
    )

    def error(atoms: np.ndarray) -> float:
        codes = Coder(atoms, threads=threads).code(trial, Stop(sparsity), threads)
        return np.sum((trial - codes @ atoms) ** 2)

    trusted = bool(error(proposal) < CLEARLY_BETTER * error(sample))
    return proposal if trusted or given is not None else sample, trusted


def _warped_gabor(signals: np.ndarray, count: int) -> np.ndarray:
    density = np.mean(np.abs(np.fft.rfft(signals)) ** 2, axis=0) ** WARP_EXPONENT
    shares = np.r_[0, np.cumsum(np.maximum(density, LEAST_DENSITY * density.mean()))]
    edges = np.linspace(0, 1, len(shares))
    return gabor(signals.shape[1], count, lambda even: np.interp(even, shares / shares[-1], edges))
