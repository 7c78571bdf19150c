"""NPZ files that name their kind and version, repeat byte for byte, and are checked before they are read."""

import math
import os
import shutil
import tempfile
import tokenize
import zipfile
import zlib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Self

import numpy as np
from numpy.lib import format as npy
from numpy.typing import ArrayLike, DTypeLike

from sparsekit.errors import SparsekitError
from sparsekit.io.outputs import Target, new_file
from sparsekit.io.places import open_seekable

MOST_BYTES_AT_ONCE = 1 << 31
_IN_MEMORY_BYTES = 1 << 22
_DEFLATE_RATIO = 1032  # the most that deflate can shrink anything
_KIND_WORDS = {
    "f": "floats",
    "c": "complex numbers",
    "i": "integers",
    "u": "integers",
    "b": "flags",
    "U": "text",
}
# What zipfile and numpy raise on bytes that are not what they claim to be.
_DAMAGE = (
    *(zipfile.BadZipFile, zlib.error, tokenize.TokenError, EOFError, OSError),
    *(OverflowError, RuntimeError, SyntaxError, TypeError, ValueError),
)

type Shape = Sequence[int | None]


def _refuse_infinite(array: np.ndarray) -> None:
    if array.dtype.kind in "fc" and not np.isfinite(array).all():
        raise SparsekitError("the result has NaN or infinite values, and was not written")


class Spool:
    """A member for `write_npz` that grows by rows, on disk once it is large."""

    def __init__(self, dtype: DTypeLike, row_shape: tuple[int, ...] = ()) -> None:
        self.dtype, self._row_shape, self._rows = np.dtype(dtype), row_shape, 0
        self._file = tempfile.SpooledTemporaryFile(_IN_MEMORY_BYTES)  # noqa: SIM115

    def __len__(self) -> int:
        return self._rows

    def append(self, rows: ArrayLike) -> None:
        array = np.asarray(rows, self.dtype).reshape(-1, *self._row_shape)
        _refuse_infinite(array)
        self._file.write(array.tobytes())
        self._rows += len(array)

    @property
    def nbytes(self) -> int:
        return self._file.tell()

    def drain(self, member: IO[bytes]) -> None:
        shape = (self._rows, *self._row_shape)
        npy.write_array_header_1_0(member, {"descr": self.dtype.str, "fortran_order": False, "shape": shape})
        with self._file as file:
            file.seek(0)
            shutil.copyfileobj(file, member)


def write_npz(
    target: Target,
    kind: str,
    version: int,
    arrays: Mapping[str, ArrayLike | Spool],
    *,
    compress: bool = False,
) -> int:
    """Write to a file, a pipe or `-`, and return the size in bytes."""
    # zipfile lays a file out in another way when it cannot seek.
    with tempfile.SpooledTemporaryFile(_IN_MEMORY_BYTES) as draft:
        with zipfile.ZipFile(draft, "w") as archive:
            for name, value in {"kind": kind, "version": version, **arrays}.items():
                array = value if isinstance(value, Spool) else np.asarray(value, order="C")
                if isinstance(array, np.ndarray):
                    _refuse_infinite(array)
                entry = zipfile.ZipInfo(f"{name}.npy")  # dated 1980, where savez would read the clock
                entry.compress_type = zipfile.ZIP_DEFLATED if compress else zipfile.ZIP_STORED
                entry.file_size = array.nbytes  # by which zipfile chooses 64-bit sizes
                with archive.open(entry, "w") as member:
                    if isinstance(array, Spool):
                        array.drain(member)
                    else:
                        npy.write_array(member, array, allow_pickle=False)
        size = draft.tell()
        draft.seek(0)
        with new_file(target) as file:
            shutil.copyfileobj(draft, file)
    return size


@contextmanager
def reading(label: str, problem: str = "is damaged: make or copy the file again") -> Iterator[None]:
    """Turn whatever a library raises on a damaged file into one line."""
    try:
        yield
    except SparsekitError:
        raise
    except _DAMAGE:
        raise SparsekitError(f"{label} {problem}") from None


