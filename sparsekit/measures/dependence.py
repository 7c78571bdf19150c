"""What the searches for the spark share: the test of dependence, the bounds so far, and the clock."""

import bisect
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np

USUAL_TOLERANCE = 1e-10
# A set that is dependent in exact arithmetic has a smallest singular value below this in float64.
ROUNDING = 1e-13
# The same in float32, or in a table of seven digits.
COARSE_ROUNDING = 1e-6


class Clock:
    """The time that is left for searching. `advance` hears what share of it is gone."""

    def __init__(self, seconds: float, advance: Callable[[float], None] = lambda share: None) -> None:
        self.seconds, self._end, self._advance = seconds, time.monotonic() + seconds, advance

    @property
    def run_out(self) -> bool:
        left = self._end - time.monotonic()
        if left > 0:
            self._advance(1 - left / self.seconds)
        return left <= 0

    @contextmanager
    def stopped(self) -> Iterator[None]:
        """For loading and compiling kernels, so that a first run gets as far as any other."""
        start = time.monotonic()
        yield
        self._end += time.monotonic() - start


class Witness(NamedTuple):
    atoms: list[int]
    singular_value: float  # the smallest


def witness(atoms: np.ndarray, chosen: Sequence[int] | np.ndarray) -> Witness:
    rows = sorted(map(int, chosen))
    if len(rows) > atoms.shape[1]:
        return Witness(rows, 0.0)
    return Witness(rows, float(np.linalg.svd(atoms[rows], compute_uv=False)[-1]))


def project(atoms: np.ndarray, dimension: int) -> np.ndarray:
    """Onto a random subspace, if it is smaller. No singular value rises, so dependent sets stay dependent."""
    if dimension >= atoms.shape[1]:
        return atoms
    return atoms @ np.linalg.qr(np.random.default_rng(0).standard_normal((atoms.shape[1], dimension)))[0]


def singular_values(atoms: np.ndarray, tolerance: float) -> np.ndarray:
    """Falling. The smaller Gram matrix is several times quicker, but loses those below 1e-8."""
    tall = atoms if atoms.shape[0] >= atoms.shape[1] else atoms.T
    powers = np.linalg.eigvalsh((tall.conj() if np.iscomplexobj(tall) else tall).T @ tall)[::-1]
    if powers[-1] > max(1e-5 * powers[0], 2 * tolerance**2):
        return np.sqrt(powers)
    return np.linalg.svd(tall, compute_uv=False)


class Bounds:
    """Every set of fewer than `lower` atoms is independent, and `best` is the smallest known that is not.

    `doubtful` is a smaller set that only just fails to count, or that may be dependent by chance.
    """

    def __init__(self, atoms: np.ndarray, rank: int, lower: int, tolerance: float, clock: Clock) -> None:
        self.atoms, self.rank, self.tolerance, self.clock = atoms, rank, tolerance, clock
        self.lower = min(lower, rank + 1)
        self.best = witness(atoms, range(rank + 1))
        self.doubtful: Witness | None = None

    @property
    def upper(self) -> int:
        return len(self.best.atoms)

    def offer(self, chosen: Sequence[int] | np.ndarray) -> None:
        """Check a set by its SVD, so that no search needs to be trusted."""
        found = witness(self.atoms, chosen)
        if found.singular_value < self.tolerance:
            found = self._without_idle_atoms(found)
        size = len(found.atoms)
        if size >= self.upper or found.singular_value >= max(self.tolerance, COARSE_ROUNDING):
            return
        # A set as large as the rank comes within ε of dependence with a probability of about ε, so among
        # millions some do. For a smaller set the probability is ε² or less.
        by_chance = size == self.rank > 2 and found.singular_value > ROUNDING
        if found.singular_value < self.tolerance and not (by_chance and self.tolerance <= USUAL_TOLERANCE):
            self.best = found
        elif (not by_chance or found.singular_value < self.tolerance) and (
            not self.doubtful or size < len(self.doubtful.atoms)
        ):
            self.doubtful = found

    def _without_idle_atoms(self, found: Witness) -> Witness:
        """Keep only those with weight in a vanishing combination."""
        while not self.clock.run_out:
            rows = self.atoms[found.atoms]
            weights = np.linalg.svd(rows, full_matrices=len(rows) > rows.shape[1])[0][:, -1]
            order = np.array(found.atoms)[np.argsort(-np.abs(weights), kind="stable")]

            def is_dependent(size: int, order: np.ndarray = order) -> bool:
                return witness(self.atoms, order[:size]).singular_value < self.tolerance

            if not is_dependent(len(order) - 1):
                break
            found = witness(self.atoms, order[: bisect.bisect(range(len(order)), False, 1, key=is_dependent)])
        return found
