"""The spark, which is the size of the smallest dependent set of atoms, as an interval that tightens."""

from collections.abc import Generator
from typing import NamedTuple

import numpy as np

from sparsekit.measures.dependence import Bounds, Clock, Witness

# More multiplications than any machine does in a second: a size that needs more is not begun.
_WORK_PER_SECOND = 2e11
# Exhaustive search goes first for this long, since it settles small dictionaries alone.
_HEAD_START = 5e8


class Spark(NamedTuple):
    lower: int
    upper: int | None  # None if the atoms are independent
    exact: bool
    witness: list[int] | None
    smallest_singular_value: float | None  # the witness's
    tolerance: float
    lower_from: str
    cut_short: bool  # whether more time could have tightened it
    doubtful: Witness | None


def lower_from_coherence(cumulative: np.ndarray, tolerance: float) -> int:
    """By Gershgorin, a set of s + 1 atoms has no squared singular value under 1 - cumulative[s - 1]."""
    return 2 + int(np.count_nonzero(1 - cumulative > tolerance**2))


def _exhaust(bounds: Bounds, threads: int | None) -> Generator[float]:
    from sparsekit.measures import spark_subsets

    def work(size: int) -> float:
        return spark_subsets.work_for(len(bounds.atoms), size, bounds.atoms.shape[1])

    while bounds.lower < bounds.upper and work(bounds.lower) < _WORK_PER_SECOND * bounds.clock.seconds:
        with bounds.clock.stopped():
            spark_subsets.load(bounds.atoms.dtype)
        # A test of one size covers all smaller sets, so the sizes between are passed over if that is cheap.
        size, upper = bounds.lower, bounds.upper
        if not bounds.doubtful and work(upper - 1) < max(_HEAD_START, 8 * work(size)):
            size = upper - 1
        for found, done in spark_subsets.check_all(bounds.atoms, size, bounds.tolerance, threads):
            if len(found):
                bounds.offer(found)
            yield done
            if bounds.upper <= size:
                break
            if len(found):  # and not accepted, so this size can be neither proved nor refuted
                if size == bounds.lower or not bounds.doubtful:
                    return
                break
        else:
            bounds.lower = size + 1


def _tighten(bounds: Bounds, threads: int | None) -> None:
    """Searches take turns by work and not by time, so that a run that closes always has the same witness."""

    def guesses(name: str, *arguments: str) -> Generator[float]:
        with bounds.clock.stopped():
            from sparsekit.measures import spark_guesses
        yield from getattr(spark_guesses, name)(bounds, *arguments)

    # Each search with its share of the work, and what it has had so far.
    shares = {_exhaust(bounds, threads): 6, guesses("exchange_bases"): 2}
    if not np.iscomplexobj(bounds.atoms):
        shares |= {guesses("code_with_others", "omp"): 2, guesses("code_with_others", "lars"): 1}
    spent = {search: place * _HEAD_START / 6 for place, search in enumerate(shares)}
    try:
        while spent and bounds.lower < bounds.upper and not bounds.clock.run_out:
            search = min(spent, key=spent.__getitem__)
            if (work := next(search, None)) is None:
                del spent[search]
            else:
                spent[search] += work / shares[search]
    finally:
        for search in shares:
            search.close()


def spark(
    atoms: np.ndarray,
    rank: int,
    cumulative: np.ndarray,
    closest: list[tuple[int, int]],
    tolerance: float,
    clock: Clock,
    threads: int | None,
) -> Spark:
    """`atoms` have unit norm, in double precision. `cumulative` must not understate the Babel function."""
    if rank == len(atoms):
        return Spark(rank + 1, None, True, None, None, tolerance, "rank", False, None)
    lower = lower_from_coherence(cumulative, tolerance)
    bounds = Bounds(atoms, rank, lower, tolerance, clock)
    bounds.offer(closest[0])
    if not clock.run_out:
        _tighten(bounds, threads)
    doubtful = bounds.doubtful if bounds.doubtful and len(bounds.doubtful.atoms) < bounds.upper else None
    exact = bounds.lower >= bounds.upper
    undecidable = doubtful and doubtful.singular_value < tolerance and len(doubtful.atoms) == bounds.lower
    source = "exhaustive search" if bounds.lower > lower else "coherence"
    cut_short = not exact and not undecidable
    return Spark(bounds.lower, bounds.upper, exact, *bounds.best, tolerance, source, cut_short, doubtful)
