"""Dictionaries that other programs saved: .npy, .npz, .mat and .csv."""

import os
from pathlib import Path
from typing import IO

import numpy as np

from sparsekit.errors import SparsekitError
from sparsekit.io.foreign.tables import read_table
from sparsekit.io.places import open_seekable
from sparsekit.io.stored.npz import MOST_BYTES_AT_ONCE, Archive, Member, reading

_NUMBERS = "fciub"
_USUAL_NAMES = ("atoms", "d", "dictionary")
_UNIT_TOLERANCE = 2e-3  # enough for a table that was rounded to three decimals


def read_matrix(path: str | Path, atoms_in: str | None = None, file: IO[bytes] | None = None) -> np.ndarray:
    """Atoms as rows: finite, float or complex, and not normalised. `file` is the path, already open.

    `atoms_in` is "rows" or "columns". Without it an array named `atoms` has them in rows, and any other along
    the side that has unit norm.
    """
    with file or open_seekable(Path(path)) as source:
        size = source.seek(0, os.SEEK_END)
        source.seek(0)
        signature = source.read(6)
        source.seek(0)
        if signature.startswith(b"PK"):
            name, matrix = _from_npz(Archive(path, source))
            atoms_in = atoms_in or ("rows" if name == "atoms" else None)
        elif signature == b"\x93NUMPY":
            matrix = Member(source, size, f"{path}: it").expect(_NUMBERS, (None, None)).read()
        elif signature == b"MATLAB" or Path(path).suffix.lower() == ".mat":
            matrix = _from_matlab(path, source)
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


def _choose(path: str | Path, shapes: dict[str, tuple[int, ...]]) -> str:
    """The one matrix among a file's variables, or the one that is named as dictionaries are."""
    flat = [name for name, shape in shapes.items() if len(shape) == 2]
    usual = [name for name in flat if name.lower() in _USUAL_NAMES]
    names = usual or [name for name in flat if min(shapes[name]) > 1] or flat
    if len(names) != 1:
        held = f"several matrices ({', '.join(names)})" if names else "no matrix"
        raise SparsekitError(f"{path}: it holds {held}: save the dictionary alone, or name it D")
    return names[0]


def _from_npz(archive: Archive) -> tuple[str, np.ndarray]:
    if "atoms" in archive:
        name = "atoms"
    else:
        name = _choose(archive.path, {name: archive.member(name).shape for name in archive.names})
    return name, archive.array(name, _NUMBERS, (None, None))


def _from_matlab(path: str | Path, source: IO[bytes]) -> np.ndarray:
    from scipy import io, sparse

    with reading(f"{path}:", "it is damaged, or in MATLAB's format 7.3: save it again with -v7"):
        shapes = {
            name: shape for name, shape, kind in io.whosmat(source) if kind not in ("char", "cell", "struct")
        }
        name = _choose(path, shapes)
        if 8 * int(shapes[name][0]) * int(shapes[name][1]) > MOST_BYTES_AT_ONCE:
            raise SparsekitError(f"{path}: {name} has shape {shapes[name]}, which is over the limit of 2 GiB")
        matrix = io.loadmat(source, variable_names=[name])[name]
        if sparse.issparse(matrix):
            matrix = matrix.tocsc()
            matrix.check_format()
            matrix = matrix.toarray()
    if matrix.dtype.kind not in _NUMBERS:
        raise SparsekitError(f"{path}: {name} is not a matrix of numbers")
    return matrix
