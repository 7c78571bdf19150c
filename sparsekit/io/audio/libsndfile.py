"""Every container but plain WAV, through libsndfile, with its silent failures made loud."""

import os
import re
import shlex
import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import IO

import numpy as np
import soundfile

from sparsekit.errors import SparsekitError
from sparsekit.io.audio import aiff, flac, mp3, ogg
from sparsekit.io.audio.form import CONTAINERS, INTEGER_BITS, SURROUND_MASKS, AudioForm, suffix_of
from sparsekit.io.kinds import AUDIO, MATRIX, kind_of_file
from sparsekit.io.places import is_stream

CODED_WAV = "CODED WAV"
_LONGEST = 1 << 48  # libsndfile gives 2**63 - 1 frames where it has no length
_READ_AHEAD_BYTES = 1 << 14  # the most by which a decoder that fails at the end of a file is short of it
_CHUNK_READERS = {"FLAC": flac.read_chunks, "AIFF": aiff.read_chunks, "MP3": mp3.read_chunks}
_CHUNK_WRITERS = {"FLAC": flac.copy_with_chunks, "AIFF": aiff.copy_with_chunks}
_SHORTENED = re.compile(r"(?:SSND|data|Data Size) *: (\d+) \(should be (\d+)\)")


class _Sequential(soundfile.SoundFile):
    """soundfile seeks after each read, which fails in a FLAC file of unknown length and garbles MP3."""

    def seekable(self) -> bool:
        return False


def _advice(shown: Path) -> str:
    if is_stream(shown):
        return "try piping it through ffmpeg -i - -f wav -"
    # ffmpeg reads NAME: as a protocol, and -NAME as an option.
    name = str(shown.absolute() if ":" in str(shown) or str(shown).startswith("-") else shown)
    return f"try converting it with ffmpeg -i {shlex.quote(name)} {shlex.quote(name + '.wav')}"


class Decoder:
    """The audio in `file`, which users know as `shown`."""

    def __init__(self, file: Path, shown: Path, warn: Callable[[str], None]) -> None:
        self._file, self._shown, self._warn = file, shown, warn
        form = self._inspect()
        with file.open("rb") as source:
            if form.container in _CHUNK_READERS:
                form.chunks.extend(_CHUNK_READERS[form.container](source))
            if form.container == "OGG":
                ogg.check_pages(source, _advice(shown), warn)
            if form.container == "MP3":
                self._copy, stated = mp3.with_true_length(source, form.frames or 0)
                self._file = self._copy.path if self._copy else file
                form = form if stated and not self._copy else replace(form, frames=None)
        has_layout = form.container in ("FLAC", "OGG")
        self.form = replace(form, channel_mask=SURROUND_MASKS.get(form.channels) if has_layout else None)

    @contextmanager
    def _opened(self) -> Iterator[tuple[_Sequential, IO[bytes]]]:
        with self._file.open("rb", buffering=0) as source:
            try:
                # libsndfile closes the descriptor if it fails, whatever it is told.
                sound = _Sequential(os.dup(source.fileno()))
            except soundfile.SoundFileError:
                raise SparsekitError(self._why_unreadable()) from None
            with sound:
                yield sound, source

    def _why_unreadable(self) -> str:
        if not self._file.stat().st_size:
            return "it is empty, without even a header: check what made it"
        with self._file.open("rb") as file:
            if (kind := kind_of_file(file, self._shown)) != AUDIO:
                hint = "in Python, sparsekit.ksvd and sparsekit.omp take rows of signals"
                return f"it holds a {kind}, not audio: {hint if kind == MATRIX else 'see `sparsekit info`'}"
        if CONTAINERS.get(suffix_of(self._shown)) == "RAW":
            return "it has no header: describe it, as in --raw 16000:1:s16le"
        return f"it is damaged, or not audio that libsndfile reads: {_advice(self._shown)}"

    def _inspect(self) -> AudioForm:
        with self._opened() as (sound, _):
            container = CODED_WAV if sound.format in ("WAV", "WAVEX", "RF64") else sound.format
            sizes = _SHORTENED.search(sound.extra_info)
            if sizes and container != CODED_WAV and int(sizes[1]) > int(sizes[2]):
                self._warn(f"it is cut short: read the {sound.frames / sound.samplerate:.2f} s that are left")
            frames = sound.frames if sound.frames < _LONGEST else None
            tags = {name: text for name, text in sound.copy_metadata().items() if text}
            return AudioForm(sound.samplerate, sound.channels, sound.subtype, frames, container, tags=tags)

    def blocks(self, size: int) -> Iterator[np.ndarray]:
        form, done, broken = self.form, 0, False
        places = ogg.CHANNEL_PLACES.get(form.channels) if form.container == "OGG" else None
        with self._opened() as (sound, source):
            while not broken:
                block = np.full((size, form.channels), np.nan, form.dtype)
                try:
                    block = sound.read(out=block)
                except soundfile.SoundFileError:  # which doesn't tell how much it had read
                    block, broken = block[~np.isnan(block[:, 0])], True
                if not len(block):
                    break
                done += len(block)
                yield block[:, places] if places else block
            unread = self._file.stat().st_size - source.tell()
        if done < form.frames if form.frames is not None else broken:
            # An Ogg file's length comes from its last page, so what is missing was before that.
            if unread > _READ_AHEAD_BYTES or form.container == "OGG":
                raise SparsekitError(f"it is damaged in the middle: {_advice(self._shown)}")
            self._warn(f"it is cut short: read the {done / form.rate:.2f} s that are left")


