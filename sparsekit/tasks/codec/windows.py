"""A recording cut into the overlapping windows that the pieces of its code describe."""

from collections.abc import Iterator

import numpy as np

from sparsekit.errors import SparsekitError
from sparsekit.models.code import piece_count, piece_span
from sparsekit.models.layouts import Layout
from sparsekit.transforms.blocks import Recording, energy, stretches

# Coefficients are float32, and need room above the loudest sample and below the quietest detail.
LOUDEST_SAMPLE, QUIETEST_PEAK = 1e30, 1e-30


class Windows:
    """Gives (channels, reach + span) arrays. Once they are all read, it knows the length and the energy."""

    def __init__(self, recording: Recording, layout: Layout) -> None:
        self._recording, self._layout = recording, layout
        self.length, self.energy, self.dtype = 0, 0.0, "float32"

    def __iter__(self) -> Iterator[np.ndarray]:
        layout, count, peak = self._layout, 0, 0.0
        self.length, self.energy = 0, 0.0
        before = np.zeros((self._recording.channels, layout.reach), np.float32)
        for samples, _, start in stretches(self._recording.blocks(), layout.span, 0):
            if (peak := max(peak, float(np.abs(samples).max()))) > LOUDEST_SAMPLE:
                raise SparsekitError(f"a sample of {peak:.3g} is too large to encode: scale the audio down")
            self.length, self.dtype = start + len(samples), samples.dtype.name
            self.energy += energy(samples)
            window = self._padded(np.concatenate([before, samples.T], axis=1), count)
            before, count = window[:, window.shape[1] - layout.reach :], count + 1
            yield window
        if 0 < peak < QUIETEST_PEAK:
            raise SparsekitError(f"a peak of {peak:.3g} is too small to encode: scale the audio up")
        if count < piece_count(layout, self.length):
            yield self._padded(before, count)

    def _padded(self, window: np.ndarray, index: int) -> np.ndarray:
        padded = np.zeros(
            (len(window), self._layout.reach + piece_span(self._layout, self.length, index)), window.dtype
        )
        padded[:, : window.shape[1]] = window
        return padded
