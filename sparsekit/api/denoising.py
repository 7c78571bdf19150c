"""`denoise` on arrays."""

import math
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from sparsekit.api.arrays import as_audio, as_recording
from sparsekit.errors import SparsekitError
from sparsekit.io.deep_coders import load_deep_coder
from sparsekit.tasks.denoise import DEFAULT_ATTENUATION, METHODS
from sparsekit.tasks.denoise.stream import Denoising, Settings, noise_example

if TYPE_CHECKING:
    from sparsekit.models.dictionary import Dictionary


def denoise(
    audio: ArrayLike,
    rate: int,
    *,
    model: str | Path = "auto",
    dictionary: "Dictionary | str | Path | None" = None,
    method: str | None = None,
    noise: ArrayLike | None = None,
    max_attenuation: float = DEFAULT_ATTENUATION,
    threads: int | None = None,
) -> np.ndarray:
    """Audio of the same shape with less noise. What was removed is `audio - denoise(audio, rate)`.

    `model` is "auto", "speech", "general" or a file from `learn-dict --method deep`. A `dictionary` of the
    wanted sound replaces it, by the `method` "spectra" or "omp". `noise` is the noise alone, at `rate`.

    >>> clean = sparsekit.denoise(noisy, 16000, max_attenuation=20)
    """
    recording = as_recording(audio, rate)
    settings = load_settings(model, dictionary, method, max_attenuation, noise is not None)
    example = None if noise is None else noise_example(as_recording(noise, rate), recording)
    return as_audio((clean for clean, _ in Denoising(recording, settings, example, threads)), audio)


def conflict(model: str | Path, has_dictionary: bool, method: str | None, has_noise: bool) -> str | None:
    """What is wrong with a choice of options, if anything."""
    if has_dictionary and model != "auto":
        return "a dictionary replaces the model: give one or the other"
    if method and not has_dictionary:
        return f"the method {method} needs a dictionary"
    if method not in (None, *METHODS):
        return f"there is no method {method!r}: choose from {', '.join(METHODS)}"
    if has_noise and model not in ("auto", "general"):
        return "a deep model finds the noise itself: give the noise only to the general model or a dictionary"
    return None


def load_settings(
    model: str | Path,
    dictionary: "Dictionary | str | Path | None",
    method: str | None,
    max_attenuation: float,
    has_noise: bool,
) -> Settings:
    if problem := conflict(model, dictionary is not None, method, has_noise):
        raise SparsekitError(problem)
    if not 0 <= max_attenuation <= math.inf:
        raise SparsekitError(f"max_attenuation must be 0 dB or more, not {max_attenuation}")
    if isinstance(dictionary, str | Path):
        from sparsekit.io.dictionaries import load_dictionary

        dictionary = load_dictionary(dictionary)
    if dictionary or has_noise or model == "general":
        return Settings("general", max_attenuation, None, dictionary, method)
    if model not in ("auto", "speech") and not Path(model).exists():
        raise SparsekitError(f"there is no model {str(model)!r}: give auto, speech, general or a file")
    return Settings(str(model), max_attenuation, load_deep_coder("speech" if model == "auto" else model))
