"""Dictionary files, and what else `-d` can name: a built-in dictionary or another program's matrix."""

from collections.abc import Iterable, Mapping
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from sparsekit.errors import SparsekitError
from sparsekit.io.kinds import AUDIO, BUILT_IN, MATRIX, kind_of_file, kind_of_name
from sparsekit.io.outputs import Target
from sparsekit.io.places import open_seekable
from sparsekit.io.stored.npz import Archive, write_npz
from sparsekit.limits import HIGHEST_RATE
from sparsekit.models.dictionary import Dictionary
from sparsekit.models.spectra import Spectra
from sparsekit.transforms.builtin import builtin_atoms, is_shift_invariant

KIND, VERSION = "dictionary", 2

type AnyDictionary = Dictionary | ArrayLike | str | Path
type Dictionaries = Mapping[str, Dictionary | str | Path] | Iterable[str | Path]


def to_arrays(dictionary: Dictionary) -> dict[str, np.ndarray]:
    fields = {"atoms": dictionary.atoms, "rate": dictionary.rate, "method": dictionary.method or None}
    fields["shift_invariant"] = 1 if dictionary.shift_invariant else None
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
        found = Spectra.from_arrays(spectra) if "spectra" in spectra else None
        return Dictionary(atoms, rate, found, method, "shift_invariant" in archive)
    except SparsekitError as error:
        raise archive.error(str(error)) from None


def save_dictionary(dictionary: Dictionary, path: Target) -> None:
    """Write to a file, a pipe or `-`."""
    # Version 2 only adds shift-invariant atoms, so any other dictionary opens in any release.
    write_npz(path, KIND, VERSION if dictionary.shift_invariant else 1, to_arrays(dictionary))


def load_dictionary(
    name: str | Path, *, atoms_in: str | None = None, allow_complex: bool = False
) -> Dictionary:
    """One of our files, a built-in name such as `gabor:256x1024`, or a matrix in NPY, NPZ, MAT or CSV.

    `atoms_in`, "rows" or "columns", says where a foreign matrix has its atoms if their norms don't show it.
    """
    if kind_of_name(name) == BUILT_IN:
        atoms = builtin_atoms(str(name), allow_complex=allow_complex)
        return Dictionary(atoms, method="built-in", shift_invariant=is_shift_invariant(str(name)))
    dictionary = _read(Path(name), atoms_in)
    if np.iscomplexobj(dictionary.atoms) and not allow_complex:  # type: ignore[arg-type]
        raise SparsekitError(f"{name}: its atoms are complex, which cannot code audio: give real ones")
    return dictionary


def _read(path: Path, atoms_in: str | None) -> Dictionary:
    # Opened once, since it may be a pipe.
    with open_seekable(path) as file:
        if kind_of_file(file, path) not in (MATRIX, AUDIO):
            return from_archive(Archive(path, file).require(KIND, VERSION))
        from sparsekit.io.foreign.matrices import read_matrix

        atoms = read_matrix(path, atoms_in, file)
    try:
        return Dictionary(atoms)
    except SparsekitError as error:
        raise SparsekitError(f"{path}: {error}") from None


def as_dictionary(given: AnyDictionary, *, allow_complex: bool = False) -> Dictionary:
    """From anything that Python's functions take for one: itself, a name, or a matrix of atoms as rows."""
    if isinstance(given, str | Path):
        return load_dictionary(given, allow_complex=allow_complex)
    return given if isinstance(given, Dictionary) else Dictionary(given)  # type: ignore[arg-type]


def as_atoms(given: AnyDictionary) -> ArrayLike:
    """The waveform atoms of a dictionary or a name. A matrix is left as it is."""
    return (
        as_dictionary(given, allow_complex=True).require_atoms()
        if isinstance(given, Dictionary | str | Path)
        else given
    )


def named_spectra(dictionaries: Dictionaries) -> dict[str, Spectra]:
    """The spectra of dictionaries by name, or of files by their stems."""
    if isinstance(dictionaries, Mapping):
        pairs = list(dictionaries.items())
    elif isinstance(dictionaries, Iterable) and not isinstance(dictionaries, str):
        pairs = [(Path(each).stem if isinstance(each, str | Path) else "", each) for each in dictionaries]
    else:
        pairs = [("", dictionaries)]
    named: dict[str, Spectra] = {}
    for name, source in pairs:
        if not name or not isinstance(source, Dictionary | str | Path):
            raise SparsekitError("give the dictionaries as a list of files, or as {name: dictionary}")
        if name.casefold() in map(str.casefold, named):
            raise SparsekitError(
                f"two dictionaries are named {name}, so their results would be too: rename one"
            )
        dictionary = source if isinstance(source, Dictionary) else load_dictionary(source)
        try:
            named[name] = dictionary.require_spectra()
        except SparsekitError as error:
            raise SparsekitError(f"{name}: {error}") from None
    return named
