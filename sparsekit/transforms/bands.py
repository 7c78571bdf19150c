"""Spectrograms in bands that are the same at every sample rate, so that spectra can move between rates."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from sparsekit.transforms.stft import Stft

LOWEST_RATE = 1000


@dataclass(frozen=True)
class Bands:
    """Magnitudes to the power `exponent`, in frames of `seconds` that overlap `overlap` times.

    Low bands are one FFT bin wide. From where that is less than `width` times the frequency, they widen in
    proportion: pitch never repeats so exactly that high harmonics would match bin for bin.
    """

    rate: int
    seconds: float = 0.064
    overlap: int = 4
    width: float = 0.015
    exponent: float = 0.7

    @cached_property
    def stft(self) -> Stft:
        return Stft.lasting(self.seconds, self.rate, self.overlap)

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

    def pool(self, power: np.ndarray) -> np.ndarray:
        """(frames, bins) of power to (frames, bands) of compressed magnitude, as float32."""
        return ((power @ self.weights.T) ** (self.exponent / 2)).astype(np.float32, copy=False)

    def forward(self, signal: np.ndarray) -> np.ndarray:
        """(samples,) to (frames, bands)."""
        return self.pool(np.abs(self.stft.forward(signal)) ** 2)
