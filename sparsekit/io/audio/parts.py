"""A recording's parts as a folder of WAV files that add up to it."""

import itertools
from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from dataclasses import replace

import numpy as np

from sparsekit.errors import Warn
from sparsekit.io.audio.form import INTEGER_BITS, AudioForm
from sparsekit.io.audio.reader import AudioFile
from sparsekit.io.audio.writer import Storage, audio_writer, output_subtype
from sparsekit.io.outputs import Target, new_folder


def _round_together(parts: np.ndarray, full_scale: int) -> np.ndarray:
    """Round running totals and not each part, so that the rounding errors cancel in the sum."""
    totals = np.rint(np.cumsum(parts, axis=0, dtype=np.float64) * full_scale)
    return np.diff(totals, axis=0, prepend=0) / full_scale


def write_parts(
    folder: Target,
    names: Sequence[str],
    blocks: Iterable[np.ndarray | Sequence[np.ndarray]],
    form: AudioForm,
    subtype: str | None,
    warn: Warn,
) -> None:
    """Write (parts, samples, channels) blocks. A part that would clip is left as float."""
    final = output_subtype(form.subtype, "wav", subtype)
    bits = INTEGER_BITS.get(final)
    # Whether a part clips is known only at its end, so each starts as float.
    exact = "DOUBLE" if replace(form, subtype=final).dtype == "float64" else "FLOAT"
    clips = np.zeros(len(names), bool)
    with new_folder(folder) as draft:
        paths = [draft / f"{name}.wav" for name in names]
        with ExitStack() as stack:
            writers = [
                stack.enter_context(audio_writer(path, form, Storage(subtype=exact), warn)) for path in paths
            ]
            for block in blocks:
                parts = _round_together(np.asarray(block), 2 ** (bits - 1)) if bits else np.asarray(block)
                clips |= (parts.max(axis=(1, 2), initial=0) >= 1) | (parts.min(axis=(1, 2), initial=0) < -1)
                for write, part in zip(writers, parts, strict=True):
                    write(part)
        for index in np.flatnonzero(~clips) if bits else ():
            floats = AudioFile(paths[index])
            with audio_writer(paths[index], floats.form, Storage(subtype=final)) as write:
                for block in floats.blocks():
                    write(block)
    if bits and clips.any():
        warn(f"written as float, so as not to clip: {', '.join(itertools.compress(names, clips))}")
