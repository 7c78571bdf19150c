"""What a learner of waveform atoms is given in each round. It answers with better atoms."""

from typing import NamedTuple

import numpy as np
from scipy.linalg import eigh
from scipy.sparse import csr_array


class Round(NamedTuple):
    signals: np.ndarray  # (signals, dimension)
    atoms: np.ndarray  # (atoms, dimension), of unit norm
    codes: csr_array  # the signals' codes, by OMP
    residual: np.ndarray  # signals - codes @ atoms, which the learner may overwrite
    trusted: np.ndarray  # for each atom, whether it is from a good start, and so should move only on evidence
    rng: np.random.Generator
    threads: int | None


def leading_direction(rows: np.ndarray) -> np.ndarray:
    """The first right singular vector, from the smaller Gram matrix: a full SVD takes ten times as long."""
    rows = rows / np.abs(rows).max()
    wide = len(rows) < rows.shape[1]
    gram = rows @ rows.T if wide else rows.T @ rows
    vector = eigh(gram, subset_by_index=[len(gram) - 1] * 2, check_finite=False)[1][:, 0]
    direction = vector @ rows if wide else vector
    return direction / np.linalg.norm(direction)
