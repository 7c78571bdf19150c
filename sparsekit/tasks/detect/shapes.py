"""How well the shapes of a sound's examples explain each moment, against the background that it lies in.

Patches of the spectrogram are measured from the usual level of each band, and whitened by the covariance of
the bands (Hariharan, Malik and Ramanan, 2012). So whatever the stretch is full of, such as other birds,
counts for little. A patch's likeness is its largest cosine with any example, seen in the same way.
"""

from typing import NamedTuple

import numpy as np

from sparsekit.models.rows import unit_rows
from sparsekit.solvers.convolutive import patches_of
from sparsekit.solvers.sources import sounding
from sparsekit.transforms.tracking import running_mean

# These were chosen with benchmarks/calls.py.
_USUAL_QUANTILE = 0.6
_RANGE = 1e-5  # of the mean power, under which no band counts as quieter
_KNEE = 0.5  # of a band's usual power, above which levels are logarithms
_SHRINKAGE = 0.85  # of the covariance, towards that of independent bands
_EXAMPLE_RANGE = 10**-1.8  # of the loud examples' power, under which one is a pause
# An example is imagined with its strongest cells this far over the background.
_STANDING, _STRONGEST_CELLS = 100.0, 20
_RUMBLE_BANDS = 4
_SMOOTHING_FRAMES = 2


class Match(NamedTuple):
    likeness: np.ndarray  # (frames,), at most 1
    extents: np.ndarray  # (frames, bands): how far each stands out in both the frame and its best example


class Backdrop:
    """The background of `levelled` (frames, bands), and the frames as they stand out from it."""

    def __init__(self, frames: np.ndarray) -> None:
        powers, self._is_heard = frames**2, sounding(frames)
        heard = self._is_heard if self._is_heard.any() else slice(None)
        usual = np.quantile(running_mean(powers, 2)[heard], _USUAL_QUANTILE, axis=0).astype(np.float32)
        self._usual = usual + _RANGE * powers.mean()
        levels = np.log1p(powers / (_KNEE * self._usual))
        self._levels = levels - np.median(levels[heard], axis=0)
        # The loudest frames would otherwise whiten the very sound that is sought.
        evened = (
            self._levels[heard] / (np.linalg.norm(self._levels[heard], axis=1, keepdims=True) + 1e-6) ** 0.5
        )
        variances, axes = np.linalg.eigh(evened.T.astype(float) @ evened)
        variances = (1 - _SHRINKAGE) * variances / (variances.mean() + 1e-30) + _SHRINKAGE
        self._whitening = ((axes / np.sqrt(variances)) @ axes.T).astype(np.float32)
        self._whitening[:_RUMBLE_BANDS] = 0

    def match(self, examples: np.ndarray) -> Match:
        """`examples` are (examples, context, bands) magnitudes."""
        powers = np.square(examples / max(examples.max(), 1e-30))
        totals = powers.sum(axis=(1, 2))
        powers = powers[totals >= _EXAMPLE_RANGE * np.quantile(totals, 0.9)] / np.sqrt(self._usual)
        strongest = np.sort(powers.reshape(len(powers), -1))[:, -_STRONGEST_CELLS:].mean(axis=1)
        shapes = np.log1p(powers * (_STANDING / (1 + _KNEE) / (strongest + 1e-30))[:, None, None])
        patches = patches_of(self._levels @ self._whitening, examples.shape[1])
        whitened = (shapes @ self._whitening).reshape(len(shapes), -1)
        cosines = unit_rows(patches)[0] @ unit_rows(whitened)[0].T
        best = shapes[cosines.argmax(axis=1), examples.shape[1] // 2]
        likeness = running_mean(cosines.max(axis=1) * self._is_heard, _SMOOTHING_FRAMES)
        return Match(likeness, np.minimum(self._levels, best).clip(0) ** 4)
