"""Split audio by shares of its spectrogram, so that the parts add up to it.

Parts travel as (samples, parts, channels).
"""

from collections.abc import Callable, Sequence

import numpy as np

from sparsekit.solvers.convolutive import TINY
from sparsekit.solvers.sources import NOISE, Background, Sources
from sparsekit.transforms.blocks import Recording, at_unit_peak
from sparsekit.transforms.stft import Stft

_STRETCH_SECONDS = 20
_STRETCH_VALUES = 1 << 21  # of all parts and channels together, which bounds the memory
_MARGIN_FRAMES = 4
# Between the magnitudes' ratio and Wiener's ratio of powers, since the magnitudes are only estimates.
_SHARPNESS = 1.7


def shares_of(magnitudes: np.ndarray) -> np.ndarray:
    """Estimates of (parts, frames, bands) to shares that add up to 1."""
    powers = (magnitudes + TINY) ** _SHARPNESS
    return powers / powers.sum(axis=0)


def split(samples: np.ndarray, sources: Sources, share: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
    """Split (samples, channels) by `share`, which takes `Sources.frames` to (parts, frames, bands)."""
    bands = sources.bands
    signals, peak = at_unit_peak(samples)
    spectrogram = bands.stft.forward(signals)
    frames = sources.frames(spectrogram)
    shares = _widened(share(frames), frames, len(bands.frequencies))
    images = (spectrogram * (each @ bands.weights) for each in shares[:-1])
    return with_remainder(samples, [bands.stft.inverse(image, len(samples)) for image in images], peak)


def extract(
    samples: np.ndarray, sources: Sources, background: np.ndarray | None = None, kind: Background = NOISE
) -> np.ndarray:
    """Split (samples, channels) into the sources and then all else, as in `explain_with_background`."""
    return split(
        samples,
        sources,
        lambda frames: shares_of(sources.explain_with_background(frames, background, kind)),
    )


def _widened(shares: np.ndarray, frames: np.ndarray, count: int) -> np.ndarray:
    """Shares of `count` bands. Those above what the atoms know follow the top of what they do know."""
    known = shares.shape[2]
    top = frames[:, known * 3 // 4 :]
    above = np.vecdot(shares[..., known * 3 // 4 :], top) / top.sum(axis=1)
    return np.concatenate([shares, np.repeat(above[..., None], count - known, axis=2)], axis=2)


def with_remainder(samples: np.ndarray, parts: Sequence[np.ndarray], peak: float) -> np.ndarray:
    """Parts that were made `at_unit_peak`, then what they leave of the samples."""
    result = np.empty((len(parts) + 1, *samples.shape), samples.dtype)
    result[-1] = samples
    for index, part in enumerate(parts):
        result[index] = part.T * np.float64(peak)
        result[-1] -= result[index]
    return result.swapaxes(0, 1)


def stretch_sizes(recording: Recording, stft: Stft, parts: int) -> tuple[int, int]:
    """The size and the margin, in whole hops, of stretches that fit in memory when split into `parts`."""
    margin = _MARGIN_FRAMES * stft.size
    size = min(_STRETCH_SECONDS * recording.rate, _STRETCH_VALUES // (parts * recording.channels))
    return max(size // stft.hop * stft.hop, 2 * margin), margin
