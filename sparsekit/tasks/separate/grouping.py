"""Guess sources in one channel: learn sparse NMF atoms, and group those that sound alike and together."""

from typing import NamedTuple

import numpy as np
from scipy.ndimage import gaussian_filter1d

from sparsekit.learn.spectra import learn_spectra
from sparsekit.models.spectra import Spectra
from sparsekit.solvers.convolutive import TINY, ConvolutiveCode, levelled

_ATOMS_PER_SOURCE = 4
_TOGETHER_FRAMES = 3.0
_ENVELOPE_BANDS = 4.0
_TIMBRE_WEIGHT = 0.5
_ROUNDS = 20
# The evidence is weak, and an atom in the wrong group costs more than one that is shared.
_FIRMNESS = 1.5


class Groups(NamedTuple):
    """`memberships` is (groups, atoms), from the lowest sounding group up. Its columns add up to 1."""

    spectra: Spectra
    memberships: np.ndarray

    def shares(self, frames: np.ndarray) -> np.ndarray:
        """`levelled` (frames, bands) to (groups, frames, bands)."""
        code = ConvolutiveCode(frames, self.spectra.atoms).solve()
        models = np.stack([code.model(membership) for membership in self.memberships]) + TINY
        return models / models.sum(axis=0)


def group_atoms(signal: np.ndarray, rate: int, count: int) -> Groups:
    """Soft k-means on the atoms' activations and spectral envelopes."""
    spectra = learn_spectra([signal], rate, method="nmf", n_atoms=_ATOMS_PER_SOURCE * count)
    code = ConvolutiveCode(levelled(spectra.bands.forward(signal)), spectra.atoms)
    courses, shapes = code.solve().activations().T, spectra.atoms[:, 0]
    powers = np.vecdot(courses, courses)
    features = np.hstack(
        [_standard(courses, _TOGETHER_FRAMES), _TIMBRE_WEIGHT * _standard(shapes, _ENVELOPE_BANDS)]
    )
    features -= np.average(features, axis=0, weights=powers)

    seeds = [powers.argmax()]
    while len(seeds) < count:
        distances = np.min([np.linalg.norm(features - features[seed], axis=1) for seed in seeds], axis=0)
        seeds.append(np.argmax(distances * powers**0.25))
    centres = features[seeds]
    for _ in range(_ROUNDS):
        likeness = centres @ features.T
        spread = np.sqrt(np.average(likeness**2, axis=1, weights=powers))[:, None] + TINY
        odds = np.exp(np.clip(_FIRMNESS * likeness / spread, -20, 20))
        memberships = odds / odds.sum(axis=0)
        centres = (memberships * powers) @ features

    sounds = (memberships * powers) @ shapes
    pitches = sounds @ spectra.bands.frequencies / sounds.sum(axis=1)
    return Groups(spectra, memberships[np.argsort(pitches, kind="stable")])


def _standard(rows: np.ndarray, smoothing: float) -> np.ndarray:
    """Smoothed, compressed and centred rows of unit norm, whose products are then correlations."""
    roots = np.sqrt(gaussian_filter1d(rows, smoothing))
    centred = roots - roots.mean(axis=1, keepdims=True)
    return centred / (np.linalg.norm(centred, axis=1, keepdims=True) + TINY)
