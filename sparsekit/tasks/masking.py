"""Split audio by shares of its spectrogram, so that the parts add up to it."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from sparsekit.errors import SparsekitError
from sparsekit.models.spectra import Spectra, unit_atoms
from sparsekit.solvers.convolutive import TINY, levelled
from sparsekit.transforms.bands import Bands

# `levelled` (frames, bands) to (parts, frames, bands) that add up to 1.
Shares = Callable[[np.ndarray], np.ndarray]
# More frames make the coder slower and no better, as it needs more steps.
_CODED_CONTEXT = 3


def at_unit_peak(samples: np.ndarray) -> tuple[np.ndarray, float]:
    """(samples, channels) as float32 (channels, samples) whose squares are in range, and the old peak."""
    peak = float(np.abs(samples).max(initial=0)) or 1.0
    return np.ascontiguousarray(samples.T / np.float64(peak), np.float32), peak


def common_atoms(sources: Sequence[Spectra], rate: int) -> tuple[Bands, list[np.ndarray]]:
    """The analysis for audio at `rate`, and each source's atoms on the bands that it and all of them have."""
    analyses = {replace(spectra.bands, rate=rate) for spectra in sources}
    if len(analyses) > 1:
        raise SparsekitError("the dictionaries' spectra have different frames or bands: learn them again")
    lowest = min(rate, *(spectra.rate for spectra in sources))
    return analyses.pop(), [spectra.atoms_at(lowest) for spectra in sources]


def middle_frames(atoms: np.ndarray, context: int) -> np.ndarray:
    """Atoms cut or padded to `context` frames around their middle."""
    padded = np.pad(atoms, ((0, 0), (context, context), (0, 0)))
    start = context + atoms.shape[1] // 2 - context // 2
    return padded[:, start : start + context]


def joined_atoms(sources: Sequence[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """The sources' atoms as one set for the coder, and the index of each one's source."""
    context = min(_CODED_CONTEXT, max(atoms.shape[1] for atoms in sources))
    joined = unit_atoms(np.concatenate([middle_frames(atoms, context) for atoms in sources]))
    return joined, np.repeat(np.arange(len(sources)), [len(atoms) for atoms in sources])


def wiener_shares(magnitudes: Sequence[np.ndarray], power: float = 2) -> np.ndarray:
    powers = (np.stack(magnitudes) + TINY) ** power
    return powers / powers.sum(axis=0)


def known_frames(bands: Bands, spectra: np.ndarray, count: int) -> np.ndarray:
    """The lowest `count` bands of a (channels, frames, bins) STFT, ready for the coder."""
    return levelled(bands.pool(spectra)[:, :count])


def widened(shares: np.ndarray, frames: np.ndarray, count: int) -> np.ndarray:
    """Shares of `count` bands. Those above what the atoms know follow the top of what they do know."""
    known = shares.shape[2]
    top = slice(known * 3 // 4, known)
    above = np.average(
        shares[..., top], axis=2, weights=np.broadcast_to(frames[:, top], shares[..., top].shape)
    )
    return np.concatenate([shares, np.repeat(above[..., None], count - known, axis=2)], axis=2)


def split(samples: np.ndarray, bands: Bands, known: int, shares_of: Shares) -> np.ndarray:
    """(samples, channels) to (samples, parts, channels), by shares that come from the lowest `known` bands."""
    signals, peak = at_unit_peak(samples)
    spectra = bands.stft.forward(signals)
    frames = known_frames(bands, spectra, known)
    shares = widened(shares_of(frames), frames, len(bands.frequencies))
    parts = [bands.stft.inverse(spectra * (share @ bands.weights), len(samples)) for share in shares[:-1]]
    return with_remainder(samples, parts, peak)


def with_remainder(samples: np.ndarray, parts: Sequence[np.ndarray], peak: float) -> np.ndarray:
    """Parts made `at_unit_peak`, then what they leave of the samples, as (samples, parts, channels)."""
    result = np.empty((len(samples), len(parts) + 1, samples.shape[1]), samples.dtype)
    result[:, -1] = samples
    for index, part in enumerate(parts):
        result[:, index] = part.T * np.float64(peak)
        result[:, -1] -= result[:, index]
    return result
