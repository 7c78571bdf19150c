"""The forward pass of a sparse-coded net: code each example's patches, and pool the codes over time."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import coo_array

from sparsekit.models.classifier import GROUPS, Stack
from sparsekit.models.rows import unit_rows
from sparsekit.solvers.coder import Coder
from sparsekit.solvers.table import Stop
from sparsekit.tasks.classify.mel import Patches
from sparsekit.threads import ordered_map

# An example's patches in one view.
type Cut = Callable[[Any, int], Patches]

# The top layer's patches are the first layer's codes, summed over this many times, half of them apart.
TOP_TIMES = 4
BATCH_EXAMPLES = 24


class Coded(NamedTuple):
    """The patches of some examples in one layer. The last four arrays have an entry for each coefficient."""

    signals: np.ndarray
    codes: coo_array
    shape: tuple[int, int]  # examples, and cells: one for each signed atom in each group
    examples: np.ndarray
    cells: np.ndarray
    times: np.ndarray
    progress: np.ndarray


class Featuriser:
    """A stack made ready to turn examples into features."""

    def __init__(self, stack: Stack, cut: Cut) -> None:
        self.stack, self._cut = stack, cut
        self.layers = [*stack.layers, *([stack.top] if stack.top else [])]
        self._coders = [Coder(layer.atoms, stack.solver) for layer in self.layers]

    def code(self, examples: Sequence[Any]) -> Iterator[Coded]:
        """The codes in each layer, the top one last."""
        for view in range(len(self.stack.layers)):
            coded = self._code(view, [self._cut(example, view) for example in examples])
            if view == 0:
                first = coded
            yield coded
        if self.stack.top:
            yield self._code(-1, top_patches(first))

    def features(self, examples: Sequence[Any], threads: int | None = 1) -> np.ndarray:
        """(examples, features), in the layers' precision."""

        def pool_batch(start: int) -> np.ndarray:
            batch = self.code(examples[start : start + BATCH_EXAMPLES])
            return np.hstack([block for coded in batch for block in pool(coded)])

        starts = range(0, len(examples), BATCH_EXAMPLES)
        for start, rows in zip(starts, ordered_map(pool_batch, starts, threads), strict=True):
            if start == 0:
                features = np.empty((len(examples), rows.shape[1]), rows.dtype)
            features[start : start + len(rows)] = rows
        return features

    def _code(self, index: int, patches: list[Patches]) -> Coded:
        layer, places = self.layers[index], patches[0].values.shape[1]
        signals = layer.whiten(np.concatenate([each.values for each in patches]).reshape(-1, len(layer.mean)))
        # For the last dimension all atoms tie, and rounding would choose.
        sparsity = max(1, min(self.stack.sparsity, signals.shape[1] - 1))
        codes = self._coders[index].code(signals, Stop(sparsity)).tocoo()
        lengths, moments = [len(each.progress) for each in patches], codes.row // places
        group = codes.row % places * min(GROUPS, places) // places
        return Coded(
            signals,
            codes,
            shape=(len(patches), layer.cells(places)),
            examples=np.repeat(np.arange(len(patches)), lengths)[moments],
            cells=(2 * group + (codes.data < 0)) * len(layer.atoms) + codes.col,
            times=np.concatenate([np.arange(length) for length in lengths])[moments],
            progress=np.concatenate([each.progress for each in patches])[moments],
        )


def pool(coded: Coded) -> tuple[np.ndarray, np.ndarray]:
    """Two blocks with unit rows: the roots of the early and late sums side by side, and the maxima."""
    sizes, slots = np.abs(coded.codes.data), coded.examples * coded.shape[1] + coded.cells
    maxima = np.zeros(coded.shape, sizes.dtype)
    np.maximum.at(maxima.reshape(-1), slots, sizes)
    sums = [
        np.bincount(slots, sizes * share, maxima.size).reshape(coded.shape)
        for share in (1 - coded.progress, coded.progress)
    ]
    return unit_rows(np.sqrt(np.hstack(sums, dtype=sizes.dtype)))[0], unit_rows(maxima)[0]


def top_patches(coded: Coded) -> list[Patches]:
    """Each example's codes, pooled over short stretches, as patches for a further layer."""
    patches, hop = [], TOP_TIMES // 2
    for example in range(coded.shape[0]):
        own = coded.examples == example
        steps = coded.times[own] // hop
        sums = np.zeros((steps.max(initial=0) + 2, coded.shape[1]), coded.codes.dtype)
        np.add.at(sums, (steps, coded.cells[own]), np.abs(coded.codes.data[own]))
        progress = np.zeros(len(sums) - 1)
        np.maximum.at(progress, steps, coded.progress[own])
        patches.append(Patches(np.sqrt(sums[:-1] + sums[1:])[:, None], progress))
    return patches
