"""Spectrograms in bands that are the same at every sample rate, so that spectra can move between rates."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from sparsekit.errors import SparsekitError
from sparsekit.limits import HIGHEST_RATE
from sparsekit.transforms.stft import Stft

LOWEST_RATE = 1000
_RANGES = {"rate": (LOWEST_RATE, HIGHEST_RATE), "seconds": (0.008, 0.256), "width": (0.005, 0.25)}
_OVERLAP = 4


@dataclass(frozen=True)
class Bands:
    """Magnitudes in frames of `seconds`, a quarter of a frame apart.

    Low bands are one FFT bin wide. From where that is less than `width` times the frequency, they widen in
    proportion: pitch never repeats so exactly that high harmonics would match bin for bin.
    """

    rate: int
    seconds: float = 0.096
    width: float = 0.025

    def __post_init__(self) -> None:
        for name, (low, high) in _RANGES.items():
            if not low <= (value := getattr(self, name)) <= high:
                raise SparsekitError(f"the {name} of spectra must be from {low} to {high}, not {value}")

    @cached_property
    def stft(self) -> Stft:
        return Stft.lasting(self.seconds, self.rate, _OVERLAP)

    @cached_property
    def frequencies(self) -> np.ndarray:
        """The bands' centres in Hz. A lower rate has the first of a higher rate's."""
        centres = [0.0]
        while (centre := centres[-1] + max(1 / self.seconds, self.width * centres[-1])) <= self.rate / 2:
            centres.append(centre)
        return np.array(centres)

    @cached_property
    def weights(self) -> np.ndarray:
        """(bands, bins) triangles that add up to 1 in each bin. The last band holds all that is above it."""
        count = len(self.frequencies)
        places = np.interp(np.fft.rfftfreq(self.stft.size, 1 / self.rate), self.frequencies, np.arange(count))
        return np.maximum(1 - np.abs(np.float32(places) - np.arange(count, dtype=np.float32)[:, None]), 0)

    def pool(self, spectrogram: np.ndarray) -> np.ndarray:
        """An STFT of (channels, frames, bins) to the (frames, bands) of all its channels together."""
        return np.sqrt(np.sum(spectrogram.real**2 + spectrogram.imag**2, axis=0) @ self.weights.T)

    def forward(self, signal: np.ndarray) -> np.ndarray:
        """(samples,) to (frames, bands)."""
        return self.pool(self.stft.forward(signal[None]))
