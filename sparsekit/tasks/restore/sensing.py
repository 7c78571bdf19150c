"""Compressed sensing: rebuild frames that are sparse in some atoms from a few projections of each."""

import numpy as np
from numpy.typing import ArrayLike

from sparsekit.errors import SparsekitError
from sparsekit.models.rows import as_rows, unit_rows
from sparsekit.solvers.coder import Coder
from sparsekit.solvers.table import Stop


def recover(
    measurements: ArrayLike,
    projection: ArrayLike,
    atoms: ArrayLike,
    solver: str,
    stop: Stop,
    threads: int | None,
) -> np.ndarray:
    rows, sensor = as_rows(measurements, "measurements"), as_rows(projection, "projections")
    dictionary = unit_rows(as_rows(atoms, "atoms").astype(rows.dtype))[0]
    if sensor.shape != (shape := (rows.shape[1], dictionary.shape[1])):
        raise SparsekitError(f"the projection must be (measurements, samples), {shape}, not {sensor.shape}")
    coder = Coder(dictionary @ sensor.T.astype(rows.dtype), solver, threads=threads)
    return coder.code(rows, stop, threads) @ dictionary
