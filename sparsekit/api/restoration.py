"""Rebuilding what is missing: samples of audio, cells of a spectrogram, or frames from their projections."""

from collections.abc import Sequence
from numbers import Real

import numpy as np
from numpy.typing import ArrayLike

from sparsekit.api.arrays import as_audio, as_recording
from sparsekit.errors import SparsekitError
from sparsekit.models.rows import as_rows, unit_rows
from sparsekit.solvers.table import Stop
from sparsekit.tasks.restore import Faults, Restoration
from sparsekit.threads import ordered_map

# Fitting the known cells more closely than this share of their norm predicts the others less well.
_IMPUTATION_ERROR = 0.05


def restore(
    audio: ArrayLike,
    rate: int,
    *,
    gaps: Sequence[tuple[float, float]] = (),
    clicks: bool = False,
    dropouts: bool = False,
    declip: bool = True,
    clip_level: float | None = None,
    threads: int | None = None,
) -> np.ndarray:
    """Rebuild the clipped peaks of (samples,) or (samples, channels) audio, and fill its `gaps`.

    Gaps are (start, end) in seconds. `clicks` and `dropouts` look for more. The clipping levels are found
    in the audio unless `clip_level` is given. Other samples come back bit for bit, and peaks may pass 1.

    >>> restore(audio, 44100, gaps=[(1.20, 1.23)])
    """
    for gap in gaps:
        if np.shape(gap) != (2,) or not 0 <= gap[0] < gap[1]:
            raise SparsekitError(f"gaps are pairs of a start and a later end in seconds, not {gap}")
    if clip_level is not None and not (isinstance(clip_level, Real) and clip_level > 0):
        raise SparsekitError(f"clip_level must be above 0, not {clip_level!r}")
    faults = Faults(bool(declip), clip_level, gaps, bool(clicks), bool(dropouts))
    return as_audio(Restoration(as_recording(audio, rate), faults, threads).blocks(), audio)


def impute(
    signals: ArrayLike,
    missing: ArrayLike,
    atoms: ArrayLike,
    *,
    solver: str = "lars",
    sparsity: int | None = None,
    penalty: float | None = None,
    max_error: float | None = None,
    threads: int | None = None,
) -> np.ndarray:
    """Fill the cells of (frames, bins) `signals` where `missing` is true, by coding each row's other cells.

    `atoms` is (atoms, bins), such as frames of clean spectrograms. Missing cells may hold NaN, and the rest
    come back unchanged. With no stop rule, each row's known cells are fitted to within 5% of their norm.
    If the known cells and the atoms are all non-negative, so is the result.
    """
    from sparsekit.solvers.coder import Coder  # `restore` has no need of numba

    rows, dictionary, mask = as_rows(signals, "signals"), as_rows(atoms, "atoms"), np.asarray(missing)
    if mask.dtype != bool or mask.shape != rows.shape:
        raise SparsekitError(f"missing must be booleans of shape {rows.shape}, not {mask.dtype} {mask.shape}")
    if dictionary.shape[1] != rows.shape[1]:
        raise SparsekitError(f"the signals have {rows.shape[1]} columns and the atoms {dictionary.shape[1]}")
    dictionary = unit_rows(dictionary.astype(rows.dtype))[0]
    filled, stop = np.where(mask, 0, rows), Stop(sparsity, max_error, penalty=penalty)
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


def recover(
    measurements: ArrayLike,
    projection: ArrayLike,
    atoms: ArrayLike,
    *,
    solver: str = "bp",
    sparsity: int | None = None,
    penalty: float | None = None,
    max_error: float | None = None,
    threads: int | None = None,
) -> np.ndarray:
    """Frames that are sparse in `atoms`, from `measurements = frames @ projection.T`: compressed sensing.

    `projection` is (measurements, samples) and `atoms` is (atoms, samples). The default is basis pursuit,
    which matches the measurements exactly. Give `max_error`, the norm of each row's noise, if they have any.
    """
    from sparsekit.solvers.coder import Coder

    rows, sensor = as_rows(measurements, "measurements"), as_rows(projection, "projections")
    dictionary = unit_rows(as_rows(atoms, "atoms").astype(rows.dtype))[0]
    if sensor.shape != (shape := (rows.shape[1], dictionary.shape[1])):
        raise SparsekitError(f"the projection must be (measurements, samples), {shape}, not {sensor.shape}")
    coder = Coder(dictionary @ sensor.T.astype(rows.dtype), solver, threads=threads)
    return coder.code(rows, Stop(sparsity, max_error, penalty=penalty), threads) @ dictionary
