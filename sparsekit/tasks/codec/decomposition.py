"""A pursuit of a whole recording in progress: its atoms and its residual, kept on shelves between rounds.

Neighbouring pieces share the residual where their atoms overlap, so the result has no seams. Even pieces go
first and odd ones second: those that run at once then share nothing, and the thread count changes no bit.
"""

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from sparsekit.models.code import TURNS, Piece, rotate
from sparsekit.models.layouts import MdctUnion
from sparsekit.models.shelf import Shelf
from sparsekit.tasks.codec.mdct_pursuit import Layer, Rule, Scales, empty_layers, pursue
from sparsekit.tasks.codec.windows import Windows
from sparsekit.threads import ordered_map
from sparsekit.transforms.blocks import Recording, energy
from sparsekit.transforms.mdct import analyse

_COEFFICIENTS_TO_TURN_BY = 2000


class _State(NamedTuple):
    layers: list[list[Layer]]  # by channel, then by basis
    turn: int


class Decomposition:
    def __init__(self, recording: Recording, union: MdctUnion, threads: int | None) -> None:
        self.union, self.count, self.loudest = union, 0, 0.0
        # The residual: seam n is the start of piece n's window and the end of the window before.
        self._seams: Shelf[np.ndarray] = Shelf()
        self._bodies: Shelf[np.ndarray] = Shelf()
        self._states: Shelf[_State] = Shelf()
        windows, reach = Windows(recording, union), union.reach
        for samples in windows:
            window = samples.astype(np.float32)
            if not self._states:
                self._seams.append(window[:, :reach].copy())
            self._seams.append(window[:, -reach:].copy())
            self._bodies.append(window[:, reach:-reach].copy())
            layers = [empty_layers(union, window.shape[1] - reach) for _ in window]
            self._states.append(_State(layers, self._sparsest_turn(window) if len(window) == 2 else 0))
            self.loudest = max(self.loudest, *map(energy, window.reshape(-1, reach)))
        self.length, self.energy, self.dtype = windows.length, windows.energy, windows.dtype
        self.error = self.energy
        self._threads, self._rate = threads, recording.rate

    def __len__(self) -> int:
        return len(self._states)

    def _sparsest_turn(self, pair: np.ndarray) -> int:
        """The rotation that gives a stereo pair's strongest coefficients the least sum of square roots."""
        hop = self.union.hops[len(self.union.hops) // 3]
        rows = [self.union.rows(channel, hop) for channel in pair]
        spectra = np.stack([analyse(channel, np.arange(len(channel) - 1)).ravel() for channel in rows])
        count = min(_COEFFICIENTS_TO_TURN_BY, spectra.shape[1])
        strongest = spectra[:, np.argpartition(np.abs(spectra).sum(axis=0), -count)[-count:]]
        return min(range(TURNS), key=lambda turn: np.sqrt(np.abs(rotate(strongest, turn))).sum())

    def refine(self, rule: Rule, thorough: bool = False, scales: np.ndarray | None = None) -> None:
        """Visit every basis of every piece, and update `error` and `count`.

        `scales` are each second's share of the threshold. A frame in two seconds has the higher.
        """
        reach, pieces = self.union.reach, len(self._states)

        def scales_in(index: int, hop: int, frames: int) -> np.ndarray:
            assert scales is not None
            starts = index * self.union.span + (np.arange(frames) - 1) * hop
            return scales.take(np.array([starts, starts + 2 * hop - 1]) // self._rate, mode="clip").max(
                axis=0
            )

        def load(index: int) -> tuple[np.ndarray, _State, Scales | None]:
            parts = self._seams[index], self._bodies[index], self._seams[index + 1]
            return (
                np.concatenate(parts, axis=1),
                self._states[index],
                None if scales is None else partial(scales_in, index),
            )

        def work(job: tuple[np.ndarray, _State, Scales | None]) -> tuple[np.ndarray, _State]:
            window, (layers, turn), own = job
            window = rotate(window, turn)
            layers = [
                pursue(self.union, *each, rule, thorough, own) for each in zip(window, layers, strict=True)
            ]
            return rotate(window, -turn), _State(layers, turn)

        self.error, self.count = 0.0, 0
        for indices in (range(0, pieces, 2), range(1, pieces, 2)):
            results = ordered_map(work, map(load, indices), self._threads if len(indices) > 1 else 1)
            for index, (window, state) in zip(indices, results, strict=True):
                self._seams[index], self._seams[index + 1] = (
                    window[:, :reach].copy(),
                    window[:, -reach:].copy(),
                )
                self._bodies[index], self._states[index] = window[:, reach:-reach].copy(), state
                self.error += self._error_in(window[:, reach:-reach], index * self.union.span)
                self.count += sum(len(layer.values) for channel in state.layers for layer in channel)
        for index in range(1, pieces):
            self.error += self._error_in(self._seams[index], index * self.union.span - reach)

    def _error_in(self, residual: np.ndarray, start: int) -> float:
        """What atoms spill past the recording's ends is never heard, and no basis there could undo it all."""
        return energy(residual[:, : max(0, self.length - start)])

    def pieces(self) -> Iterator[Piece]:
        for layers, turn in self._states:
            flat = [layer for channel in layers for layer in channel]
            positions = [layer.positions + np.int64(n * self.union.span) for n, layer in enumerate(flat)]
            yield Piece(np.concatenate(positions), np.concatenate([layer.values for layer in flat]), turn)
