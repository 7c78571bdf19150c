"""What `learn-words` makes: a deep coder that scores sounds, the words that they spell, and their order."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from sparsekit.models.deep_coder import DeepCoder

# The coder's first outputs. Each pair is for a unit's first frame and for its later ones.
SILENCE, ANY_CONTEXT, FIRST_FREE_OUTPUT = 0, 2, 4


class Vocabulary(NamedTuple):
    """Words are numbered from 0, and the number after the last stands for the start or end of a sentence.

    A pronunciation is a run of units, such as phones. A unit's score is the sum of two of the coder's
    outputs: one for that phone anywhere, and one for it between these neighbours.
    """

    words: tuple[str, ...]
    pronunciations: np.ndarray  # rows of a word's number, and how many units it has, in order of the words
    units: np.ndarray  # (units, 2): the outputs of all the pronunciations' units, end to end
    pairs: np.ndarray  # rows of a word, the next word, and how often the transcripts have them so

    @property
    def outputs(self) -> int:
        return int(self.units.max(initial=ANY_CONTEXT)) + 2


@dataclass(frozen=True)
class Recogniser:
    coder: DeepCoder
    filters: np.ndarray  # (bins, bands) of the mel spectrogram that the coder hears
    vocabulary: Vocabulary
