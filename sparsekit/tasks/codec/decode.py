"""From a code back to samples, and how far those lie from the recording."""

from collections.abc import Iterator

import numpy as np

from sparsekit.models.code import Code, Piece, piece_span, rotate
from sparsekit.threads import ordered_map
from sparsekit.transforms.blocks import Recording, stretches

_SAMPLES_COMPARED_AT_ONCE = 1 << 18


def decode(code: Code, threads: int | None = 1) -> Iterator[np.ndarray]:
    """Blocks of (samples, channels), a piece at a time."""
    layout = code.layout

    def synthesise(job: tuple[int, Piece]) -> np.ndarray:
        index, (positions, values, turn) = job
        window = np.zeros((code.channels, layout.reach + piece_span(layout, code.length, index)), np.float32)
        bounds = np.searchsorted(positions, np.arange(code.channels + 1) * layout.slots)
        for channel, row in enumerate(window):
            own = slice(*bounds[channel : channel + 2])
            layout.add(row, positions[own] - channel * layout.slots, values[own])
        return rotate(window, -turn)

    start, overlap = -layout.reach, np.zeros((code.channels, layout.reach), np.float32)
    for window in ordered_map(synthesise, enumerate(code.pieces), threads):
        window[:, : layout.reach] += overlap
        whole, overlap = np.split(window, [window.shape[1] - layout.reach], axis=1)
        block = np.ascontiguousarray(whole[:, max(0, -start) : code.length - start].T, code.dtype)
        yield block + np.array(code.offsets, code.dtype) if code.offsets else block
        start += whole.shape[1]


class Fidelity:
    """Compares a recording with its code. The figures are whole once `residual` has been read to its end."""

    def __init__(self, recording: Recording, code: Code, threads: int | None = 1) -> None:
        self._recording, self._code, self._threads = recording, code, threads
        self.energy = self.error = 0.0
        self.energies: list[float] = []  # of each second, as are the errors
        self.errors: list[float] = []

    def residual(self) -> Iterator[np.ndarray]:
        rate = self._code.rate
        size = rate * max(1, _SAMPLES_COMPARED_AT_ONCE // (rate * self._code.channels))
        sources = self._recording.blocks(), decode(self._code, self._threads)
        # A last part of under half a second joins the second before it.
        streams = [(part.samples[part.own] for part in stretches(each, size, rate // 2)) for each in sources]
        for original, decoded in zip(*streams, strict=True):
            residual = original - decoded
            starts = np.arange(0, max(1, len(residual) - rate // 2), rate)
            energies, errors = (
                np.add.reduceat(np.square(samples, dtype=float).ravel(), starts * residual.shape[1])
                for samples in (original - (self._code.offsets or 0), residual)
            )
            self.energy += energies.sum()
            self.error += errors.sum()
            self.energies += energies.tolist()
            self.errors += errors.tolist()
            yield residual

    def measure(self) -> Fidelity:
        for _ in self.residual():
            pass
        return self

    @property
    def snr(self) -> float:
        return decibels(self.energy, self.error)

    @property
    def worst_second(self) -> float:
        """The least SNR of any second that isn't digital silence."""
        return min(map(decibels, self.energies, self.errors, strict=True), default=np.inf)


def decibels(energy: float, error: float) -> float:
    return float(10 * np.log10(energy / error)) if energy and error else np.inf
