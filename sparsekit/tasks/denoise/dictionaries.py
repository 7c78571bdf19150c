"""Find the noise in one stretch as what the user's dictionary does not explain."""

from collections.abc import Callable

import numpy as np
import soxr

from sparsekit.models.dictionary import Dictionary
from sparsekit.solvers.masking import extract
from sparsekit.solvers.sources import Sources
from sparsekit.tasks.denoise.floor import FRAME_SECONDS, find_floor, measure_floor
from sparsekit.transforms.blocks import at_unit_peak
from sparsekit.transforms.framing import frame, overlap_add, sine_window
from sparsekit.transforms.offset import without_offset
from sparsekit.transforms.resolutions import Resolutions
from sparsekit.transforms.stft import Stft

NoiseFinder = Callable[[np.ndarray], np.ndarray]  # (samples, channels) to the noise in them

_ERROR_BOUND = 1.05  # times the noise's norm
_WHITENING_RANGE = 1e-4  # of powers


def by_spectra(dictionary: Dictionary, rate: int, example: np.ndarray | None) -> NoiseFinder:
    """Code over the wanted spectra joined to noise spectra from the pauses (Sigg, Dikk and Buhmann, 2012)."""
    sources = Sources.at_rate([dictionary.require_spectra()], rate)
    background = (
        None if example is None else sources.frames(sources.bands.stft.forward(at_unit_peak(example)[0]))
    )
    return lambda samples: extract(samples, sources, background)[:, 1]


def by_omp(dictionary: Dictionary, rate: int, example: np.ndarray | None) -> NoiseFinder:
    """Code each frame until what is left is as large as the noise (Elad and Aharon, 2006).

    Channels are turned to their principal axes first, so that what they share is coded once, jointly.
    """
    atoms, own_rate = dictionary.require_atoms().astype(np.float32), dictionary.rate or rate

    def resampled(signals: np.ndarray, old: int, new: int) -> np.ndarray:
        return signals if old == new else soxr.resample(np.pad(signals.T, ((0, 64), (0, 0))), old, new).T

    def find(samples: np.ndarray) -> np.ndarray:
        signals, peak = at_unit_peak(samples)
        signals = resampled(signals, rate, own_rate)
        axes = np.linalg.eigh(signals @ signals.T)[1]
        examples = [None] * len(axes)
        if example is not None:
            examples = axes.T @ resampled((example.T / peak).astype(np.float32), rate, own_rate)
        pairs = zip(axes.T @ signals, examples, strict=True)
        noise = axes @ np.array([_residual(signal, atoms, own_rate, noise) for signal, noise in pairs])
        found = resampled(noise, own_rate, rate)[:, : len(samples)].T * np.float64(peak)
        return found.astype(samples.dtype) + (samples - without_offset(samples))

    return find


def _residual(signal: np.ndarray, atoms: np.ndarray, rate: int, example: np.ndarray | None) -> np.ndarray:
    from sparsekit.solvers.coder import Coder  # numba takes most of a second to load, and spectra need none
    from sparsekit.solvers.table import Stop

    size = atoms.shape[1]
    hop = size // next((overlap for overlap in (4, 3, 2) if size % overlap == 0), 1)
    resolutions = Resolutions(rate, Stft.lasting(FRAME_SECONDS, rate).hop)
    floor = find_floor(signal, resolutions) if example is None else measure_floor(example, resolutions)
    if not floor.power.any():
        return np.zeros_like(signal)
    window = sine_window(size, np.float32)
    frames = frame(signal, size, hop) * window

    # The error bound is right for white noise, so frames and atoms are both whitened.
    places = np.linspace(0, 1, size // 2 + 1)
    own = np.linspace(0, 1, floor.power.shape[1])
    powers = np.array([np.interp(places, own, step) for step in floor.power], np.float32)
    colour = powers.mean(axis=0) + _WHITENING_RANGE * powers.mean(axis=0).max()
    steps = floor.steps_at(np.arange(len(frames)) * hop)
    bounds = _ERROR_BOUND * np.sqrt(size * (powers / colour).mean(axis=1))[steps]

    def whitened(rows: np.ndarray) -> np.ndarray:
        return np.fft.irfft(np.fft.rfft(rows) / np.sqrt(colour), size)

    codes = Coder(whitened(atoms)).code(whitened(frames), Stop(sparsity=size // 2 + 1, max_error=bounds))
    # A frame that needs too many atoms is no noise, but something that the dictionary does not know.
    residuals = (
        (frames - codes @ atoms) * (np.diff(codes.indptr) <= size // 2)[:, None] * (bounds > 0)[:, None]
    )
    cover = overlap_add(np.broadcast_to(window**2, frames.shape), hop, len(signal))
    return overlap_add(residuals * window, hop, len(signal)) / np.maximum(cover, 0.5)
