"""`separate` on arrays."""

import warnings
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from sparsekit.api.arrays import as_recording
from sparsekit.io.stored.deep_coders import load_deep_coder
from sparsekit.io.stored.dictionaries import Dictionaries, named_spectra
from sparsekit.models.deep_coder import DeepCoder
from sparsekit.tasks.separate.separator import Separator


class Separation(NamedTuple):
    """`parts` by name, each shaped like the audio. Blind methods give a direction for each part."""

    parts: dict[str, np.ndarray]
    method: str
    directions: list[dict[str, Any]] | None = None


def separate(
    audio: ArrayLike,
    rate: int,
    dictionaries: Dictionaries = (),
    *,
    sources: int | None = None,
    method: str | None = None,
    model: DeepCoder | str | Path | None = None,
    threads: int | None = None,
) -> Separation:
    """Split (samples,) or (samples, channels) audio into parts that add up to it.

    Several `dictionaries` give a part each, and one gives its own part and "residual". `sources` separates
    blindly, by the `method` "panned" or "room" or else the one that fits. The `model` "speech" gives
    "speech", "music" and "noise". With none of those, the parts are "tonal", "transient" and "residual".

    >>> voice = separate(mixture, 16000, ["voice.npz", "piano.npz"]).parts["voice"]
    """
    recording = as_recording(audio, rate)
    deep_coder = load_deep_coder(model) if isinstance(model, str | Path) else model
    spectra = named_spectra(dictionaries)
    judge = load_deep_coder("speech") if len(spectra) == 1 else None
    separator = Separator(spectra, sources, method, deep_coder, judge)
    parts = separator.split(recording, threads, warnings.warn)
    whole = np.empty((len(parts.names), *recording.samples.shape), recording.samples.dtype)
    start = 0
    for block in parts.blocks:
        whole[:, start : start + len(block)] = block.swapaxes(0, 1)
        start += len(block)
    named = {name: part.reshape(np.shape(audio)) for name, part in zip(parts.names, whole, strict=True)}
    return Separation(named, **parts.figures)
