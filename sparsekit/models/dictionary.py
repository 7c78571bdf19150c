"""What `learn-dict` makes and `-d` names."""

from dataclasses import dataclass
from numbers import Integral

import numpy as np

from sparsekit.errors import SparsekitError
from sparsekit.limits import HIGHEST_RATE
from sparsekit.models.rows import as_array, as_rows
from sparsekit.models.spectra import Spectra

MOST_SHIFT_TABLE = 1 << 26  # atoms² * samples, at which the table of their products takes 512 MB


def check_table_size(count: int, size: int) -> None:
    if count**2 * size > MOST_SHIFT_TABLE:
        raise SparsekitError(
            f"{count} shift-invariant atoms of {size} samples are too many: "
            f"at that length the most is {int((MOST_SHIFT_TABLE / size) ** 0.5)}"
        )


@dataclass(frozen=True, eq=False)
class Dictionary:
    """Waveform atoms, non-negative spectra, or both.

    `atoms` has one atom per row. Learned ones have unit norm, and suit frames under a sine window. They are
    complex only for measuring. A dictionary with no `rate`, such as a built-in one, suits audio at any.
    `shift_invariant` atoms are not for frames: each may start at any sample.
    """

    atoms: np.ndarray | None
    rate: int | None = None
    spectra: Spectra | None = None
    method: str = ""
    shift_invariant: bool = False

    def __post_init__(self) -> None:
        if self.atoms is not None:
            atoms = as_array(self.atoms, "atoms")
            real_part = as_rows(atoms.real, "atoms")
            if not (np.isfinite(atoms).all() and atoms.any()):
                raise SparsekitError("the atoms must be finite, and not all zero")
            object.__setattr__(self, "atoms", atoms if np.iscomplexobj(atoms) else real_part)
            if self.shift_invariant:
                check_table_size(*as_rows(atoms, "shift-invariant atoms").shape)
        elif self.spectra is None or self.shift_invariant:
            raise SparsekitError("a dictionary needs waveform atoms or spectra, and this has neither")
        if self.rate is not None and not (isinstance(self.rate, Integral) and 1 <= self.rate <= HIGHEST_RATE):
            raise SparsekitError(f"the sample rate must be from 1 to {HIGHEST_RATE} Hz, not {self.rate}")

    def require_atoms(self) -> np.ndarray:
        if self.atoms is None:
            raise SparsekitError(
                "the dictionary has only spectra: learn one with no --method for waveform atoms"
            )
        return self.atoms

    def require_frame_atoms(self) -> np.ndarray:
        if self.shift_invariant:
            raise SparsekitError(
                "its atoms are shift-invariant, and this takes atoms for frames: learn those"
            )
        return self.require_atoms()

    def require_spectra(self) -> Spectra:
        if self.spectra is None:
            raise SparsekitError(
                "the dictionary has only waveform atoms: learn one with no --method for spectra"
            )
        return self.spectra
