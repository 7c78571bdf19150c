"""`coherence` on arrays."""

import warnings
from collections.abc import Sequence

from numpy.typing import ArrayLike

from sparsekit.api.arrays import as_recording
from sparsekit.io.contents import load_measurable
from sparsekit.io.stored.dictionaries import AnyDictionary
from sparsekit.measures.coherence import Questions, Report
from sparsekit.measures.dependence import USUAL_TOLERANCE
from sparsekit.measures.study import Study


def coherence(
    atoms: AnyDictionary,
    *,
    time_limit: float = 10,
    tolerance: float = USUAL_TOLERANCE,
    max_sparsity: int = 8,
    atom_set: str | None = None,
    against: AnyDictionary | None = None,
    support: Sequence[int] | None = None,
    trials: int = 0,
    on: ArrayLike | None = None,
    rate: int | None = None,
    solver: str = "omp",
    seed: int = 0,
    threads: int | None = None,
) -> Report:
    """What `sparsekit coherence --json` prints, for atoms as rows, a `Dictionary`, a file or a built-in name.

    `on` is audio at `rate`, which by default is the dictionary's.

    >>> coherence([[1, 0], [0, 1], [1, 1]])["spark"]["upper"]
    3
    """
    dictionary, other = load_measurable(atoms), None if against is None else load_measurable(against)
    recordings = None if on is None else [as_recording(on, rate or dictionary.rate or 16000)]
    asked = Questions(time_limit, tolerance, max_sparsity, None, support, None, trials, None, solver, seed)
    study = Study(asked, atom_set, other)
    return study.of(dictionary, recordings=recordings, threads=threads, warn=warnings.warn)[0]
