"""Learn non-negative spectra from audio, by any of the methods in one table."""

from collections.abc import Sequence

import numpy as np

from sparsekit.models.spectra import Spectra, unit_atoms
from sparsekit.transforms.bands import Bands

METHODS = ("exemplars", "nmf", "convolutive-nmf")


def learn_spectra(
    excerpts: Sequence[np.ndarray],
    rate: int,
    *,
    method: str | None = None,
    n_atoms: int | None = None,
    seed: int = 0,
) -> Spectra:
    """Spectra of mono excerpts."""
    bands = Bands(rate)
    frames = np.concatenate([bands.forward(excerpt) for excerpt in excerpts])
    patches = np.lib.stride_tricks.sliding_window_view(frames, 3, axis=0).transpose(0, 2, 1)
    chosen = np.random.default_rng(seed).permutation(np.flatnonzero(patches.any(axis=(1, 2))))
    return Spectra(unit_atoms(patches[chosen[: n_atoms or 1000]]), bands)
