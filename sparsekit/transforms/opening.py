"""Learn something from a recording's first seconds, without reading a pipe twice."""

from collections.abc import Iterator
from itertools import chain

import numpy as np

from sparsekit.transforms.blocks import Recording
from sparsekit.transforms.offset import offsets_of

_OPENING_SECONDS, _OPENING_VALUES = 20, 1 << 22


class Centred:
    """A `Recording` less the `offsets` of its opening, which are known once `blocks` has been called."""

    def __init__(self, recording: Recording) -> None:
        self._recording, self.rate, self.channels = recording, recording.rate, recording.channels
        self.offsets = np.zeros(self.channels)

    def blocks(self) -> Iterator[np.ndarray]:
        opening, blocks = peeked(self._recording)
        self.offsets = offsets = offsets_of(opening)
        return (block - offsets for block in blocks) if offsets.any() else blocks


def peeked(recording: Recording) -> tuple[np.ndarray, Iterator[np.ndarray]]:
    """The opening, and the blocks of the whole."""
    size = min(_OPENING_SECONDS * recording.rate, _OPENING_VALUES // recording.channels)
    blocks, held, count = iter(recording.blocks()), [], 0
    while count < size and (block := next(blocks, None)) is not None:
        held.append(block)
        count += len(block)
    opening = (
        np.concatenate([block[:size] for block in held])[:size] if held else np.zeros((0, recording.channels))
    )
    return opening, chain(held, blocks)
