"""What libsndfile does sample for sample: reading FLAC, AIFF and coded WAV, and writing lossless files."""

import os
import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

import numpy as np
import soundfile

from sparsekit.errors import SparsekitError, Warn
from sparsekit.io.audio import aiff, flac
from sparsekit.io.audio.form import INTEGER_BITS, AudioForm
from sparsekit.io.audio.sequels import has_sequel

_LONGEST = 1 << 48  # libsndfile gives 2**63 - 1 frames where it has no length
_READ_AHEAD_BYTES = 1 << 14  # the most that a decoder has read beyond what it has used
_CONTAINERS = {"WAV": "WAV", "WAVEX": "WAV", "RF64": "WAV", "FLAC": "FLAC", "AIFF": "AIFF"}
_METADATA_READERS = {"FLAC": flac.with_metadata, "AIFF": aiff.with_metadata}
# For each channel in Vorbis's order, which has the centre second, its place in WAV's.
_VORBIS_ORDERS = {
    3: [0, 2, 1],
    5: [0, 2, 1, 3, 4],
    6: [0, 2, 1, 4, 5, 3],
    7: [0, 2, 1, 5, 6, 4, 3],
    8: [0, 2, 1, 6, 7, 4, 5, 3],
}


class _Sequential(soundfile.SoundFile):
    """soundfile seeks after each read, which fails in a FLAC file of unknown length."""

    def seekable(self) -> bool:
        return False


@contextmanager
def _opened(file: Path) -> Iterator[tuple[_Sequential, IO[bytes]]]:
    # libsndfile closes the descriptor if it fails, whatever it is told.
    with file.open("rb", buffering=0) as source, _Sequential(os.dup(source.fileno())) as sound:
        yield sound, source


class Decoder:
    """`seconds` is the stated length."""

    def __init__(self, file: Path, form: AudioForm, frames: int | None, is_cut: bool, warn: Warn) -> None:
        self._file, self.form, self._frames, self._is_cut, self._warn = file, form, frames, is_cut, warn
        self.seconds = None if frames is None else frames / form.rate

    @classmethod
    def of(cls, file: Path, warn: Warn) -> Decoder | None:
        """None for a file that is FFmpeg's to read."""
        with file.open("rb") as source:
            if not source.read(4).startswith((b"RIF", b"RF64", b"FORM")) and not flac.is_flac(source):
                return None
        try:
            with _opened(file) as (sound, _):
                if sound.format not in _CONTAINERS or sound.subtype.startswith("MPEG"):
                    return None
                tags = {name: text for name, text in sound.copy_metadata().items() if text}
                container, frames = (
                    _CONTAINERS[sound.format],
                    sound.frames if sound.frames < _LONGEST else None,
                )
                form = AudioForm(sound.samplerate, sound.channels, sound.subtype, None, container, tags=tags)
                is_cut = container == "AIFF" and "should be" in sound.extra_info
        except soundfile.SoundFileError:
            return None
        if container in _METADATA_READERS:
            with file.open("rb") as source:
                form = _METADATA_READERS[container](form, source)
        return cls(file, form, frames, is_cut, warn)

    def blocks(self, size: int) -> Iterator[np.ndarray]:
        """At any sign of trouble FFmpeg takes over, since it goes on past damage and tells where that is."""
        done, is_troubled = 0, self._is_cut
        with _opened(self._file) as (sound, source):
            try:
                while len(block := sound.read(size, self.form.dtype, always_2d=True)):
                    done += len(block)
                    yield block
            except soundfile.SoundFileError:
                is_troubled = True
            end = source.tell() - _READ_AHEAD_BYTES
        if self.form.container != "WAV" and (
            is_troubled or done < (self._frames or 0) or has_sequel(self._file, end)
        ):
            yield from self._rest(size, done)

    def _rest(self, size: int, done: int) -> Iterator[np.ndarray]:
        from sparsekit.io.media import decoder

        try:
            rescue = decoder.Decoder(self._file, None, self._warn)
            if (rescue.form.rate, rescue.form.channels) != (self.form.rate, self.form.channels):
                raise decoder.Unreadable
        except decoder.Unreadable:
            raise SparsekitError(
                f"it is damaged after {done / self.form.rate:.2f} s: copy or export it again"
            ) from None
        for block in rescue.blocks(size):
            if done < len(block):
                yield block[done:].astype(self.form.dtype)
            done = max(0, done - len(block))


def can_hold(container: str, subtype: str) -> bool:
    return container in soundfile.available_formats() and bool(soundfile.check_format(container, subtype))


@contextmanager
def _draft() -> Iterator[IO[bytes]]:
    """A file for an encoder, which has to seek.

    A full disk is found by writing more, since libsndfile only says "System error", or nothing on closing.
    """
    with tempfile.TemporaryFile() as draft:
        try:
            yield draft
        finally:
            size = draft.seek(0, os.SEEK_END)
            draft.write(bytes(_READ_AHEAD_BYTES))
            draft.truncate(size)


def _new_sound(draft: IO[bytes], form: AudioForm, compression: float | None) -> _Sequential:
    shape = form.rate, form.channels, form.subtype
    return _Sequential(
        os.dup(draft.fileno()), "w", *shape, format=form.container, compression_level=compression
    )


def _vorbis_compression(form: AudioForm) -> float:
    """libsndfile takes no bitrate, but each of its levels states one in the file's first page."""
    for level in np.linspace(1, 0, 11).tolist():
        with tempfile.TemporaryFile() as trial:
            _new_sound(trial, form, level).close()
            trial.seek(48)
            if int.from_bytes(trial.read(4), "little") >= 980 * (form.bitrate or 0):
                break
    return level


@contextmanager
def encoder(file: IO[bytes], form: AudioForm, lost: list[str]) -> Iterator[Callable[[np.ndarray], None]]:
    """Yields a function that takes quantised samples. Tags that don't fit are added to `lost`."""
    is_vorbis = form.subtype == "VORBIS"
    order = _VORBIS_ORDERS.get(form.channels) if is_vorbis else None

    def write(stored: np.ndarray) -> None:
        if form.subtype in INTEGER_BITS:
            stored = stored << (32 - INTEGER_BITS[form.subtype])
        sound.write(stored[:, order] if order else stored)

    with _draft() as draft:
        try:
            with _new_sound(draft, form, _vorbis_compression(form) if is_vorbis else None) as sound:
                _leave_out_peaks(sound)
                if form.container not in ("FLAC", "OGG"):
                    lost += [name for name, text in form.tags.items() if not _is_tagged(sound, name, text)]
                    lost += ["pictures"] * bool(form.pictures)
                yield write
        except soundfile.LibsndfileError:
            shape = f"{form.channels} channel(s) at {form.rate} Hz"
            raise SparsekitError(
                f"{form.container} ({form.subtype}) cannot hold {shape}: write WAV"
            ) from None
        draft.seek(0)
        if form.container == "FLAC":
            flac.copy_with_metadata(draft, file, form, lost)
        else:
            shutil.copyfileobj(draft, file)


def _is_tagged(sound: _Sequential, name: str, text: str) -> bool:
    if sound.format != "CAF" or name not in soundfile._str_types or len(text) > 2000:
        return False
    setattr(sound, name, text)
    return True


def _leave_out_peaks(sound: _Sequential) -> None:
    """Float files would get a chunk with the time of day in it. soundfile has no call for this."""
    set_add_peak_chunk = 0x1050
    soundfile._snd.sf_command(sound._file, set_add_peak_chunk, soundfile._ffi.NULL, 0)
