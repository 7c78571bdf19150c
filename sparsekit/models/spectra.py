"""Non-negative atoms: short runs of spectrogram frames, with the analysis that made them."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from sparsekit.errors import SparsekitError
from sparsekit.transforms.bands import LOWEST_RATE, Bands

MOST_ATOMS = 16384
MOST_CONTEXT = 32
_SETTING_RANGES = {
    "rate": (LOWEST_RATE, 384_000),
    "seconds": (0.008, 0.256),
    "overlap": (2, 8),
    "width": (0.005, 0.25),
    "exponent": (0.25, 2.0),
}


@dataclass(frozen=True, eq=False)
class Spectra:
    """`atoms` is (atoms, context, bands) in float32: each atom is `context` successive frames of `bands`."""

    atoms: np.ndarray
    bands: Bands

    def __post_init__(self) -> None:
        for name, (low, high) in _SETTING_RANGES.items():
            if not low <= (value := getattr(self.bands, name)) <= high:
                raise SparsekitError(f"the {name} of spectra must be from {low} to {high}, not {value}")
        atoms, count = np.asarray(self.atoms), len(self.bands.frequencies)
        if atoms.dtype.kind not in "fiu" or atoms.ndim != 3 or atoms.shape[2] != count:
            raise SparsekitError(
                f"spectra must be real, as (atoms, context, {count}), not {atoms.dtype} {atoms.shape}"
            )
        if not (1 <= len(atoms) <= MOST_ATOMS and 1 <= atoms.shape[1] <= MOST_CONTEXT):
            raise SparsekitError(
                f"spectra can have 1 to {MOST_ATOMS} atoms of 1 to {MOST_CONTEXT} frames, not {atoms.shape[:2]}"
            )
        if not (atoms.min() >= 0 and 0 < atoms.max() <= np.finfo(np.float32).max):
            raise SparsekitError("spectra must be finite, non-negative and not all zero: learn them again")
        object.__setattr__(self, "atoms", np.ascontiguousarray(atoms, np.float32))

    @property
    def rate(self) -> int:
        return self.bands.rate

    @property
    def context(self) -> int:
        return self.atoms.shape[1]

    @property
    def matrix(self) -> np.ndarray:
        """One atom per row, with unit norm."""
        return unit_atoms(self.atoms).reshape(len(self.atoms), -1)

    def atoms_at(self, rate: int) -> np.ndarray:
        """Unit atoms for audio at another rate: the bands that both rates have, which are the lowest."""
        return unit_atoms(self.atoms[..., : len(replace(self.bands, rate=rate).frequencies)])

    def to_arrays(self) -> dict[str, np.ndarray]:
        settings = {f"spectra_{name}": np.array(getattr(self.bands, name)) for name in _SETTING_RANGES}
        return {"spectra": self.atoms, **settings}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> "Spectra":
        """The inverse of `to_arrays`, for arrays that hold "spectra". Other names are ignored."""
        settings = {}
        for name, (low, _) in _SETTING_RANGES.items():
            value = arrays.get(f"spectra_{name}")
            if value is None or value.shape or value.dtype.kind not in ("iu" if type(low) is int else "fiu"):
                raise SparsekitError(f"spectra_{name} is missing or not one {type(low).__name__}")
            settings[name] = value.item()
        return cls(arrays["spectra"], Bands(**settings))


def unit_atoms(atoms: np.ndarray) -> np.ndarray:
    """(atoms, context, bands) with each atom scaled to unit norm. Empty atoms stay empty."""
    norms = np.sqrt(np.einsum("acb,acb->a", atoms, atoms, dtype=float))
    return atoms / np.where(norms > 0, norms, 1).astype(atoms.dtype)[:, None, None]
