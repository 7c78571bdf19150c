"""Mend a recording in the order in which its faults must be undone: the last to have happened comes first.

Clipping happened to the sum of everything, and clicks would smear under a denoiser. So peaks are rebuilt,
then clicks are taken out, then hum, rumble, noise and the room, and the level is set at the end.
"""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np

from sparsekit.errors import SparsekitError, Warn
from sparsekit.models.deep_coder import DeepCoder
from sparsekit.models.shelf import Shelf
from sparsekit.tasks.clean.level import Level, set_level
from sparsekit.tasks.clean.survey import Survey
from sparsekit.tasks.denoise import DEFAULT_ATTENUATION
from sparsekit.tasks.denoise.settings import AUTO, Settings
from sparsekit.tasks.denoise.stream import Denoising
from sparsekit.tasks.restore.restoration import CLIPPING, WRAP, Faults, Restoration
from sparsekit.transforms.blocks import Recording

LOUDNESS_RANGE = (-70, -5)
_NOTICEABLE_DB = 1  # removed from the quiet parts


@dataclass(frozen=True)
class Wishes:
    """The choices of `clean`. `loudness` is in LUFS."""

    speech_model: DeepCoder
    loudness: float | None = None
    dereverb: bool = False
    max_attenuation: float = DEFAULT_ATTENUATION

    def __post_init__(self) -> None:
        low, high = LOUDNESS_RANGE
        if self.loudness is not None and not (
            isinstance(self.loudness, Real) and low <= self.loudness <= high
        ):
            raise SparsekitError(f"the loudness must be from {low} to {high} LUFS, not {self.loudness!r}")
        self.denoising(rumble=False)

    def denoising(self, rumble: bool) -> Settings:
        return Settings(AUTO, self.speech_model, self.max_attenuation, dereverb=self.dereverb, rumble=rumble)


class Cleaning:
    """Does the work at once, since the level depends on all of it. It is then a `Recording` of the result.

    `is_lossy` leaves room for the peaks that a codec adds.
    """

    def __init__(
        self, recording: Recording, wishes: Wishes, threads: int | None, warn: Warn, is_lossy: bool = False
    ) -> None:
        self.rate, self.channels = recording.rate, recording.channels
        self.survey = survey = Survey(recording)
        faults = Faults(clicks=survey.has_crackle)
        self.restoration = Restoration(recording, faults, threads, warn, survey.clip_levels)
        mended = self.restoration if self.restoration.changes else recording
        self._denoising = Denoising(mended, wishes.denoising(survey.has_rumble), None, threads)
        self._dereverb = wishes.dereverb
        blocks = Shelf(clean for clean, _ in self._denoising)
        self.level: Level = set_level(
            blocks, self.rate, self.channels, wishes.loudness, is_lossy, threads, warn
        )

    def blocks(self) -> Iterator[np.ndarray]:
        return self.level.blocks()

    @property
    def figures(self) -> dict[str, Any]:
        """`done` names the steps that changed something, in their order."""
        kinds, removed = Counter(change.kind for change in self.restoration.changes), self._denoising.figures
        steps = {
            "declip": kinds[CLIPPING] or kinds[WRAP],
            "declick": kinds["click"],
            "hum": self.survey.hum_hz,
            "rumble": self.survey.has_rumble,
            "noise": removed["quiet_removed_db"] >= _NOTICEABLE_DB,
            "dereverb": self._dereverb,
            "level": self.level.gain != 1,
        }
        return {
            "done": [name for name, was_done in steps.items() if was_done],
            "clipped_samples": self.restoration.clipped,
            "clicks": kinds["click"],
            "hum_hz": self.survey.hum_hz,
            **removed,
            **self.level.figures,
        }
