"""Stretches of a recording as a folder of WAV files."""

from collections.abc import Callable, Mapping
from contextlib import ExitStack

import numpy as np

from sparsekit.errors import Warn
from sparsekit.io.audio.form import AudioForm
from sparsekit.io.audio.reader import AudioFile
from sparsekit.io.audio.writer import Storage, audio_writer
from sparsekit.io.outputs import Target, new_folder
from sparsekit.transforms.cuts import cut


def write_clips(
    folder: Target, audio: AudioFile, spans: Mapping[str, tuple[float, float]], warn: Warn
) -> None:
    """`spans` are in seconds, by their files' stems. Tags and markers are the whole recording's, and stay."""
    form, names = AudioForm(audio.rate, audio.channels, audio.form.subtype), list(spans)
    begun: dict[int, tuple[ExitStack, Callable[[np.ndarray], None]]] = {}
    with new_folder(folder) as draft, ExitStack() as files:
        for index, samples, is_last in cut(audio, list(spans.values())):
            if index not in begun:
                file = files.enter_context(ExitStack())
                writer = audio_writer(draft / f"{names[index]}.wav", form, Storage(), warn)
                begun[index] = file, file.enter_context(writer)
            begun[index][1](samples)
            if is_last:
                begun.pop(index)[0].close()
