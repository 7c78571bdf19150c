"""Where the speech model explains a recording. Elsewhere it is unsafe, since it keeps only speech."""

import numpy as np

from sparsekit.tasks.deep_gains import Estimate
from sparsekit.transforms.tracking import running, running_mean

# In frames on each side, at 62.5 frames to the second.
_WORD = 16  # speech must last this long to count
_PAUSE = 140  # and then it covers the pauses around it
_MUSIC = 60
_FADE = 12
REACH_FRAMES = max(_WORD, _MUSIC) + _PAUSE + _FADE
_SPEECH_ODDS = (0.85, 0.92)
_MUSIC_ODDS = (0.35, 0.55)


def speech_shares(estimate: Estimate) -> np.ndarray:
    """How much of each (frame, signal) is left to the speech model, from 0 to 1."""
    kept = running_mean(estimate.kept, _MUSIC)
    # Even a hint of music makes a voice-like moment count for less.
    speech = np.interp(running_mean(estimate.wanted, _WORD) - kept / 2, _SPEECH_ODDS, (0, 1))
    music = np.interp(kept, _MUSIC_ODDS, (0, 1))
    return running_mean(running(np.maximum, speech, _PAUSE) * (1 - music), _FADE).astype(np.float32)
