"""A code over a dictionary as a table of frames by atoms, for use as features."""

from collections.abc import Iterator

import numpy as np

from sparsekit.errors import SparsekitError
from sparsekit.models.code import Code
from sparsekit.models.layouts import FramedAtoms, MdctUnion, ShiftedAtoms

type Rows = Iterator[tuple[np.ndarray, np.ndarray]]


def activations(code: Code) -> Rows:
    """For each piece, its frames' centres in seconds and their codes, as (frames, channels * atoms)."""
    if isinstance(code.layout, MdctUnion):
        raise SparsekitError("only a code over a dictionary has frames: encode with one")
    return (
        _of_frames(code, code.layout)
        if isinstance(code.layout, FramedAtoms)
        else _of_shifts(code, code.layout)
    )


def _of_frames(code: Code, layout: FramedAtoms) -> Rows:
    count = layout.span // layout.hop
    for index, (positions, values, _) in enumerate(code.pieces):
        dense = np.zeros((code.channels, count, len(layout.atoms)), np.float32)
        dense.ravel()[positions] = values
        starts = index * layout.span + np.arange(count) * layout.hop - layout.reach
        real = starts < code.length
        yield (starts[real] + layout.size / 2) / code.rate, np.hstack(list(dense[:, real]))


def _of_shifts(code: Code, layout: ShiftedAtoms) -> Rows:
    """Frames are half an atom long. Each has the root sum of squares of the atoms whose middles lie in it."""
    hop, atoms = layout.size if layout.size % 2 else layout.size // 2, len(layout.atoms)
    lead, count = layout.reach // hop, layout.span // hop
    carried = np.zeros((lead, code.channels * atoms))
    for index, (positions, values, _) in enumerate(code.pieces):
        channels, places = np.divmod(positions, layout.slots)
        starts = index * layout.span - layout.reach + np.arange(count) * hop
        middles = np.clip(starts[0] + places // atoms + layout.size // 2, 0, code.length - 1)
        powers = np.pad(carried, ((0, count), (0, 0)))
        np.add.at(
            powers,
            ((middles - starts[0]) // hop, channels * atoms + places % atoms),
            values.astype(float) ** 2,
        )
        carried, real = powers[count:], (starts >= 0) & (starts < code.length)
        yield (starts[real] + hop / 2) / code.rate, np.sqrt(powers[:count][real])
