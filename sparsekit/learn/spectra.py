"""Learn non-negative spectra from audio."""

from collections.abc import Sequence

import numpy as np

from sparsekit.errors import SparsekitError
from sparsekit.learn.exemplars import draw_exemplars
from sparsekit.learn.table import find_learner
from sparsekit.models.spectra import MOST_ATOMS, Spectra, unit_atoms
from sparsekit.solvers.convolutive import levelled
from sparsekit.threads import serial_blas
from sparsekit.transforms.bands import Bands

# Multiplicative updates can't raise a zero, so starting atoms get this share of the mean spectrum.
_STARTING_BLUR = 0.3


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

    Short audio gives fewer atoms than asked for. The NMFs go on from the atoms of an NMF `init`. Exemplars
    are drawn from those of `init` and the new audio together.
    """
    learner = find_learner(method or "exemplars", "spectra")
    if n_atoms is not None and not 1 <= n_atoms <= MOST_ATOMS:
        raise SparsekitError(f"spectra can have 1 to {MOST_ATOMS} atoms, not {n_atoms}")
    if init is not None and init.rate != rate:
        raise SparsekitError(f"the starting spectra are for {init.rate} Hz, not {rate} Hz: use that rate")
    peak = max((float(np.abs(excerpt).max(initial=0)) for excerpt in excerpts), default=0)
    if not peak:
        raise SparsekitError("the audio is silent: there are no spectra to learn")

    goes_on = init is not None and init.exemplars == (learner.function is None)
    count, context = n_atoms or learner.usual_atoms, init.context if init and goes_on else learner.context
    bands, rng = init.bands if init else Bands(rate), np.random.default_rng(seed)
    with serial_blas():
        frames = np.concatenate([bands.forward(np.asarray(each / peak, np.float32)) for each in excerpts])
        frames /= frames.mean()
        atoms = draw_exemplars(frames, count, context, rng)
        if improve := learner.load():
            start = atoms + _STARTING_BLUR * frames.mean(axis=0)
            if init and goes_on:
                start = np.concatenate([unit_atoms(init.atoms), unit_atoms(start)])[
                    : n_atoms or len(init.atoms)
                ]
            return Spectra(improve(levelled(frames), unit_atoms(start), rng), bands)
    if init and goes_on:
        atoms = rng.permutation(np.concatenate([init.atoms, atoms]))[:count]
    return Spectra(atoms, bands, exemplars=True)
