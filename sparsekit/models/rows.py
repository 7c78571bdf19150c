"""Matrices whose rows are signals or atoms."""

import numpy as np
from numpy.typing import ArrayLike

from sparsekit.errors import SparsekitError


def as_array(matrix: ArrayLike, name: str) -> np.ndarray:
    try:
        return np.asarray(matrix)
    except ValueError:
        raise SparsekitError(f"the {name} differ in length: give rows of one length") from None


def as_rows(matrix: ArrayLike, name: str) -> np.ndarray:
    """Check a real matrix. float32 stays float32, and the rest becomes float64."""
    rows = as_array(matrix, name)
    if rows.dtype.kind not in "fiub" or rows.ndim != 2 or not rows.shape[1]:
        raise SparsekitError(f"the {name} must be the rows of a real matrix, not {rows.dtype} {rows.shape}")
    return rows if rows.dtype == np.float32 else rows.astype(float, copy=False)


def as_numbers(matrix: ArrayLike, name: str) -> np.ndarray:
    """As `as_rows`, for a matrix that may also be complex."""
    rows = as_array(matrix, name)
    if rows.dtype.kind != "c":
        return as_rows(rows, name)
    as_rows(rows.real, name)
    return rows if rows.dtype == np.complex64 else rows.astype(complex, copy=False)


def unit_rows(rows: np.ndarray, name: str = "atoms") -> tuple[np.ndarray, np.ndarray]:
    """Real or complex rows scaled to unit norm, and their norms in float64. Zero rows stay zero."""
    with np.errstate(over="ignore", invalid="ignore"):
        energies = np.vecdot(rows, rows).real
        limits = np.finfo(energies.dtype)
        extreme = ~((energies > limits.tiny / limits.eps) & (energies < limits.max))
        norms = np.sqrt(np.where(extreme, 1, energies))
        unit = np.divide(rows, norms[:, None], order="C")
    norms = norms.astype(float)
    if extreme.any():
        # Their squares are out of range, so they are first divided by their peaks.
        peaks = np.abs(rows[extreme]).max(axis=1)
        if not np.isfinite(peaks).all():
            raise SparsekitError(f"the {name} have NaN or infinite values: replace them first")
        scaled = rows[extreme] / np.where(peaks > 0, peaks, 1)[:, None]
        lengths = np.maximum(np.linalg.norm(scaled, axis=1), 1)
        unit[extreme], norms[extreme] = scaled / lengths[:, None], peaks.astype(float) * lengths
    return unit, norms
