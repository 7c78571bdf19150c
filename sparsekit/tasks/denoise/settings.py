"""The choices of `denoise`, and their checks."""

import math
from dataclasses import dataclass
from numbers import Real
from typing import TYPE_CHECKING

from sparsekit.errors import SparsekitError
from sparsekit.models.deep_coder import DeepCoder
from sparsekit.tasks.denoise import DEFAULT_ATTENUATION, METHODS, SHORTEST_DELAY

if TYPE_CHECKING:
    from sparsekit.models.dictionary import Dictionary

AUTO, GENERAL = "auto", "general"


@dataclass(frozen=True)
class Settings:
    """`model` is AUTO, GENERAL, or the name of `deep_coder`. The first two need the speech model there.

    A `dictionary` and its `method` replace the model. `has_noise` says that the noise alone will be given.
    """

    model: str
    deep_coder: DeepCoder
    max_attenuation: float = DEFAULT_ATTENUATION
    dictionary: Dictionary | None = None
    method: str | None = None
    has_noise: bool = False
    dereverb: bool = False
    delay: float | None = None
    rumble: bool = False  # whether the general model also takes all that lies under any note

    def __post_init__(self) -> None:
        if problem := self._problem():
            raise SparsekitError(problem)

    def _problem(self) -> str | None:
        if not (isinstance(self.max_attenuation, Real) and self.max_attenuation >= 0):
            return f"max_attenuation must be 0 dB or more, not {self.max_attenuation!r}"
        if self.delay is not None and not SHORTEST_DELAY <= self.delay < math.inf:
            return f"the delay must be {SHORTEST_DELAY} s or more, not {self.delay}"
        if self.method not in (None, *METHODS):
            return f"there is no method {self.method!r}: choose from {', '.join(METHODS)}"
        if self.method and not self.dictionary:
            return f"the method {self.method} needs a dictionary"
        if self.dictionary and self.model != AUTO:
            return "a dictionary replaces the model: give one or the other"
        if self.dictionary and (self.dereverb or self.delay):
            return "a dictionary can neither take out a room nor keep to a delay: leave one or the other out"
        if self.has_noise and self.model not in (AUTO, GENERAL):
            return "a deep model finds the noise itself: give it only to the general model or a dictionary"
        return None

    @property
    def is_general(self) -> bool:
        return self.model == GENERAL or self.has_noise