def can_hold(container: str, subtype: str) -> bool:
    return bool(soundfile.check_format(container, subtype))


@contextmanager
def _draft() -> Iterator[IO[bytes]]:
    """A file for an encoder, which has to seek. A full disk is found by writing more, since libsndfile only
    says "System error", or nothing if it was closing."""
    with tempfile.TemporaryFile() as draft:
        try:
            yield draft
        finally:
            size = draft.seek(0, os.SEEK_END)
            draft.write(bytes(_READ_AHEAD_BYTES))
            draft.truncate(size)


@contextmanager
def encoder(file: IO[bytes], form: AudioForm, lost: list[str]) -> Iterator[Callable[[np.ndarray], None]]:
    """Yields a function that takes quantised samples. Tags that don't fit are added to `lost`."""
    refusal = f"{form.container} ({form.subtype}) cannot hold {{}}: write WAV"
    places = ogg.CHANNEL_PLACES.get(form.channels) if form.container == "OGG" else None
    count = 0

    def write(stored: np.ndarray) -> None:
        nonlocal count
        count += len(stored)
        if form.container == "AIFF" and count * form.frame_bytes >= 2**32 - 2**28:
            raise SparsekitError(refusal.format("4 GiB"))
        if form.subtype in INTEGER_BITS:
            stored = stored << (32 - INTEGER_BITS[form.subtype])
        sound.write(stored[:, np.argsort(places)] if places else stored)

    with _draft() as draft:
        try:
            descriptor = os.dup(draft.fileno())
            with _Sequential(
                descriptor, "w", form.rate, form.channels, form.subtype, None, form.container
            ) as sound:
                _leave_out_peaks(sound)
                for tag, text in form.tags.items():
                    try:
                        setattr(sound, tag, text)
                    except soundfile.LibsndfileError:
                        lost.append(tag)
                yield write
        except soundfile.LibsndfileError:
            raise SparsekitError(refusal.format(f"{form.channels} channel(s) at {form.rate} Hz")) from None
        if not count and (form.container == "MP3" or form.subtype == "OPUS"):
            raise SparsekitError(refusal.format("empty audio"))
        draft.seek(0)
        if form.container in _CHUNK_WRITERS:
            _CHUNK_WRITERS[form.container](draft, file, form)
        else:
            shutil.copyfileobj(draft, file)


def _leave_out_peaks(sound: _Sequential) -> None:
    """Float files would get a chunk with the time of day in it. soundfile has no call for this."""
    set_add_peak_chunk = 0x1050
    soundfile._snd.sf_command(sound._file, set_add_peak_chunk, soundfile._ffi.NULL, 0)
