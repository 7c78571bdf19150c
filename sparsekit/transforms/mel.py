"""Log-mel spectrograms, and the patches of them that a sparse-coded net learns from."""

from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from sparsekit.transforms.stft import Stft

BANDS = 64
FRAME_SECONDS, OVERLAP = 0.032, 4
MEL_CORNER_HZ = 700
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


def log_mel(samples: np.ndarray, rate: int) -> np.ndarray:
    """Mono samples that are not all zero, at any gain, to (frames, BANDS) in float32."""
    stft, weights = _analysis(rate)
    spectra = stft.forward((samples / np.abs(samples).max()).astype(np.float32))
    powers = (spectra.real**2 + spectra.imag**2) @ weights
    return np.log(powers / powers.mean(axis=1).max() + FLOOR)


@cache
def _analysis(rate: int) -> tuple[Stft, np.ndarray]:
    """librosa has these triangles too, but takes two seconds to load."""
    stft = Stft.lasting(FRAME_SECONDS, rate, OVERLAP)
    mels = np.log1p(np.fft.rfftfreq(stft.size, 1 / rate) / MEL_CORNER_HZ)
    centres = np.linspace(0, mels[-1], BANDS + 2)[1:-1]
    # No narrower than the bins, so that no band is empty at a low rate.
    weights = np.maximum(0, 1 - np.abs(mels[:, None] - centres) / max(centres[0], 0.6 * mels[1]))
    return stft, (weights / weights.sum(axis=0)).astype(np.float32)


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
