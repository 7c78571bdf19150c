"""The short-time Fourier transform, with a sine window on the way in and on the way out."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from sparsekit.transforms.framing import frame, overlap_add, sine_window

_SAMPLES_AT_ONCE = 1 << 16  # so that windowed frames stay in the cache

_window = lru_cache(32)(sine_window)


@dataclass(frozen=True)
class Stft:
    """Frames of `size` samples, `hop` apart. `hop` divides `size`, and is at most half of it."""

    size: int
    hop: int

    @classmethod
    @lru_cache(256)
    def lasting(cls, seconds: float, rate: int, overlap: int = 2) -> Stft:
        """The transform with frames nearest to `seconds`, among the sizes at which FFTs are quick."""
        hops = [
            2**a * 3**b * 5**c * 7**d for a in range(18) for b in range(4) for c in range(3) for d in (0, 1)
        ]
        hop = min(hops, key=lambda hop: abs(hop * overlap - seconds * rate))
        return cls(hop * overlap, hop)

    @property
    def bins(self) -> int:
        return self.size // 2 + 1

    def forward(self, signals: np.ndarray) -> np.ndarray:
        """(..., samples) to (..., frames, bins), in the same precision. Unit white noise has power 1/2."""
        frames, window = frame(signals, self.size, self.hop), _window(self.size, signals.dtype)
        spectrogram = np.empty((*frames.shape[:-1], self.bins), np.result_type(signals, np.complex64))
        count = max(_SAMPLES_AT_ONCE // self.size, 8)
        for first in range(0, frames.shape[-2], count):
            piece = np.s_[..., first : first + count, :]
            # Without a norm, numpy takes float32 through float64, at a third of the speed.
            np.fft.rfft(frames[piece] * window, norm="ortho", out=spectrogram[piece])
        return spectrogram

    def inverse(self, spectrogram: np.ndarray, length: int) -> np.ndarray:
        """(..., frames, bins) to (..., length)."""
        frames = np.fft.irfft(spectrogram, self.size, norm="ortho")
        frames *= _window(self.size, frames.dtype) * (2 * self.hop / self.size)
        return overlap_add(frames, self.hop, length)
