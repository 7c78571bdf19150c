"""What `auto` keeps, from what the speech model heard in the minute around each frame.

Near speech it keeps voices and music. Far from any, a bark or a bird may be the very thing that was recorded,
so the general model takes only the steady noise.
"""

from typing import NamedTuple

import numpy as np

from sparsekit.transforms.tracking import running, running_mean

# In frames on each side, at 62.5 frames to the second.
_WORD, _SENTENCE, _TALK = 12, 250, 900
_HOLD, _FADE = 2200, 300  # speech covers the pauses around it, and then gives way slowly
_NOTE, _MUSIC_HOLD, _MUSIC_FADE = 30, 250, 60
_OUTBURST, _OUTBURST_HOLD, _OUTBURST_FADE, _NEARBY = 24, 24, 8, 500
REACH_FRAMES = _WORD + _TALK + _HOLD + _FADE

# Each pair runs from what counts for nothing to what counts in full.
_SPEECH_ODDS, _MUSIC_ODDS, _HINT_ODDS = (0.8, 0.9), (0.2, 0.45), (0.02, 0.05)
# One word may be a mistake. Speech takes a share of a sentence's time, or some frames of a longer talk.
_SENTENCE_SHARES, _TALK_FRAMES = (0.06, 0.09), (60, 100)
# Even under louder noise a talk has a word that the model is sure of. A machine's whine only comes near.
_SURE_ODDS = (0.94, 0.97)
# An outburst's power, over that of the speech nearby and over that of the noise under that speech.
_LOUD, _SUDDEN = (0.1, 0.25), (5, 10)
_NOISY_MUSIC = (0.004, 0.01)  # the noise's power over the music's


class Choice(NamedTuple):
    """Each is (channels, frames), from 0 to 1."""

    deep: np.ndarray  # how near there is speech, and so how much is left to the speech model
    music: np.ndarray  # how much is kept of the cells that it takes for music
    vetted: np.ndarray  # how far the general model may take only what the speech model would too
    outburst: np.ndarray  # how much is kept of all that stands over the steady noise


def choose(trace: np.ndarray, own: slice) -> Choice:
    """For the `own` frames of a (frames, channels, 4) trace.

    That has the probabilities of a voice and of music, and the powers that the model would keep and remove.
    """
    voice, music, kept, removed = np.moveaxis(trace, -1, 0)
    odds = running_mean(voice, _WORD)
    words = _between(odds, _SPEECH_ODDS)
    # Zeros at the ends, since a short recording's reflections are no further evidence.
    in_talk = running(np.add, np.pad(words, ((_TALK, _TALK), (0, 0))), _TALK)[_TALK:-_TALK]
    is_enough = np.maximum(
        _between(running_mean(words, _SENTENCE), _SENTENCE_SHARES), _between(in_talk, _TALK_FRAMES)
    )
    is_sure = _between(running(np.maximum, odds, _TALK), _SURE_ODDS)
    speech = _held(words * is_enough * is_sure, _HOLD, _FADE)
    playing = _held(_between(running_mean(music, _NOTE), _MUSIC_ODDS), _MUSIC_HOLD, _MUSIC_FADE)
    # The wash of dense drums is steady noise to the general model, so on clean music both must agree.
    noise_share = running_mean(removed, _MUSIC_HOLD) / (running_mean(kept, _MUSIC_HOLD) + 1e-200)
    vetted = playing * (1 - _between(noise_share, _NOISY_MUSIC))
    outburst = _outbursts(voice, words, kept, removed)
    return Choice(*(shares[own].T.astype(np.float32) for shares in (speech, playing, vetted, outburst)))


def _outbursts(voice: np.ndarray, words: np.ndarray, kept: np.ndarray, removed: np.ndarray) -> np.ndarray:
    """Loud sounds between phrases with a hint of a voice in them, such as a wheezing laugh or a sob.

    The model knows few of those, and to erase one is worse than to leave a bark.
    """
    spoken = running_mean(words, _NEARBY) + 1e-9
    speech, noise = (running_mean(power * words, _NEARBY) / spoken + 1e-200 for power in (kept, removed))
    apart = 1 - running(np.maximum, words, _WORD)
    lost = running_mean(removed, _OUTBURST)
    hint = running_mean(voice * apart, 3 * _OUTBURST)
    signs = _between(lost / speech, _LOUD) * _between(lost / noise, _SUDDEN) * _between(hint, _HINT_ODDS)
    return _held(signs * (spoken > 0.02), _OUTBURST_HOLD, _OUTBURST_FADE)


def _between(values: np.ndarray, bounds: tuple[float, float]) -> np.ndarray:
    return np.interp(values, bounds, (0, 1))


def _held(values: np.ndarray, hold: int, fade: int) -> np.ndarray:
    return running_mean(running(np.maximum, values, hold), fade)
