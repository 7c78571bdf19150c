"""How a recording is cut up for the denoiser's models."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from sparsekit.deep.estimate import STEP_FRAMES, aligned_frames, margin_frames, stft_for, whole
from sparsekit.tasks.denoise import floor, hum, shrinkage
from sparsekit.tasks.denoise.settings import Settings
from sparsekit.transforms.resolutions import Resolutions
from sparsekit.transforms.stft import Stft

_STRETCH_STEPS = (12, 80)
_STRETCH_VALUES = 3 << 19  # of all channels together, which bounds the memory
_ROOM_STEPS = 16  # a room's echoes are learned anew this often, since talkers move
_OWN_SHARE = 0.4  # of a delay, that a stretch lasts. The rest is what it hears ahead.
_FADE_FRAMES = 4


@dataclass(frozen=True)
class Plan:
    """Sizes are in samples."""

    rate: int
    channels: int
    settings: Settings

    @cached_property
    def stft(self) -> Stft:
        return stft_for(self.rate, self.settings.deep_coder)

    @cached_property
    def resolutions(self) -> Resolutions:
        return Resolutions(self.rate, self.stft.hop)

    @cached_property
    def step(self) -> int:
        """About a second. Every frame in use starts again at each multiple of it."""
        general = floor.STEP_FRAMES * self.resolutions.lasting(floor.FRAME_SECONDS).hop
        return max(general, STEP_FRAMES * self.stft.hop)

    @cached_property
    def margin(self) -> int:
        general = max(floor.REACH_STEPS, hum.REACH_STEPS + shrinkage.REACH_STEPS) * self.step
        return whole(max(general, margin_frames(self.settings.deep_coder.design) * self.stft.hop), self.step)

    @cached_property
    def size(self) -> int:
        steps = int(np.clip(_STRETCH_VALUES // (self.step * self.channels), *_STRETCH_STEPS))
        size = self.step * (min(steps, _ROOM_STEPS) if self.settings.dereverb else steps)
        if not self.settings.delay:
            return size
        unit = aligned_frames(self.settings.deep_coder.design) * self.stft.hop
        return min(size, max(1, int(_OWN_SHARE * self.settings.delay * self.rate) // unit) * unit)

    @cached_property
    def ahead(self) -> int:
        """What a stretch hears after its own samples."""
        if not self.settings.delay:
            return self.margin
        return int(np.clip(self.settings.delay * self.rate - self.size - 1, self.fade, self.margin))

    @cached_property
    def fade(self) -> int:
        """Stretches that hear little ahead, or that each learn a room, differ where they meet."""
        return _FADE_FRAMES * self.stft.hop if self.settings.delay or self.settings.dereverb else 0

    @cached_property
    def run_on(self) -> int:
        """How far past its own samples a stretch is worked out: to fade, or to hear speech coming."""
        return self.ahead if self.settings.delay else self.fade
