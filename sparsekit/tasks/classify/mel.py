"""Log-mel spectrograms, and the patches of them that a sparse-coded net learns from."""

import warnings
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from sparsekit.transforms.stft import Stft

BANDS = 64
FRAME_SECONDS, OVERLAP = 0.032, 4
# Against the loudest frame's mean power.
FLOOR = 1e-5
# A frame counts towards the progress of a sound as this power of its energy: about as its loudness.
LOUDNESS_EXPONENT = 0.3


class View(NamedTuple):
    """Patches of `steps` × `bands`, every `hop` steps and `shift` bands. A step is the mean of `frames`."""

    frames: int
    steps: int
    hop: int
    bands: int
    shift: int

    @property
    def places(self) -> int:
        return (BANDS - self.bands) // self.shift + 1


# The whole spectrum over 128 ms, parts of it over 256 and 512 ms, and fine detail over 64 ms. Atoms that may
# lie anywhere in frequency carry over to the same sound at another pitch.
VIEWS = (View(2, 8, 1, BANDS, 1), View(4, 8, 1, 16, 4), View(4, 16, 1, 32, 8), View(1, 8, 3, 16, 4))


class Patches(NamedTuple):
    values: np.ndarray  # (times, places, features)
    progress: np.ndarray  # (times,): how much of the sound has passed, from 0 to 1


def stft_at(rate: int) -> Stft:
    return Stft.lasting(FRAME_SECONDS, rate, OVERLAP)


def mel_filters(rate: int) -> np.ndarray:
    """(bins, BANDS) triangles that each add up to 1. A net stores them, since librosa is slow to load."""
    import librosa

    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Empty filters")  # at very low rates, where they do no harm
        return librosa.filters.mel(sr=rate, n_fft=stft_at(rate).size, n_mels=BANDS, htk=True, norm=1).T


def log_mel(samples: np.ndarray, rate: int, filters: np.ndarray) -> np.ndarray:
    """Mono samples that are not all zero, at any gain, to (frames, BANDS) in float32."""
    spectrogram = stft_at(rate).forward((samples / np.abs(samples).max()).astype(np.float32))
    powers = (spectrogram.real**2 + spectrogram.imag**2) @ filters
    return np.log(powers / (powers.mean(axis=1).max() or 1) + FLOOR)


def patches_in(spectrogram: np.ndarray, view: int) -> Patches:
    """The patches of one of VIEWS, each less its own mean."""
    frames, steps, hop, bands, shift = VIEWS[view]
    count = -(-len(spectrogram) // frames)
    padded = np.full((count + steps, BANDS), spectrogram.min())
    whole = spectrogram[np.minimum(np.arange(count * frames), len(spectrogram) - 1)]
    padded[steps // 2 :][:count] = whole.reshape(count, frames, BANDS).mean(axis=1)
    windows = sliding_window_view(padded, (steps, bands))[::hop, ::shift]
    values = windows.reshape(*windows.shape[:2], -1)
    passed = np.r_[0, np.cumsum(np.exp(spectrogram).mean(axis=1) ** LOUDNESS_EXPONENT)]
    centres = np.minimum(np.arange(len(values)) * hop * frames, len(spectrogram))
    return Patches(values - values.mean(axis=2, keepdims=True), passed[centres] / passed[-1])
