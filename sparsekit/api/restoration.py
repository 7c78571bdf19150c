"""Rebuilding what is missing: samples of audio, cells of a spectrogram, or frames from their projections."""

import warnings
from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import ArrayLike

from sparsekit.api.arrays import as_audio, as_recording
from sparsekit.io.stored.dictionaries import AnyDictionary, as_atoms
from sparsekit.solvers.table import Stop
from sparsekit.tasks.restore.restoration import Faults, Restoration


def restore(
    audio: ArrayLike,
    rate: int,
    *,
    gaps: Iterable[Sequence[float]] = (),
    clicks: bool = False,
    dropouts: bool = False,
    sensitivity: float = 1,
    declip: bool = True,
    clip_level: float | None = None,
    threads: int | None = None,
) -> np.ndarray:
    """Rebuild the clipped peaks of (samples,) or (samples, channels) audio, and fill its `gaps`.

    Gaps are (start, end) in seconds, or (start, end, channel). `clicks` and `dropouts` look for more, and a
    `sensitivity` above 1 finds more clicks. The clipping levels are found in the audio unless `clip_level` is
    given. Other samples come back bit for bit, and peaks may pass 1.

    >>> restore(audio, 44100, gaps=[(1.20, 1.23)])
    """
    faults = Faults(bool(declip), clip_level, list(gaps), bool(clicks), bool(dropouts), sensitivity)
    return as_audio(Restoration(as_recording(audio, rate), faults, threads, warnings.warn).blocks(), audio)


def impute(
    signals: ArrayLike,
    missing: ArrayLike,
    atoms: AnyDictionary,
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
    from sparsekit.tasks.restore import imputation  # `restore` has no need of numba

    stop = Stop(sparsity, max_error, penalty=penalty)
    return imputation.impute(signals, missing, as_atoms(atoms), solver, stop, threads)


def recover(
    measurements: ArrayLike,
    projection: ArrayLike,
    atoms: AnyDictionary,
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
    from sparsekit.tasks.restore import sensing

    stop = Stop(sparsity, max_error, penalty=penalty)
    return sensing.recover(measurements, projection, as_atoms(atoms), solver, stop, threads)
