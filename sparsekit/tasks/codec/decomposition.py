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
from sparsekit.tasks.codec.mdct_pursuit import Layer, Rule, empty_layers, pursue
from sparsekit.tasks.codec.windows import Windows
from sparsekit.threads import ordered_map, thread_count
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

        def load(index: int) -> tuple[int, list[np.ndarray], _State]:
            return (
                index,
                [self._seams[index], self._bodies[index], self._seams[index + 1]],
                self._states[index],
            )

        def work(job: tuple[int, list[np.ndarray], _State]) -> tuple[list[np.ndarray], _State, float]:
            index, parts, (layers, turn) = job
            window, own = (
                rotate(np.concatenate(parts, axis=1), turn),
                None if scales is None else partial(scales_in, index),
            )
            layers = [
                pursue(self.union, *each, rule, thorough, own) for each in zip(window, layers, strict=True)
            ]
            window, start = rotate(window, -turn), index * self.union.span
            # An odd piece is the last to change its seams.
            lead = reach * (index % 2)
            error = self._error_in(window[:, reach - lead : window.shape[1] - reach + lead], start - lead)
            return (
                [part.copy() for part in np.split(window, [reach, -reach], axis=1)],
                _State(layers, turn),
                error,
            )

        # With enough pieces the first odd ones lie far from the last even ones, and need not wait for them.
        turns = [[*range(0, pieces, 2)], [*range(1, pieces, 2)]]
        if pieces > 2 * thread_count(self._threads) + 6:
            turns = [turns[0] + turns[1]]
        self.error, self.count = 0.0, 0
        for indices in turns:
            results = ordered_map(work, map(load, indices), self._threads if len(indices) > 1 else 1)
            for index, (parts, state, error) in zip(indices, results, strict=True):
                self._seams[index], self._bodies[index], self._seams[index + 1] = parts
                self._states[index] = state
                self.error += error
                self.count += sum(len(layer.values) for channel in state.layers for layer in channel)

    def _error_in(self, residual: np.ndarray, start: int) -> float:
        """What atoms spill past the recording's ends is never heard, and no basis there could undo it all."""
        return energy(residual[:, : max(0, self.length - start)])

    def pieces(self) -> Iterator[Piece]:
        for layers, turn in self._states:
            flat = [layer for channel in layers for layer in channel]
            positions = [layer.positions + np.int64(n * self.union.span) for n, layer in enumerate(flat)]
            yield Piece(np.concatenate(positions), np.concatenate([layer.values for layer in flat]), turn)
