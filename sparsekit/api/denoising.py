"""`denoise` on arrays."""

from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from sparsekit.api.arrays import as_audio, as_recording
from sparsekit.io.stored.deep_coders import load_denoiser
from sparsekit.models.deep_coder import DeepCoder
from sparsekit.tasks.denoise import default_attenuation
from sparsekit.tasks.denoise.settings import Settings
from sparsekit.tasks.denoise.stream import Denoising, noise_example

if TYPE_CHECKING:
    from sparsekit.io.stored.dictionaries import AnyDictionary


def denoise(
    audio: ArrayLike,
    rate: int,
    *,
    model: DeepCoder | str | Path = "auto",
    dictionary: "AnyDictionary | None" = None,  # noqa: UP037 (inspect.signature would look the name up)
    method: str | None = None,
    noise: ArrayLike | None = None,
    max_attenuation: float | None = None,
    dereverb: bool = False,
    delay: float | None = None,
    threads: int | None = None,
) -> np.ndarray:
    """Audio of the same shape with less noise. What was removed is `audio - denoise(audio, rate)`.

    `model` is "auto", "speech", "general" or a file from `learn-dict --method deep`. A `dictionary` of the
    wanted sound replaces it, by the `method` "spectra" or "omp". `noise` is the noise alone, at `rate`.
    `dereverb` also takes out a room's late echoes. `delay` gives what the command's `--delay` would.
    `max_attenuation` is 50 dB by default, or 40 with a model of your own.

    >>> clean = sparsekit.denoise(noisy, 16000, max_attenuation=20)
    """
    recording = as_recording(audio, rate)
    name, deep_coder = ("deep", model) if isinstance(model, DeepCoder) else (str(model), load_denoiser(model))
    chosen = None
    if dictionary is not None:
        from sparsekit.io.stored.dictionaries import as_dictionary

        chosen = as_dictionary(dictionary)
    if max_attenuation is None:
        max_attenuation = default_attenuation(name)
    settings = Settings(name, deep_coder, max_attenuation, chosen, method, noise is not None, dereverb, delay)
    example = None if noise is None else noise_example(as_recording(noise, rate), recording)
    return as_audio((clean for clean, _ in Denoising(recording, settings, example, threads)), audio)
