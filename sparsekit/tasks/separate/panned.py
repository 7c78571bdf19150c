"""Recover sources from their directions, even from fewer channels than sources.

This is sparse Bayesian learning (Wipf and Rao, 2007) at every point of an STFT, with the directions as its
atoms. Neighbouring points pool their evidence on each source's variance, as in Vincent, Arberet and
Gribonval (2009), so any number of sources can be active at a point.
"""

import numpy as np

from sparsekit.transforms.smoothing import smoothed

_ROUNDS = 5
# No source's variance falls under this share of the total, which bounds the matrices' condition numbers.
_FLOOR = 1e-4
_SLACK = 1e-4
_SILENCE = 1e-18
_NEXT_FRAME, _NEXT_BIN = 1.0, 0.3  # the neighbours' weights


def recover_sources(spectrogram: np.ndarray, mixing: np.ndarray) -> np.ndarray:
    """(channels, frames, bins) to (sources, frames, bins), given (channels, sources, bins) `mixing`."""
    if len(spectrogram) > mixing.shape[1]:
        # The sources span fewer dimensions than there are channels, and only those are of use.
        basis, triangle = np.linalg.qr(mixing.transpose(2, 0, 1))
        spectrogram, mixing = (
            np.einsum("fcs,ctf->stf", basis.conj(), spectrogram),
            triangle.transpose(1, 2, 0),
        )
    variances = np.repeat(_smoothed(_power(spectrogram).sum(axis=0))[None], mixing.shape[1], axis=0)
    for _ in range(_ROUNDS):
        means, certainty = _posterior(spectrogram, mixing, variances)
        variances = _smoothed(_power(means)) / (_smoothed(certainty) + _FLOOR)
    return _posterior(spectrogram, mixing, variances)[0]


def _posterior(
    spectrogram: np.ndarray, mixing: np.ndarray, variances: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The sources' means, and how far each is settled by the channels and not by its prior, from 0 to 1.

    Gram-Schmidt on the rows of the mixing matrix, scaled by the priors, solves all points' systems at once.
    """
    scales = np.sqrt(variances + _FLOOR * variances.sum(axis=0) + _SILENCE)
    done: list[tuple[np.ndarray, np.ndarray]] = []
    for gains, heard in zip(mixing, spectrogram, strict=True):
        row = gains[:, None] * scales
        # A row that the others already span, as where two directions meet, is left out by this.
        slack = _SLACK * _power(row).sum(axis=0) + _SILENCE
        for earlier_row, earlier_heard in done:
            overlap = (row * earlier_row.conj()).sum(axis=0)
            row, heard = row - overlap * earlier_row, heard - overlap * earlier_heard
        shrink = 1 / np.sqrt(_power(row).sum(axis=0) + slack)
        done.append((row * shrink, heard * shrink))
    means = scales * sum(row.conj() * heard for row, heard in done)
    return means, np.sum([_power(row) for row, _ in done], axis=0)


def _power(values: np.ndarray) -> np.ndarray:
    return np.abs(values) ** 2


def _smoothed(values: np.ndarray) -> np.ndarray:
    return smoothed(values, [_NEXT_FRAME], [_NEXT_BIN])
