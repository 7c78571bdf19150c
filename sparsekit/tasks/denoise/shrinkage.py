"""The general model: keep what stands over the noise together with its neighbours, at three resolutions.

The first pass is persistent empirical Wiener shrinkage (Siedenburg and Dörfler, 2013). Its mean over the
resolutions is a pilot, whose power sets the Wiener gains of the second.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from sparsekit.tasks.denoise.floor import Floor
from sparsekit.transforms.channels import Links
from sparsekit.transforms.resolutions import Resolutions
from sparsekit.transforms.smoothing import smoothed
from sparsekit.transforms.stft import Stft

REACH_STEPS = 2
# Frame length in seconds, and the passes of smoothing over time and over frequency. Attacks spread over
# frequency in short frames, and partials persist in long ones.
_LAYERS = ((0.032, 1, 2), (0.128, 2, 1), (0.512, 1, 0))
_NEIGHBOUR = 0.5
_AUDIO_RATE = 72_000
_THRESHOLD = 1.4  # times the noise's power
_SILENCE = np.float32(1e-24)


@dataclass(frozen=True)
class Shrinker:
    """For signals of shape (channels, samples) that begin `offset` samples into the floors and the links."""

    resolutions: Resolutions
    floors: Sequence[Floor]
    links: Links
    offset: int

    def clean(self, signals: np.ndarray) -> np.ndarray:
        pilot, result = np.zeros_like(signals), np.zeros_like(signals)
        # Recordings at high rates are of bats and the like, whose calls last a few milliseconds.
        stfts = [
            self.resolutions.lasting(seconds * min(1, _AUDIO_RATE / self.resolutions.rate))
            for seconds, *_ in _LAYERS
        ]
        for stft, (_, *passes) in zip(stfts, _LAYERS, strict=True):
            spectrogram = stft.forward(signals)
            spectrogram *= self.gains(spectrogram, stft, _THRESHOLD, passes)
            pilot += stft.inverse(spectrogram, signals.shape[1])
        pilot /= len(_LAYERS)
        for stft in stfts:
            power = self._power(stft.forward(pilot), stft) + _SILENCE
            # Transforming again costs less than the memory to hold every resolution at high rates.
            spectrogram = stft.forward(signals)
            spectrogram *= self.links.spread(power / (power + 0.8 * self._noise(power.shape[1], stft)))
            result += stft.inverse(spectrogram, signals.shape[1])
        return result / len(_LAYERS)

    def gains(
        self, spectrogram: np.ndarray, stft: Stft, threshold: float, passes: Sequence[int]
    ) -> np.ndarray:
        """One pass of shrinkage, for (channels, frames, bins), which may be only the highest bins."""
        power = (
            smoothed(self._power(spectrogram, stft), *([_NEIGHBOUR] * count for count in passes)) + _SILENCE
        )
        noise = self._noise(spectrogram.shape[1], stft)[..., -spectrogram.shape[2] :]
        return self.links.spread((1 - threshold * noise / power).clip(0, 1))

    def _power(self, spectrogram: np.ndarray, stft: Stft) -> np.ndarray:
        return self.links.pool(np.square(np.abs(spectrogram)), stft.hop, self.offset)

    def _noise(self, frames: int, stft: Stft) -> np.ndarray:
        places = self.offset + np.arange(frames) * stft.hop
        noise = np.array([floor.at(places, stft.bins) for floor in self.floors])
        return self.links.pool(noise, stft.hop, self.offset)
