"""What `auto` keeps, from what the speech model heard in the minute around each frame.

Near speech it keeps voices and music. Far from any, a bark or a bird may be the very thing that was recorded,
so the general model takes only the steady noise.
"""

from typing import NamedTuple

import numpy as np

from sparsekit.transforms.tracking import running, running_mean

# In frames on each side, at 62.5 frames to the second.
_WORD = 12  # speech must last this long to count
_HOLD = 2200  # and then it covers the pauses around it
_FADE = 300
_NOTE, _MUSIC_HOLD, _MUSIC_FADE = 30, 250, 60
REACH_FRAMES = _WORD + _HOLD + _FADE
# Mean probabilities, from those that count for nothing to those that count in full.
_SPEECH_ODDS = (0.85, 0.92)
_MUSIC_ODDS = (0.2, 0.45)


class Choice(NamedTuple):
    """Each is (channels, frames), from 0 to 1."""

    deep: np.ndarray  # how much is left to the speech model
    music: np.ndarray  # how much is kept of the cells that it takes for music


def choose(presence: np.ndarray, own: slice) -> Choice:
    """From the (frames, channels, 2) probabilities of a voice and of music, for the `own` frames."""
    speech = np.interp(running_mean(presence[..., 0], _WORD), _SPEECH_ODDS, (0, 1))
    music = np.interp(running_mean(presence[..., 1], _NOTE), _MUSIC_ODDS, (0, 1))
    return Choice(_held(speech, _HOLD, _FADE)[own].T, _held(music, _MUSIC_HOLD, _MUSIC_FADE)[own].T)


def _held(values: np.ndarray, hold: int, fade: int) -> np.ndarray:
    return running_mean(running(np.maximum, values, hold), fade).astype(np.float32)
