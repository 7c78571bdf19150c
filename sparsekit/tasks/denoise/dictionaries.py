"""Find the noise in one stretch as what the user's dictionary does not explain."""

from collections.abc import Callable
from typing import Any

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

type NoiseFinder = Callable[[np.ndarray], np.ndarray]  # (samples, channels) to the noise in them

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

    Channels are turned to their principal axes, and then choose their atoms together, by simultaneous OMP.
    """
    atoms, own_rate = dictionary.require_frame_atoms().astype(np.float32), dictionary.rate or rate

    def resampled(signals: np.ndarray, old: int, new: int) -> np.ndarray:
        return signals if old == new else soxr.resample(np.pad(signals.T, ((0, 64), (0, 0))), old, new).T

    def find(samples: np.ndarray) -> np.ndarray:
        signals, peak = at_unit_peak(samples)
        signals = resampled(signals, rate, own_rate)
        axes = np.linalg.eigh(signals @ signals.T)[1]
        examples = None
        if example is not None:
            examples = axes.T @ resampled(
                (without_offset(example).T / peak).astype(np.float32), rate, own_rate
            )
        noise = axes @ _residual(axes.T @ signals, atoms, own_rate, examples)
        found = resampled(noise, own_rate, rate)[:, : len(samples)].T * np.float64(peak)
        return found.astype(samples.dtype) + (samples - without_offset(samples))

    return find


def _residual(signals: np.ndarray, atoms: np.ndarray, rate: int, examples: np.ndarray | None) -> np.ndarray:
    from sparsekit.solvers.coder import Coder  # numba takes most of a second to load, and spectra need none
    from sparsekit.solvers.table import Stop

    (channels, length), size = signals.shape, atoms.shape[1]
    hop = size // next((overlap for overlap in (4, 3, 2) if size % overlap == 0), 1)
    resolutions = Resolutions(rate, Stft.lasting(FRAME_SECONDS, rate).hop)
    measure, sources = (find_floor, signals) if examples is None else (measure_floor, examples)
    floors = [measure(source, resolutions) for source in sources]
    if not any(floor.power.any() for floor in floors):
        return np.zeros_like(signals)
    window = sine_window(size, np.float32)
    frames = (frame(signals, size, hop) * window).swapaxes(0, 1)

    # The error bound is right for white noise, so frames and atoms are both whitened.
    places, own = np.linspace(0, 1, size // 2 + 1), np.linspace(0, 1, floors[0].power.shape[1])
    powers = np.array(
        [[np.interp(places, own, step) for step in floor.power] for floor in floors], np.float32
    )
    colour = powers.mean(axis=(0, 1))
    colour += _WHITENING_RANGE * colour.max()
    steps = floors[0].steps_at(np.arange(len(frames)) * hop)
    bounds = _ERROR_BOUND * np.sqrt(size * (powers / colour).mean(axis=2)).T[steps]

    def whitened(rows: np.ndarray) -> np.ndarray:
        return np.fft.irfft(np.fft.rfft(rows) / np.sqrt(colour), size)

    rows, stop = frames.reshape(-1, size), Stop(sparsity=size // 2 + 1, max_error=bounds.ravel())
    codes = Coder(whitened(atoms), "somp" if channels > 1 else "omp", group_size=channels).code(
        whitened(rows), stop
    )
    # A frame that needs too many atoms is no noise, but something that the dictionary does not know.
    is_noise = (np.diff(codes.indptr) <= size // 2) & (bounds.ravel() > 0)
    residuals = ((rows - codes @ atoms) * is_noise[:, None]).reshape(frames.shape).swapaxes(0, 1)
    residuals += (
        _unshared(frames.swapaxes(0, 1) - residuals, whitened, codes, bounds)
        * is_noise.reshape(-1, channels).T[..., None]
    )
    cover = overlap_add(np.broadcast_to(window**2, residuals.shape[1:]), hop, length)
    return overlap_add(residuals * window, hop, length) / np.maximum(cover, 0.5)


def _unshared(
    fits: np.ndarray, whitened: Callable[[np.ndarray], np.ndarray], codes: Any, bounds: np.ndarray
) -> np.ndarray:
    """The noise in (channels, frames, size) fits: all of it, on an axis that has none of the sound."""
    if len(fits) == 1:
        return np.zeros_like(fits)
    expected = np.diff(codes.indptr).reshape(bounds.shape) * bounds**2 / fits.shape[2]
    return fits * np.minimum(expected.T / (np.sum(whitened(fits) ** 2, axis=2) + 1e-30), 1)[..., None].astype(
        np.float32
    )
