"""Matrices from MATLAB and Octave, and in the Matrix Market format.

scipy's readers can crash on a damaged file, so they run in a process of their own: this module, as a program.
"""

import io
import re
import subprocess
import sys
from pathlib import Path
from typing import IO, Any

import numpy as np

from sparsekit.errors import SparsekitError
from sparsekit.io.foreign.variables import NUMBERS, choose
from sparsekit.io.stored.npz import MOST_BYTES_AT_ONCE

MARKET, OCTAVE = b"%%MatrixMarket", b"# Created by Octave"
_REFUSED = 3  # the program's status when its output is a message
_DAMAGED = "it is damaged, or in MATLAB's format 7.3: save it again, in MATLAB with -v7"
_OCTAVE_MATRIX = re.compile(
    r"# name: (.*)\n# type: (?:float )?(?:complex )?matrix\n# rows: (\d+)\n# columns: (\d+)\n([^#]*)"
)


def read_by_scipy(path: str | Path, source: IO[bytes]) -> np.ndarray:
    command = [sys.executable, "-P", "-m", __name__]
    done = subprocess.run(command, input=source.read(), capture_output=True)
    if done.returncode == _REFUSED:
        raise SparsekitError(f"{path}{done.stdout.decode()}")
    if done.returncode:
        raise SparsekitError(f"{path}: {_DAMAGED}")
    return np.load(io.BytesIO(done.stdout))


def read_octave_text(path: str | Path, source: IO[bytes]) -> np.ndarray:
    text = source.read().decode(errors="replace").replace("\r\n", "\n")
    found = {
        name: ((int(rows), int(columns)), body) for name, rows, columns, body in _OCTAVE_MATRIX.findall(text)
    }
    name = choose(path, {name: shape for name, (shape, _) in found.items()})
    shape, body = found[name]
    try:
        numbers = np.array(re.sub("[(,)]", " ", body).split(), float)
        return (numbers.view(complex) if "(" in body else numbers).reshape(shape)
    except ValueError:
        raise SparsekitError(f"{path}: {name} does not hold {shape} numbers: save it again") from None


def _read(source: io.BytesIO) -> np.ndarray:
    from scipy import io as formats
    from scipy import sparse

    matrix: Any
    if source.getvalue().startswith(MARKET):
        _check_size(formats.mminfo(io.BytesIO(source.getvalue()))[:2])
        matrix = formats.mmread(source)
    else:
        variables = formats.whosmat(source)
        shapes = {name: shape for name, shape, kind in variables if kind not in ("char", "cell", "struct")}
        _check_size(shapes[name := choose("", shapes)])
        matrix = formats.loadmat(source, variable_names=[name])[name]
    if sparse.issparse(matrix):
        matrix = matrix.tocsc()
        matrix.check_format()
        matrix = matrix.toarray()
    if matrix.dtype.kind not in NUMBERS:
        raise SparsekitError(": it is not a matrix of numbers")
    return matrix


def _check_size(shape: tuple[int, int]) -> None:
    if 8 * int(shape[0]) * int(shape[1]) > MOST_BYTES_AT_ONCE:
        raise SparsekitError(f": its matrix has shape {shape}, which is over the limit of 2 GiB")


if __name__ == "__main__":
    try:
        np.save(result := io.BytesIO(), _read(io.BytesIO(sys.stdin.buffer.read())))
    except SparsekitError as error:
        sys.stdout.buffer.write(str(error).encode(errors="replace"))
        sys.exit(_REFUSED)
    sys.stdout.buffer.write(result.getvalue())
