"""The audio that a deep coder is fitted on."""

import hashlib
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from sparsekit.transforms.blocks import Recording
from sparsekit.transforms.excerpts import Clip, sample_clips

_ROOM = 60  # in units of what a dictionary learns from: over three hours of each kind


class Corpus(NamedTuple):
    """`keep` is sound that is neither wanted nor noise, such as music. `rooms` are impulse responses."""

    clean: Sequence[Clip]
    noise: Sequence[Clip]
    keep: Sequence[Clip] = ()
    rooms: Sequence[Clip] = ()

    def digest(self) -> str:
        """Tells one corpus from another, by the lengths of its clips."""
        lengths = [[len(clip.samples) for clip in clips] for clips in self]
        return hashlib.sha256(repr(lengths).encode()).hexdigest()


def gather(groups: Sequence[Iterable[Recording] | None], seed: int) -> Corpus:
    """Read the recordings of each of a corpus's kinds, or a sample of them where there are very many."""
    rng = np.random.default_rng(seed)
    return Corpus(
        *(
            [] if group is None else sample_clips(((one, None) for one in group), rng, room=_ROOM)[0]
            for group in groups
        )
    )
