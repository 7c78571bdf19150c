"""Every container but plain WAV, through libsndfile, with its silent failures made loud."""

import os
import shlex
import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

import numpy as np
import soundfile

from sparsekit.errors import SparsekitError
from sparsekit.io.form import CONTAINERS, INTEGER_BITS, AudioForm, suffix_of
from sparsekit.io.places import is_stream

_LONGEST = 1 << 48  # libsndfile gives 2**63 - 1 frames where it has no length


class _Sequential(soundfile.SoundFile):
    """soundfile seeks after each read, which fails in a FLAC file of unknown length and garbles MP3."""

    def seekable(self) -> bool:
        return False


def _unreadable(file: Path, shown: Path) -> SparsekitError:
    if not file.stat().st_size:
        return SparsekitError("it is empty, without even a header: check what made it")
    if CONTAINERS.get(suffix_of(shown)) == "RAW":
        return SparsekitError("it has no header: describe it, as in --raw 16000:1:s16le")
    source = (
        "FILE" if is_stream(shown) else shlex.quote(str(shown.absolute() if ":" in str(shown) else shown))
    )
    return SparsekitError(
        f"it is damaged, or not audio that libsndfile reads: try ffmpeg -i {source} -f wav - | sparsekit ... -"
    )


def inspect(file: Path, shown: Path) -> AudioForm:
    try:
        with _Sequential(os.fsencode(file)) as sound:
            frames = sound.frames if sound.frames < _LONGEST else None
            tags = sound.copy_metadata()
            container = "CODED WAV" if sound.format in ("WAV", "WAVEX", "RF64") else sound.format
            return AudioForm(sound.samplerate, sound.channels, sound.subtype, frames, container, tags=tags)
    except (soundfile.SoundFileError, TypeError):  # the latter for a name that ends in .raw
        raise _unreadable(file, shown) from None


def blocks(file: Path, form: AudioForm, size: int, warn: Callable[[str], None]) -> Iterator[np.ndarray]:
    done, broken = 0, False
    with _Sequential(os.fsencode(file)) as sound:
        while not broken:
            block = np.full((size, form.channels), np.nan, form.dtype)
            try:
                block = sound.read(out=block)
            except soundfile.SoundFileError:
                block, broken = block[~np.isnan(block[:, 0])], True
            if not len(block):
                break
            done += len(block)
            yield block
    if broken or done < (form.frames or 0):
        warn(f"it is cut short: read the {done / form.rate:.2f} s that are left")


def can_hold(container: str, subtype: str) -> bool:
    return bool(soundfile.check_format(container, subtype))


@contextmanager
def encoder(file: IO[bytes], form: AudioForm, lost: list[str]) -> Iterator[Callable[[np.ndarray], None]]:
    """Yields a function that takes quantised samples. Tags that don't fit are added to `lost`."""
    # The encoders seek back to finish their headers, which a pipe would not allow.
    with tempfile.TemporaryFile() as draft:
        try:
            sound = _Sequential(
                draft.fileno(), "w", form.rate, form.channels, form.subtype, None, form.container, False
            )
        except soundfile.LibsndfileError:
            raise SparsekitError(
                f"{form.container} ({form.subtype}) cannot hold {form.channels} channel(s) at {form.rate} Hz: "
                "write WAV"
            ) from None

        def write(stored: np.ndarray) -> None:
            if form.subtype in INTEGER_BITS:
                stored = stored << (32 - INTEGER_BITS[form.subtype])
            sound.write(stored)

        with sound:
            for tag, text in form.tags.items():
                try:
                    setattr(sound, tag, text)
                except soundfile.LibsndfileError:
                    lost.append(tag)
            yield write
        draft.seek(0)
        shutil.copyfileobj(draft, file)
