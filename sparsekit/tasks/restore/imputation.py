"""Fill the missing cells of a spectrogram, by coding each frame's other cells."""

import numpy as np
from numpy.typing import ArrayLike

from sparsekit.errors import SparsekitError
from sparsekit.models.rows import as_rows, unit_rows
from sparsekit.solvers.coder import Coder
from sparsekit.solvers.table import Stop
from sparsekit.threads import ordered_map

# Fitting the known cells more closely than this share of their norm predicts the others less well.
_IMPUTATION_ERROR = 0.05


def impute(
    signals: ArrayLike, missing: ArrayLike, atoms: ArrayLike, solver: str, stop: Stop, threads: int | None
) -> np.ndarray:
    rows, dictionary, mask = as_rows(signals, "signals"), as_rows(atoms, "atoms"), np.asarray(missing)
    if mask.dtype != bool or mask.shape != rows.shape:
        raise SparsekitError(f"missing must be booleans of shape {rows.shape}, not {mask.dtype} {mask.shape}")
    if dictionary.shape[1] != rows.shape[1]:
        raise SparsekitError(f"the signals have {rows.shape[1]} columns and the atoms {dictionary.shape[1]}")
    dictionary = unit_rows(dictionary.astype(rows.dtype))[0]
    filled = np.where(mask, 0, rows)
    norms = unit_rows(filled, "signals")[1]
    # Rows that lack the same cells share one prepared dictionary.
    groups: dict[bytes, list[int]] = {}
    for index in np.flatnonzero(mask.any(axis=1) & ~mask.all(axis=1)).tolist():
        groups.setdefault(mask[index].tobytes(), []).append(index)

    def fill(indices: list[int]) -> None:
        known = ~mask[indices[0]]
        rule = Stop(max_error=_IMPUTATION_ERROR * norms[indices]) if stop == Stop() else stop
        codes = Coder(dictionary[:, known], solver).code(filled[np.ix_(indices, known)], rule)
        filled[np.ix_(indices, ~known)] = codes @ dictionary[:, ~known]

    magnitudes = (filled >= 0).all() and (dictionary >= 0).all()
    list(ordered_map(fill, groups.values(), threads))
    return filled.clip(0) if magnitudes else filled
