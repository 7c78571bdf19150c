"""`clean` on arrays."""

import warnings

import numpy as np
from numpy.typing import ArrayLike

from sparsekit.api.arrays import as_audio, as_recording
from sparsekit.io.stored.deep_coders import load_deep_coder
from sparsekit.tasks.clean.cleaning import Cleaning, Wishes
from sparsekit.tasks.denoise import DEFAULT_ATTENUATION


def clean(
    audio: ArrayLike,
    rate: int,
    *,
    loudness: float | None = None,
    dereverb: bool = False,
    max_attenuation: float = DEFAULT_ATTENUATION,
    threads: int | None = None,
) -> np.ndarray:
    """Audio of the same shape, without whichever it has of clipping, crackle, hum, rumble and noise.

    Full scale is 1, and the result stays within it. `loudness` is in LUFS, and is met under a true peak of
    -1 dB. `dereverb` also takes out a room's late echoes.

    >>> publishable = sparsekit.clean(interview, 48000, loudness=-16)
    """
    wishes = Wishes(load_deep_coder("speech"), loudness, dereverb, max_attenuation)
    return as_audio(Cleaning(as_recording(audio, rate), wishes, threads, warnings.warn).blocks(), audio)
