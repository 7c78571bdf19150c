"""Non-negative atoms: short runs of spectrogram frames, with the analysis that made them."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace

import numpy as np

from sparsekit.errors import SparsekitError
from sparsekit.transforms.bands import Bands

MOST_ATOMS = 8192
MOST_CONTEXT = 16
# Each stored setting, with the kinds of dtype that it may have.
_SETTINGS = {"rate": "iu", "seconds": "f", "width": "f", "exemplars": "iu"}


@dataclass(frozen=True, eq=False)
class Spectra:
    """`atoms` is (atoms, context, bands) in float32: each atom is `context` successive frames of `bands`.

    `exemplars` are whole moments of the source, at their own levels. Other atoms are parts to be added up.
    """

    atoms: np.ndarray
    bands: Bands
    exemplars: bool = False

    def __post_init__(self) -> None:
        atoms, count = np.asarray(self.atoms), len(self.bands.frequencies)
        if atoms.dtype.kind not in "fiu" or atoms.ndim != 3 or atoms.shape[2] != count:
            raise SparsekitError(
                f"spectra must be real, as (atoms, context, {count}), not {atoms.dtype} {atoms.shape}"
            )
        if not (1 <= len(atoms) <= MOST_ATOMS and 1 <= atoms.shape[1] <= MOST_CONTEXT):
            raise SparsekitError(
                f"spectra have 1 to {MOST_ATOMS} atoms of 1 to {MOST_CONTEXT} frames, not {atoms.shape[:2]}"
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
        """The atoms for audio at another rate: the bands that both rates have, which are the lowest."""
        return self.atoms[..., : len(replace(self.bands, rate=rate).frequencies)]

    def to_arrays(self) -> dict[str, np.ndarray]:
        settings = asdict(self.bands) | {"exemplars": int(self.exemplars)}
        return {"spectra": self.atoms} | {f"spectra_{name}": np.array(settings[name]) for name in _SETTINGS}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> Spectra:
        """The inverse of `to_arrays`, for arrays that hold "spectra". Other names are ignored."""
        settings = {}
        for name, kinds in _SETTINGS.items():
            value = arrays.get(f"spectra_{name}")
            if value is None or value.shape or value.dtype.kind not in kinds:
                raise SparsekitError(f"spectra_{name} is missing or damaged: learn the dictionary again")
            settings[name] = value.item()
        exemplars = bool(settings.pop("exemplars"))
        return cls(arrays["spectra"], Bands(**settings), exemplars)


def unit_atoms(atoms: np.ndarray) -> np.ndarray:
    """(atoms, context, bands) with each atom scaled to unit norm. Empty atoms stay empty."""
    norms = np.sqrt(np.einsum("acb,acb->a", atoms, atoms, dtype=float))
    return atoms / np.where(norms > 0, norms, 1).astype(atoms.dtype)[:, None, None]
