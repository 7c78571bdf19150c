"""The marked stretches of a recording as examples to learn from."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from sparsekit.models.shelf import Shelf
from sparsekit.tasks.classify.learning import Labelled
from sparsekit.transforms.blocks import Recording
from sparsekit.transforms.cuts import cut


@dataclass
class _Shelved:
    rate: int
    channels: int
    shelf: Shelf[np.ndarray]
    places: list[int] = field(default_factory=list)

    def blocks(self) -> Iterator[np.ndarray]:
        return (self.shelf[place] for place in self.places)


def marked_examples(
    recording: Recording, marks: Sequence[tuple[float, float, str]], shelf: Shelf[np.ndarray]
) -> list[Labelled]:
    """Their samples wait on the `shelf`, so that a long recording is read once."""
    stretches = [_Shelved(recording.rate, recording.channels, shelf) for _ in marks]
    for index, samples, _ in cut(recording, [mark[:2] for mark in marks]):
        stretches[index].places.append(len(shelf))
        shelf.append(samples)
    return [
        Labelled(each, text, end - start) for each, (start, end, text) in zip(stretches, marks, strict=True)
    ]
