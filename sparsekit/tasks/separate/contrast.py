"""Learn sources against each other, from mixtures of their exemplars.

Coding a mixture by each source's atoms says what a source could have played, and so goes wrong where sources
are alike. Here a second, shared dictionary is fitted to tell them apart: a patch's code is its thresholded
correlation with those atoms, and each atom votes on every band's owner. Where the evidence is weak, the votes
fall back on the sources' usual shares.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from sparsekit.solvers.convolutive import TINY, levelled, patches_of

_ATOMS = 160
_BATCH = 128
_STEPS_PER_SOURCE = 280
_LEARNING_RATE = 0.01
_LOUDNESS_BIAS = 0.75
# The exemplars are few, and what is learned from them is surer than it should be of new audio.
_DECAY = 0.2
_CONFIDENCE = 0.85
_FLOOR = np.float32(0.02)  # of a patch's mean power: detail below it is mostly noise
_LEVEL_SPREAD_DB = 3.0
_SOURCES_AT_ONCE = 2.5
_MOST_PRESENCE = 0.97
# A source will play notes that its exemplars lack, so a share of them is moved by up to so many semitones.
_TRANSPOSED, _SEMITONES = 0.35, 3
_INTERFERENCE = 0.6  # of what two pure tones would have: a band's bins partly average it out


class Contrast(NamedTuple):
    """`atoms` is (context * bands, atoms) and `votes` (atoms, sources * bands), each with a row of biases."""

    context: int
    centre: np.ndarray
    atoms: np.ndarray
    votes: np.ndarray

    def shares(self, frames: np.ndarray) -> np.ndarray:
        """`levelled` (frames, bands) to each source's share of their power, as (sources, frames, bands)."""
        return self.forward(patches_of(frames**2, self.context))[2]

    def forward(self, powers: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The features, codes and shares of patches of power."""
        features = _with_ones(_shapes(powers) - self.centre)
        codes = _with_ones(np.maximum(features @ self.atoms, 0))
        scores = (
            (codes @ self.votes).reshape(len(powers), -1, len(self.centre) // self.context).swapaxes(0, 1)
        )
        odds = np.exp(np.maximum(scores - scores.max(axis=0), np.log(TINY)))
        return features, codes, odds / odds.sum(axis=0)


def learn_contrast(exemplars: Sequence[np.ndarray], frequencies: np.ndarray) -> Contrast:
    """Fit to each source's (exemplars, context, bands), by AdamW on the cross-entropy of the shares."""
    rng = np.random.default_rng(0)
    _, context, bands = exemplars[0].shape
    powers = [np.square(levelled(each)) for each in exemplars]
    powers = [each / each.mean() for each in powers]
    centre = np.mean([_shapes(_mixtures(powers, frequencies, rng)[0]).mean(axis=0) for _ in range(4)], axis=0)
    atoms = rng.standard_normal((len(centre) + 1, _ATOMS), np.float32) / len(centre) ** 0.5
    contrast = Contrast(context, centre, atoms, np.zeros((_ATOMS + 1, len(powers) * bands), np.float32))

    means, squares = ([np.zeros_like(atoms), np.zeros_like(contrast.votes)] for _ in range(2))
    steps = _STEPS_PER_SOURCE * len(powers)
    for step in range(steps):
        rate = _LEARNING_RATE * (1 - step / steps) * (1 - 0.99 ** (step + 1)) ** 0.5
        gradients = _gradients(contrast, *_mixtures(powers, frequencies, rng))
        for weights, gradient, mean, square in zip(contrast[2:], gradients, means, squares, strict=True):
            mean += 0.1 * (gradient - mean)
            square += 0.01 * (gradient**2 - square) + TINY**2
            weights -= rate * mean / np.sqrt(square)
            weights[:-1] *= 1 - _DECAY * rate
    return contrast._replace(votes=_CONFIDENCE * contrast.votes)


def _mixtures(
    powers: Sequence[np.ndarray], frequencies: np.ndarray, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """A batch of mixed patches, and each source's power in their middle frames."""
    shape = (len(powers), _BATCH, 1, 1)
    present = rng.random(shape) < min(_MOST_PRESENCE, _SOURCES_AT_ONCE / len(powers))
    gains = np.float32(present * 10 ** (rng.normal(0, _LEVEL_SPREAD_DB, shape) / 10))
    sources = gains * np.stack([each[rng.integers(len(each), size=_BATCH)] for each in powers])
    for moved in sources[:, : round(_TRANSPOSED * _BATCH)]:
        semitones = int(rng.choice([-1, 1]) * rng.integers(1, _SEMITONES + 1))
        moved[:] = _transposed(moved, frequencies, semitones)
    mixed = sources[0].copy()
    for source in sources[1:]:
        beats = np.cos(np.float32(np.pi) * rng.random(mixed.shape, np.float32))
        mixed += source + 2 * _INTERFERENCE * np.sqrt(mixed * source) * beats
    return mixed.reshape(_BATCH, -1), sources[:, :, sources.shape[2] // 2]


def _transposed(powers: np.ndarray, frequencies: np.ndarray, semitones: int) -> np.ndarray:
    places = np.interp(frequencies * 2 ** (semitones / 12), frequencies, np.arange(len(frequencies)))
    lower, part = places.astype(int), (places % 1).astype(np.float32)
    return powers.take(lower, -1) * (1 - part) + powers.take(lower + 1, -1, mode="clip") * part


def _gradients(contrast: Contrast, mixed: np.ndarray, truth: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    features, codes, shares = contrast.forward(mixed)
    total = truth.sum(axis=0)
    # If each band counted by its whole power, a few loud ones would be all that is learned.
    errors = (shares * total - truth) * (total + TINY) ** (_LOUDNESS_BIAS - 1)
    errors = errors.swapaxes(0, 1).reshape(len(mixed), -1)
    code_errors = (errors @ contrast.votes[:-1].T) * (codes[:, :-1] > 0)
    return features.T @ code_errors, codes.T @ errors


def _shapes(powers: np.ndarray) -> np.ndarray:
    """Log powers without their level, at about half of unit variance."""
    return np.log(powers / (powers.mean(axis=1, keepdims=True) + TINY**2) + _FLOOR) / 4


def _with_ones(rows: np.ndarray) -> np.ndarray:
    return np.concatenate([rows, np.ones((len(rows), 1), rows.dtype)], axis=1)
