"""Between users' arrays and the streams of blocks that the tasks work on."""

from collections.abc import Iterable, Sequence
from numbers import Real

import numpy as np
from numpy.typing import ArrayLike

from sparsekit.errors import SparsekitError
from sparsekit.limits import HIGHEST_RATE, MOST_CHANNELS
from sparsekit.models.rows import as_array
from sparsekit.transforms.blocks import ArrayRecording


def as_recording(audio: ArrayLike, rate: int) -> ArrayRecording:
    """Check (samples,) or (samples, channels) audio. float32 stays float32, and the rest becomes float64."""
    samples = as_array(audio, "channels")
    if samples.dtype.kind not in "fiu" or samples.ndim not in (1, 2):
        raise SparsekitError(
            f"audio must be real, as (samples,) or (samples, channels), not {samples.dtype} {samples.shape}"
        )
    if samples.ndim == 1:
        samples = samples[:, None]
    if not 1 <= samples.shape[1] <= MOST_CHANNELS:
        raise SparsekitError(f"audio of shape {samples.shape} is not (samples, channels): transpose it")
    if not np.isfinite(samples).all():
        raise SparsekitError("the audio has NaN or infinite samples: replace them first")
    if not (isinstance(rate, Real) and 1 <= rate <= HIGHEST_RATE):
        raise SparsekitError(f"the sample rate must be from 1 to {HIGHEST_RATE} Hz, not {rate!r}")
    return ArrayRecording(
        samples if samples.dtype == np.float32 else samples.astype(float, copy=False), int(rate)
    )


def as_recordings(audio: ArrayLike | Sequence[np.ndarray], rate: int) -> list[ArrayRecording]:
    """One recording, or a list of arrays that are one each."""
    if isinstance(audio, list | tuple) and all(isinstance(clip, np.ndarray) for clip in audio):
        return [as_recording(clip, rate) for clip in audio]
    return [as_recording(audio, rate)]


def as_audio(blocks: Iterable[np.ndarray], like: ArrayLike) -> np.ndarray:
    """Join blocks into an array of the same shape as the audio that they came from."""
    joined = list(blocks)
    return np.concatenate(joined).reshape(np.shape(like)) if joined else np.array(like)
