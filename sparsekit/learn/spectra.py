"""Learn non-negative spectra from audio, by any of the methods in one table."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from sparsekit.errors import SparsekitError
from sparsekit.learn.exemplars import draw_exemplars
from sparsekit.learn.nmf import online_nmf, sparse_nmf
from sparsekit.models.spectra import MOST_ATOMS, Spectra, unit_atoms
from sparsekit.solvers.convolutive import levelled
from sparsekit.threads import serial_blas
from sparsekit.transforms.bands import Bands

# Multiplicative updates can't raise a zero, so starting atoms get this share of the mean spectrum.
_STARTING_BLUR = 0.3


class Method(NamedTuple):
    """Default sizes, and what makes better atoms of (frames, starting atoms, generator), if anything."""

    n_atoms: int
    context: int
    improve: Callable[[np.ndarray, np.ndarray, np.random.Generator], np.ndarray] | None


METHODS = {
    "exemplars": Method(1000, 5, None),
    "nmf": Method(64, 1, lambda frames, atoms, _: sparse_nmf(frames, atoms)),
    "convolutive-nmf": Method(64, 3, online_nmf),
}


def learn_spectra(
    excerpts: Sequence[np.ndarray],
    rate: int,
    *,
    method: str | None = None,
    n_atoms: int | None = None,
    seed: int = 0,
    init: Spectra | None = None,
) -> Spectra:
    """Spectra of mono excerpts: exemplars, unless `method` says otherwise.

    Short audio gives fewer atoms than asked for. The NMFs go on from `init`, and keep its sizes. Exemplars
    are drawn from those of `init` and the new audio together.
    """
    if method is not None and method not in METHODS:
        raise SparsekitError(f"spectra are learned by {', '.join(METHODS)}, not by {method!r}")
    if n_atoms is not None and not 1 <= n_atoms <= MOST_ATOMS:
        raise SparsekitError(f"spectra can have 1 to {MOST_ATOMS} atoms, not {n_atoms}")
    if init is not None and init.rate != rate:
        raise SparsekitError(f"the starting spectra are for {init.rate} Hz, not {rate} Hz: use that rate")
    peak = max((float(np.abs(excerpt).max(initial=0)) for excerpt in excerpts), default=0)
    if not peak:
        raise SparsekitError("the audio is silent: there are no spectra to learn")

    default_atoms, context, improve = METHODS[method or "exemplars"]
    bands, rng = init.bands if init else Bands(rate), np.random.default_rng(seed)
    with serial_blas():
        frames = np.concatenate([bands.forward(np.asarray(each / peak, np.float32)) for each in excerpts])
        frames /= frames.mean()
        atoms = draw_exemplars(frames, n_atoms or default_atoms, init.context if init else context, rng)
        if improve:
            start = init.atoms if init else atoms + _STARTING_BLUR * frames.mean(axis=0)
            return Spectra(improve(levelled(frames), unit_atoms(start), rng), bands)
    if init and init.exemplars:
        atoms = rng.permutation(np.concatenate([init.atoms, atoms]))[: n_atoms or default_atoms]
    return Spectra(atoms, bands, exemplars=True)
