"""Where the speech model explains a recording. Elsewhere it is unsafe, since it keeps only speech."""

import numpy as np

from sparsekit.tasks.deep_gains import Estimate
from sparsekit.transforms.tracking import running, running_mean

# In frames on each side, at 62.5 frames to the second.
_WORD = 16  # speech must last this long to count
_PAUSE = 150  # and then it covers the pauses around it
_MUSIC = 80
_FADE = 12
REACH_FRAMES = _WORD + _PAUSE + _FADE
_SPEECH_ODDS = (0.9, 0.96)
_MUSIC_ODDS = (0.35, 0.55)


def speech_shares(estimate: Estimate) -> np.ndarray:
    """How much of each (frame, signal) is left to the speech model, from 0 to 1."""
    music = np.interp(running_mean(estimate.kept, _MUSIC), _MUSIC_ODDS, (0, 1))
    speech = np.interp(running_mean(estimate.wanted, _WORD), _SPEECH_ODDS, (0, 1)) * (1 - music)
    return running_mean(running(np.maximum, speech, _PAUSE) * (1 - music), _FADE).astype(np.float32)
