"""Guess sources in one channel: learn sparse NMF atoms, and group those that sound alike and together."""

import numpy as np
from scipy.cluster.hierarchy import cut_tree, linkage
from scipy.ndimage import gaussian_filter1d

from sparsekit.learn.spectra import learn_spectra
from sparsekit.models.spectra import Spectra, unit_atoms
from sparsekit.solvers.convolutive import TINY, ConvolutiveCode, levelled

_ATOMS_PER_SOURCE = 8
_TOGETHER_FRAMES = 2.0
_ENVELOPE_BANDS = 4.0
_TIMBRE_WEIGHT = 1.0


def group_atoms(signal: np.ndarray, rate: int, count: int) -> list[Spectra]:
    """`count` dictionaries for a mono signal, from the lowest sounding to the highest."""
    # Too short a signal would have fewer frames than there are atoms to start from them.
    signal = np.resize(signal, max(len(signal), count * rate // 4))
    spectra = learn_spectra([signal], rate, method="nmf", n_atoms=_ATOMS_PER_SOURCE * count)
    activations = (
        ConvolutiveCode(levelled(spectra.bands.forward(signal)), spectra.atoms).solve().activations()
    )
    courses = gaussian_filter1d(activations.T, _TOGETHER_FRAMES)
    envelopes = gaussian_filter1d(spectra.atoms[:, 0], _ENVELOPE_BANDS)
    features = np.hstack([_standard(courses), _TIMBRE_WEIGHT * _standard(envelopes)])
    labels = cut_tree(linkage(features, "ward"), count)[:, 0]
    groups = [spectra.atoms[labels == label] for label in np.unique(labels)]
    groups.sort(key=lambda atoms: np.average(spectra.bands.frequencies, weights=atoms.sum(axis=(0, 1))))
    return [Spectra(unit_atoms(atoms), spectra.bands) for atoms in groups]


def _standard(rows: np.ndarray) -> np.ndarray:
    """Compressed, centred rows of unit norm, whose distances then go by their correlations."""
    centred = np.sqrt(rows) - np.sqrt(rows).mean(axis=1, keepdims=True)
    return centred / (np.linalg.norm(centred, axis=1, keepdims=True) + TINY)
