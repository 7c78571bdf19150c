"""Dictionaries that other programs saved: .npy, .npz, .mat, .mtx, .csv and .tsv."""

import os
from pathlib import Path
from typing import IO

import numpy as np

from sparsekit.errors import SparsekitError
from sparsekit.io.audio.form import suffix_of
from sparsekit.io.foreign import matlab
from sparsekit.io.foreign.tables import read_table
from sparsekit.io.foreign.variables import NUMBERS, choose
from sparsekit.io.places import open_seekable
from sparsekit.io.stored.npz import Archive, Member

_UNIT_TOLERANCE = 2e-3  # enough for a table that was rounded to three decimals


def read_matrix(path: str | Path, atoms_in: str | None = None, file: IO[bytes] | None = None) -> np.ndarray:
    """Atoms as rows: finite, float or complex, and not normalised. `file` is the path, already open.

    `atoms_in` is "rows" or "columns". Without it an array named `atoms` has them in rows, and any other along
    the side that has unit norm.
    """
    with file or open_seekable(Path(path)) as source:
        size = source.seek(0, os.SEEK_END)
        source.seek(0)
        signature = source.read(32)
        source.seek(0)
        if signature.startswith(b"PK"):
            name, matrix = _from_npz(Archive(path, source))
            atoms_in = atoms_in or ("rows" if name == "atoms" else None)
        elif signature.startswith(b"\x93NUMPY"):
            matrix = Member(source, size, f"{path}: it").expect(NUMBERS, (None, None)).read()
        elif not size:
            raise SparsekitError(f"{path}: it is empty, with no numbers: check what made it")
        elif signature.startswith((matlab.OCTAVE, b"# name: ")):
            matrix = matlab.read_octave_text(path, source)
        elif signature.startswith((b"MATLAB", matlab.MARKET)) or (
            b"\0" in signature and suffix_of(Path(path)) == "mat"
        ):
            matrix = matlab.read_by_scipy(path, source)
        else:
            matrix = read_table(path, source)
    if not matrix.size:
        raise SparsekitError(f"{path}: its matrix, of shape {matrix.shape}, is empty")
    if not np.isfinite(matrix).all():
        raise SparsekitError(f"{path}: it has NaN or infinite values: replace them")
    if matrix.dtype not in (np.float32, np.complex64):
        matrix = matrix.astype(complex if matrix.dtype.kind == "c" else float, copy=False)
    return np.ascontiguousarray(matrix if (atoms_in or _unit_side(path, matrix)) == "rows" else matrix.T)


def _unit_side(path: str | Path, matrix: np.ndarray) -> str:
    def is_unit(axis: int) -> bool:
        with np.errstate(over="ignore", invalid="ignore"):
            norms = np.linalg.norm(matrix, axis=axis)
        return bool(norms.any() and np.all((norms == 0) | (abs(norms - 1) < _UNIT_TOLERANCE)))

    rows, columns = is_unit(1), is_unit(0)
    if rows == columns:
        which = "both its rows and" if rows else "neither its rows nor"
        raise SparsekitError(
            f"{path}: {which} its columns have unit norm, so the atoms could be either: "
            "give --atoms-in rows or --atoms-in columns"
        )
    return "rows" if rows else "columns"


def _from_npz(archive: Archive) -> tuple[str, np.ndarray]:
    if "atoms" in archive:
        name = "atoms"
    else:
        shapes, refusal = {}, None
        for name in archive.names:
            try:
                shapes[name] = archive.member(name).shape
            except SparsekitError as error:  # such as a pickle of settings, which is left unread
                refusal = error
        if refusal and not any(len(shape) == 2 for shape in shapes.values()):
            raise refusal
        name = choose(archive.path, shapes)
    return name, archive.array(name, NUMBERS, (None, None))
