"""`separate` on arrays."""

import warnings
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from sparsekit.api.arrays import as_recording
from sparsekit.errors import SparsekitError
from sparsekit.io.dictionaries import load_dictionary
from sparsekit.models.dictionary import Dictionary
from sparsekit.models.spectra import Spectra
from sparsekit.tasks.separate import Separator

Dictionaries = Mapping[str, Dictionary | str | Path] | Iterable[str | Path]


class Separation(NamedTuple):
    """`parts` by name, each shaped like the audio. Blind methods give a direction for each part."""

    parts: dict[str, np.ndarray]
    method: str
    directions: list[dict[str, Any]] | None = None


def named_spectra(dictionaries: Dictionaries) -> dict[str, Spectra]:
    """The spectra of dictionaries by name, or of files by their stems."""
    if isinstance(dictionaries, Mapping):
        pairs = list(dictionaries.items())
    elif isinstance(dictionaries, Iterable) and not isinstance(dictionaries, str):
        pairs = [(Path(each).stem if isinstance(each, str | Path) else "", each) for each in dictionaries]
    else:
        pairs = [("", dictionaries)]
    named: dict[str, Spectra] = {}
    for name, source in pairs:
        if not name or not isinstance(source, Dictionary | str | Path):
            raise SparsekitError("give the dictionaries as a list of files, or as {name: dictionary}")
        if name.casefold() in map(str.casefold, named):
            raise SparsekitError(
                f"two dictionaries are named {name}, so their results would be too: rename one"
            )
        dictionary = source if isinstance(source, Dictionary) else load_dictionary(source)
        try:
            named[name] = dictionary.require_spectra()
        except SparsekitError as error:
            raise SparsekitError(f"{name}: {error}") from None
    return named


def separate(
    audio: ArrayLike,
    rate: int,
    dictionaries: Dictionaries = (),
    *,
    sources: int | None = None,
    method: str | None = None,
    threads: int | None = None,
) -> Separation:
    """Split (samples,) or (samples, channels) audio into parts that add up to it.

    Several `dictionaries` give a part each, and one gives its own part and "residual". `sources` separates
    blindly, by the `method` "panned" or "room" or else the one that fits. With neither, the parts are
    "tonal", "transient" and "residual".

    >>> voice = separate(mixture, 16000, ["voice.npz", "piano.npz"]).parts["voice"]
    """
    recording = as_recording(audio, rate)
    parts = Separator(named_spectra(dictionaries), sources, method).split(recording, threads, warnings.warn)
    whole = np.empty((len(parts.names), *recording.samples.shape), recording.samples.dtype)
    start = 0
    for block in parts.blocks:
        whole[:, start : start + len(block)] = block.swapaxes(0, 1)
        start += len(block)
    named = {name: part.reshape(np.shape(audio)) for name, part in zip(parts.names, whole, strict=True)}
    return Separation(named, **parts.figures)