class Member:
    """An array in NPY form whose header has been checked against its `size` in bytes. Rows come in order."""

    def __init__(self, stream: IO[bytes], size: int, label: str) -> None:
        self._stream, self._label, self._taken = stream, label, 0
        with reading(label):
            is_first_version = npy.read_magic(stream) == (1, 0)
            read_header = npy.read_array_header_1_0 if is_first_version else npy.read_array_header_2_0
            self.shape, self._by_columns, self.dtype = read_header(stream)
        if self.dtype.hasobject:
            raise SparsekitError(f"{label} is a pickle, which could run code: save a plain array of numbers")
        declared = math.prod(self.shape) * self.dtype.itemsize
        if declared != size - stream.tell() or not all(0 <= side < 1 << 48 for side in self.shape):
            raise SparsekitError(f"{label} declares shape {self.shape} in {size} bytes: the file is damaged")

    def __len__(self) -> int:
        return self.shape[0] if self.shape else 1

    def expect(self, kinds: str, shape: Shape | None) -> Self:
        """Refuse a dtype outside numpy's `kinds`, or another shape. None stands for any length or shape."""
        if self.dtype.kind not in kinds or not self.dtype.itemsize:
            raise SparsekitError(f"{self._label} holds {self.dtype}, not {_KIND_WORDS[kinds[0]]}")
        if shape is not None and (
            len(shape) != len(self.shape)
            or any(wanted not in (None, found) for wanted, found in zip(shape, self.shape, strict=True))
        ):
            wanted = str(tuple(shape)).replace("None", "any")
            raise SparsekitError(f"{self._label} has shape {self.shape}, not {wanted}")
        return self

    def take(self, rows: int) -> np.ndarray:
        """The next rows."""
        if not 0 <= rows <= len(self) - self._taken or (self._by_columns and rows != len(self)):
            raise SparsekitError(f"{self._label} does not fit the rest of the file, which is damaged")
        self._taken += rows
        shape = (int(rows), *self.shape[1:])
        if math.prod(shape) * self.dtype.itemsize > MOST_BYTES_AT_ONCE:
            raise SparsekitError(f"{self._label} has shape {self.shape}, which is over the limit of 2 GiB")
        with reading(self._label):
            flat = np.empty(math.prod(shape), self.dtype)
            octets = flat.view(np.uint8)
            for start in range(0, len(octets), _IN_MEMORY_BYTES):
                piece = octets[start : start + _IN_MEMORY_BYTES]
                if self._stream.readinto(piece) != len(piece):  # type: ignore[attr-defined]
                    raise EOFError
        if flat.dtype.kind in "fc" and not np.isfinite(flat).all():
            raise SparsekitError(f"{self._label} has NaN or infinite values: replace them")
        array = flat.reshape(shape, order="F" if self._by_columns else "C")
        return np.ascontiguousarray(array, self.dtype.newbyteorder("="))

    def read(self) -> np.ndarray:
        return self.take(len(self)).reshape(self.shape)


class Archive:
    """An NPZ file, pipe or `-`, open for reading. `kind` is None in one that another program wrote.

    Arrays come back finite, contiguous and in native byte order. Errors begin with the path.
    """

    def __init__(self, path: str | Path, file: IO[bytes] | None = None) -> None:
        self.path = Path(path)
        self._file = file or open_seekable(self.path)
        try:
            self._size = self._file.seek(0, os.SEEK_END)
            with reading(f"{path}:", "it is not an NPZ file, or is cut short: give one that sparsekit wrote"):
                self._zip = zipfile.ZipFile(self._file)
            self.names = [name.removesuffix(".npy") for name in self._zip.namelist() if name.endswith(".npy")]
            self.kind = self.text("kind") if "kind" in self and "version" in self else None
            self.version = self.integer("version", 1, 1 << 31) if self.kind else 0
        except BaseException:
            self._file.close()
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._file.close()

    def __contains__(self, name: str) -> bool:
        return name in self.names

    def error(self, problem: str) -> SparsekitError:
        return SparsekitError(f"{self.path}: {problem}")

    def require(self, kind: str, newest_version: int) -> Self:
        if self.kind != kind:
            found = f"a {self.kind}" if self.kind else "another program's arrays"
            raise self.error(f"it holds {found}, not a {kind}: `sparsekit info` describes a file")
        if self.version > newest_version:
            raise self.error(
                f"its format is version {self.version}, after {newest_version}: upgrade sparsekit"
            )
        return self

    def member(self, name: str) -> Member:
        """For reading a piece at a time. Several may be open at once."""
        if name not in self:
            raise self.error(f"it has no array named {name!r}: make the file again")
        entry, label = self._zip.getinfo(f"{name}.npy"), f"{self.path}: {name!r}"
        with reading(label):
            ratio = {zipfile.ZIP_STORED: 1, zipfile.ZIP_DEFLATED: _DEFLATE_RATIO}.get(entry.compress_type, 0)
            if entry.file_size > ratio * min(entry.compress_size, self._size):
                raise zipfile.BadZipFile
            return Member(self._zip.open(entry), entry.file_size, label)

    def array(self, name: str, kinds: str = "f", shape: Shape | None = None) -> np.ndarray:
        return self.member(name).expect(kinds, shape).read()

    def text(self, name: str) -> str:
        member = self.member(name).expect("U", ())
        with reading(f"{self.path}: {name!r}"):
            return (
                member.read()
                .astype(member.dtype.newbyteorder("<"))
                .tobytes()
                .decode("utf-32-le")
                .rstrip("\0")
            )

    def integer(self, name: str, low: int, high: int) -> int:
        return int(self._scalar(name, "iu", low, high))

    def number(self, name: str, low: float = -math.inf, high: float = math.inf) -> float:
        return float(self._scalar(name, "fiu", low, high))

    def _scalar(self, name: str, kinds: str, low: float, high: float) -> float:
        value = self.array(name, kinds, ()).item()
        if not low <= value <= high:
            raise self.error(f"{name!r} is {value}, not from {low} to {high}: make the file again")
        return value
