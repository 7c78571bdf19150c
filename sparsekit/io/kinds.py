"""The one place that says what kind of thing a name stands for. A file is known by its content."""

from pathlib import Path
from typing import IO

from sparsekit.io.audio.form import suffix_of
from sparsekit.io.places import is_stream

AUDIO, MATRIX, BUILT_IN, SPEECH = "audio", "matrix", "built-in", "speech"

_ZIP = b"PK\3\4"
_MATRIX_SIGNATURES = (b"\x93NUMPY", b"MATLAB ", b"%%MatrixMarket", b"# Created by Octave")
# Text and MATLAB's oldest files have no signature.
MATRIX_SUFFIXES = frozenset({"npz", "npy", "mat", "csv", "tsv", "mtx"})


def kind_of_name(name: str | Path) -> str | None:
    """BUILT_IN or SPEECH for a name that stands for no file, or else None. A file comes first."""
    from sparsekit.transforms.builtin import is_builtin

    if Path(name).is_file() or is_stream(Path(name)):
        return None
    return SPEECH if str(name) == SPEECH else BUILT_IN if is_builtin(str(name)) else None


def kind_of_file(file: IO[bytes], path: Path) -> str:
    """The kind that one of our NPZ files states, MATRIX for another program's arrays, or else AUDIO."""
    file.seek(0)
    head = file.read(32)
    kind = MATRIX if head.startswith(_MATRIX_SIGNATURES) or suffix_of(path) in MATRIX_SUFFIXES else AUDIO
    if head.startswith(_ZIP):
        from sparsekit.io.stored.npz import Archive

        kind = Archive(path, file).kind or MATRIX
    file.seek(0)
    return kind
