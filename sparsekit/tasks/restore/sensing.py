"""Compressed sensing: rebuild frames that are sparse in some atoms from a few projections of each."""

import numpy as np
from numpy.typing import ArrayLike

from sparsekit.errors import SparsekitError
from sparsekit.models.rows import as_numbers, unit_rows
from sparsekit.solvers.coder import Coder
from sparsekit.solvers.operators import in_precision_of
from sparsekit.solvers.table import Stop


def recover(
    measurements: ArrayLike,
    projection: ArrayLike,
    atoms: ArrayLike,
    solver: str,
    stop: Stop,
    threads: int | None,
) -> np.ndarray:
    rows, sensor = as_numbers(measurements, "measurements"), as_numbers(projection, "projections")
    dictionary = unit_rows(as_numbers(atoms, "atoms"))[0]
    if sensor.shape != (shape := (rows.shape[1], dictionary.shape[1])):
        raise SparsekitError(f"the projection must be (measurements, samples), {shape}, not {sensor.shape}")
    dictionary, sensor = in_precision_of(rows, dictionary), in_precision_of(rows, sensor)
    return Coder(dictionary @ sensor.T, solver, threads=threads).code(rows, stop, threads) @ dictionary
