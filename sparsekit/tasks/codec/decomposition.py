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
from sparsekit.tasks.codec.mdct_pursuit import Focus, Layer, Rule, empty_layers, pursue
from sparsekit.tasks.codec.windows import Windows
from sparsekit.threads import ordered_map, thread_count
from sparsekit.transforms.blocks import Recording, energy
from sparsekit.transforms.mdct import analyse

_COEFFICIENTS_TO_TURN_BY = 2000


class _State(NamedTuple):
    layers: list[list[Layer]]  # by channel, then by basis
    turn: int


class Seconds(NamedTuple):
    """For each second of the recording."""

    scales: np.ndarray  # its share of the threshold
    is_due: np.ndarray


class Decomposition:
    def __init__(self, recording: Recording, union: MdctUnion, threads: int | None) -> None:
        self.union, self._threads, self._rate = union, threads, recording.rate
        self.count, self.loudest = 0, 0.0
        # The residual: seam n is the start of piece n's window and the end of the window before.
        self._seams: Shelf[np.ndarray] = Shelf()
        self._bodies: Shelf[np.ndarray] = Shelf()
        self._states: Shelf[_State] = Shelf()
        windows, reach = Windows(recording, union), union.reach
        for window, state, loudest in ordered_map(self._begun, windows, threads):
            if not self._states:
                self._seams.append(window[:, :reach].copy())
            self._seams.append(window[:, -reach:].copy())
            self._bodies.append(window[:, reach:-reach].copy())
            self._states.append(state)
            self.loudest = max(self.loudest, loudest)
        self.length, self.energy, self.dtype = windows.length, windows.energy, windows.dtype
        self.error = self.energy

    def _begun(self, samples: np.ndarray) -> tuple[np.ndarray, _State, float]:
        """A piece's window, its state with no atoms, and the energy of its loudest frame."""
        window, reach = samples.astype(np.float32, copy=False), self.union.reach
        layers = [empty_layers(self.union, window.shape[1] - reach) for _ in window]
        state = _State(layers, self._sparsest_turn(window) if len(window) == 2 else 0)
        return window, state, max(map(energy, window.reshape(-1, reach)))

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

    def refine(self, rule: Rule, thorough: bool = False, seconds: Seconds | None = None) -> None:
        """Visit every basis of every piece, and update `error` and `count`.

        With `seconds`, only the frames that touch a due one are visited.
        """
        pieces = len(self._states)
        turns = [[*range(0, pieces, 2)], [*range(1, pieces, 2)]]
        # With enough pieces the first odd ones lie far from the last even ones, and need not wait for them.
        if pieces > 2 * thread_count(self._threads) + 6:
            turns = [turns[0] + turns[1]]
        work = partial(self._refine_piece, rule, thorough, seconds)
        self.error, self.count = 0.0, 0
        for indices in turns:
            for error, count in ordered_map(work, indices, self._threads if len(indices) > 1 else 1):
                self.error += error
                self.count += count

    def _refine_piece(
        self, rule: Rule, thorough: bool, seconds: Seconds | None, index: int
    ) -> tuple[float, int]:
        """Gives the error in the samples that no later piece will change, and the count of atoms."""
        reach, (layers, turn) = self.union.reach, self._states[index]
        window = rotate(self._window(index), turn)
        focus = partial(self._focus, seconds, index) if seconds else None
        layers = [
            pursue(self.union, *each, rule, thorough, focus) for each in zip(window, layers, strict=True)
        ]
        window = rotate(window, -turn)
        parts = [np.ascontiguousarray(part) for part in np.split(window, [reach, -reach], axis=1)]
        self._seams[index], self._bodies[index], self._seams[index + 1] = parts
        self._states[index] = _State(layers, turn)
        # An odd piece is the last to change its seams.
        lead = reach * (index % 2)
        settled = window[:, reach - lead : window.shape[1] - reach + lead]
        error = energy(self._heard(settled, index * self.union.span - lead))
        return error, sum(len(layer.values) for channel in layers for layer in channel)

    def _window(self, index: int) -> np.ndarray:
        return np.concatenate([self._seams[index], self._bodies[index], self._seams[index + 1]], axis=1)

    def _heard(self, residual: np.ndarray, start: int) -> np.ndarray:
        """What atoms spill past the recording's ends is never heard, and no basis there could undo it all."""
        return residual[:, : max(0, self.length - start)]

    def _focus(self, seconds: Seconds, index: int, hop: int, frames: int) -> Focus:
        """A frame that lies in two seconds has the higher threshold."""
        starts = index * self.union.span + (np.arange(frames) - 1) * hop
        touched = np.array([starts, starts + 2 * hop - 1]) // self._rate
        return Focus(*(each.take(touched, mode="clip").max(axis=0) for each in seconds))

    def errors_by_second(self) -> np.ndarray:
        """A last part of under half a second joins the second before it."""
        rate, span = self._rate, self.union.span
        count = max(1, -(-(self.length - rate // 2) // rate))

        def in_piece(index: int) -> tuple[np.ndarray, np.ndarray]:
            start = index * span
            residual = self._heard(self._window(index)[:, self.union.reach :], start)
            cuts = np.unique([0, *range(-start % rate, residual.shape[1], rate)])
            errors = [energy(part) for part in np.split(residual, cuts[1:], axis=1)]
            return np.minimum((start + cuts) // rate, count - 1), np.array(errors)

        errors = np.zeros(count)
        for seconds, own in ordered_map(in_piece, range(len(self)), self._threads):
            np.add.at(errors, seconds, own)
        return errors

    def pieces(self) -> Iterator[Piece]:
        for layers, turn in self._states:
            flat = [layer for channel in layers for layer in channel]
            positions = [layer.positions + np.int64(n * self.union.span) for n, layer in enumerate(flat)]
            yield Piece(np.concatenate(positions), np.concatenate([layer.values for layer in flat]), turn)
