"""Dictionary files, and what else `-d` can name: a built-in dictionary or another program's matrix."""

import zipfile
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from sparsekit.errors import SparsekitError
from sparsekit.io.npz import Archive, write_npz
from sparsekit.io.places import open_seekable
from sparsekit.limits import HIGHEST_RATE
from sparsekit.models.dictionary import Dictionary
from sparsekit.models.spectra import Spectra
from sparsekit.transforms.builtin import builtin_atoms, is_builtin

KIND, VERSION = "dictionary", 1


def to_arrays(dictionary: Dictionary) -> dict[str, np.ndarray]:
    fields = {"atoms": dictionary.atoms, "rate": dictionary.rate, "method": dictionary.method or None}
    arrays = {name: np.asarray(value) for name, value in fields.items() if value is not None}
    return {**arrays, **(dictionary.spectra.to_arrays() if dictionary.spectra else {})}


def from_archive(archive: Archive) -> Dictionary:
    """The dictionary in any NPZ that holds the arrays of `to_arrays`."""
    atoms = archive.array("atoms", "fciub", (None, None)) if "atoms" in archive else None
    rate = archive.integer("rate", 1, HIGHEST_RATE) if "rate" in archive else None
    method = archive.text("method") if "method" in archive else ""
    spectra: Mapping[str, np.ndarray] = {
        name: archive.array(name, "fiu") for name in archive.names if name.startswith("spectra")
    }
    try:
        return Dictionary(atoms, rate, Spectra.from_arrays(spectra) if "spectra" in spectra else None, method)
    except SparsekitError as error:
        raise archive.error(str(error)) from None


def save_dictionary(dictionary: Dictionary, path: str | Path) -> None:
    """Write to a file, a pipe or `-`."""
    write_npz(path, KIND, VERSION, to_arrays(dictionary))


def load_dictionary(
    name: str | Path, *, atoms_in: str | None = None, allow_complex: bool = False
) -> Dictionary:
    """One of our files, a built-in name such as `gabor:256x1024`, or a matrix in NPY, NPZ, MAT or CSV.

    `atoms_in`, "rows" or "columns", says where a foreign matrix has its atoms if their norms don't show it.
    """
    if not Path(name).is_file() and is_builtin(str(name)):
        return Dictionary(builtin_atoms(str(name), allow_complex=allow_complex), method="built-in")
    dictionary = _read(Path(name), atoms_in)
    if np.iscomplexobj(dictionary.atoms) and not allow_complex:  # type: ignore[arg-type]
        raise SparsekitError(f"{name}: its atoms are complex, which only `coherence` takes: give real ones")
    return dictionary


def _read(path: Path, atoms_in: str | None) -> Dictionary:
    # Opened once, since it may be a pipe.
    with open_seekable(path) as file:
        if zipfile.is_zipfile(file) and (archive := Archive(path, file)).kind:
            return from_archive(archive.require(KIND, VERSION))
        from sparsekit.io.matrices import read_matrix

        file.seek(0)
        atoms = read_matrix(path, atoms_in, file)
    try:
        return Dictionary(atoms)
    except SparsekitError as error:
        raise SparsekitError(f"{path}: {error}") from None
