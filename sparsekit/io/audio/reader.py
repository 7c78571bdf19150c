"""The one audio reader: files and pipes as recordings that come in blocks."""

import io
import os
import warnings
from collections.abc import Callable, Generator, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import IO, TYPE_CHECKING, cast

import numpy as np

from sparsekit.errors import SparsekitError, Warn
from sparsekit.io.audio import libsndfile, wav
from sparsekit.io.audio.form import CONTAINERS, INTEGER_BITS, AudioForm, suffix_of
from sparsekit.io.audio.samples import unpack
from sparsekit.io.audio.tags import tags_in
from sparsekit.io.places import Spooled, is_stream, open_input

if TYPE_CHECKING:
    from sparsekit.io.media.decoder import Decoder

BLOCK_SAMPLES = 1 << 16
# Float files may hold integers' full scale, but beyond this it is damage, and squares overflow float32.
LOUDEST = 1e15


class AudioFile:
    """A `Recording` in a file, a pipe or `-`. Blocks are float32 where that is exact, else float64.

    A pipe is copied to disk so that it can be read again, unless `once` promises a single pass. No file is
    held open between passes. `raw` describes headerless samples, and `track` counts from 1.
    `advance` hears how far a pass has come, from 0 to 1. Errors begin with the path.
    """

    def __init__(
        self,
        path: str | Path,
        *,
        raw: AudioForm | None = None,
        track: int | None = None,
        once: bool = False,
        warn: Warn = warnings.warn,
        advance: Callable[[float], None] = lambda fraction: None,
    ) -> None:
        self.path = self._file = Path(path)
        self._warn, self._advance = warn, advance
        self._pipe: IO[bytes] | None = None
        self._header: wav.Header | None = None
        self._decoder: libsndfile.Decoder | Decoder | None = None
        self._track, self.tracks = track, 1
        self._first_byte = 0
        with ExitStack() as self._held:
            stream = self._held.enter_context(open_input(self.path))
            with self._named():
                self.form = self._inspect(stream, raw, once)
                if (track or 1) > self.tracks:
                    raise SparsekitError(f"it has one sound track, so there is no track {track}")
            if self._pipe:
                self._held = self._held.pop_all()

    @property
    def rate(self) -> int:
        return self.form.rate

    @property
    def channels(self) -> int:
        return self.form.channels

    @property
    def frames(self) -> int | None:
        """The length that the file states. It is None in a pipe, and a compressed file may hold another."""
        if self._decoder:
            return round(self._decoder.seconds * self.rate) if self._decoder.seconds else None
        return self.form.frames

    @property
    def file(self) -> Path:
        """The path, or a pipe's copy."""
        return self._file

    @property
    def is_by_ffmpeg(self) -> bool:
        return self._decoder is not None and not isinstance(self._decoder, libsndfile.Decoder)

    @property
    def start(self) -> float:
        """After a pass, the first sample's time on the clock of a video's picture."""
        return getattr(self._decoder, "start", 0.0)

    def blocks(self) -> Iterator[np.ndarray]:
        size = max(1, BLOCK_SAMPLES // self.channels)
        done = 0
        with self._named():
            for block in self._decoded(size):
                if self.form.subtype not in INTEGER_BITS and not np.abs(block).max() <= LOUDEST:
                    first = np.argmin((np.abs(block) <= LOUDEST).all(axis=1))
                    raise SparsekitError(
                        f"it has a NaN, infinite or enormous sample at {(done + first) / self.rate:.3f} s: "
                        "repair it, or export it again"
                    )
                done += len(block)
                if self.frames:
                    self._advance(min(1, done / self.frames))
                yield block

    def read(self) -> np.ndarray:
        """All of it, as (samples, channels)."""
        return np.concatenate([np.empty((0, self.channels), self.form.dtype), *self.blocks()])

    @contextmanager
    def _named(self) -> Iterator[None]:
        try:
            yield
        except SparsekitError as error:
            raise SparsekitError(f"{self.path}: {error}") from None

    def _inspect(self, stream: IO[bytes], raw: AudioForm | None, once: bool) -> AudioForm:
        piped = is_stream(self.path)
        signature = b"" if raw else stream.read(wav.SIGNATURE_BYTES)
        consumed = _Tee(stream, signature)
        header = wav.read_header(cast(IO[bytes], consumed), signature)
        form = header.form if header else raw
        self._header, self._first_byte = header, len(consumed.copy)
        if form and form.subtype != wav.CODED and piped and once:
            self._pipe = stream
            return replace(form, tags=tags_in(form))
        if piped:
            self._copy = Spooled(stream, bytes(consumed.copy))
            self._file = self._copy.path
            stream = self._held.enter_context(self._file.open("rb"))
        if form:
            data_bytes = self._measure(stream, form, warn=not piped or bool(header and header.has_length))
            form = replace(form, tags=tags_in(form))
            if form.subtype != wav.CODED:
                return replace(form, frames=data_bytes // form.frame_bytes)
        self._decoder = libsndfile.Decoder.of(self._file, self._warn) or self._by_ffmpeg()
        decoded = self._decoder.form
        if form:  # a WAV file of coded samples, whose chunks we have read
            return replace(decoded, tags=form.tags, chunks=form.chunks, big_endian=form.big_endian)
        if decoded.container == "WAV":
            self._warn("its header is damaged, so only its audio and tags were read")
            return replace(decoded, container="DAMAGED")
        return decoded

    def _by_ffmpeg(self) -> Decoder:
        from sparsekit.io.media.decoder import Decoder, Unreadable

        try:
            decoder = Decoder(self._file, self._track, self._warn)
        except Unreadable:
            raise SparsekitError(self._why_unreadable()) from None
        self.tracks = decoder.tracks
        if self.tracks > 1 and not self._track:
            self._warn(f"only the first of its {self.tracks} sound tracks was read: --track picks another")
        return decoder

    def _why_unreadable(self) -> str:
        from sparsekit.io.kinds import AUDIO, MATRIX, kind_of_file

        with self._file.open("rb") as file:
            head, kind = file.read(12), kind_of_file(file, self.path)
        if not head:
            return "it is empty, without even a header: check what made it"
        if kind == MATRIX:
            return "it holds a matrix, not audio: in Python, sparsekit.ksvd learns from rows of signals"
        if kind != AUDIO:
            return f"it holds a {kind}, not audio: `sparsekit info` describes it"
        if CONTAINERS.get(suffix_of(self.path)) == "RAW":
            return "it has no header: describe it, as in --raw 16000:1:s16le"
        if head[4:8] == b"ftyp":
            return "it is an MP4 file that lacks its index, as when a recording or a copy is cut short"
        return "it is damaged, or is not audio or video: check what made it"

    def _measure(self, file: IO[bytes], form: AudioForm, warn: bool) -> int:
        """How many bytes of samples there really are. Chunks that follow them join `form`."""
        present = file.seek(0, os.SEEK_END) - self._first_byte
        if not self._header:
            return present
        declared = self._header.data_bytes
        file.seek(self._first_byte + min(declared, present))
        after = file.read(wav.LOOK_AHEAD_BYTES)
        if declared > present or wav.is_more_audio(after, self._header):
            if warn:
                self._warn_of_length(declared, present)
            return present
        file.seek(self._first_byte + declared)
        form.chunks.extend(wav.read_trailer(file, form, self._warn))
        return declared

    def _warn_of_length(self, declared: int, present: int) -> None:
        if self._header and self._header.has_length and declared > present:
            self._warn(f"it is cut short: read the {present} bytes of audio that are left of {declared}")
        else:
            self._warn(f"its header was never given the true length: read all {present} bytes of audio")

    def _decoded(self, size: int) -> Iterator[np.ndarray]:
        if self._decoder:
            yield from self._decoder.blocks(size)
        elif self._pipe:
            # A second pass then fails, and does not find silence.
            pipe, self._pipe = self._pipe, io.BytesIO()
            self._pipe.close()
            with self._held:
                yield from self._piped(pipe, size)
        else:
            with self._file.open("rb") as file:
                file.seek(self._first_byte)
                yield from self._unpacked(file, size, (self.frames or 0) * self.form.frame_bytes)

    def _unpacked(
        self, stream: IO[bytes], size: int, most: float, held: bytes = b""
    ) -> Generator[np.ndarray, None, tuple[int, bytes]]:
        """Read up to `most` bytes. Returns how many there were, and those short of a whole frame."""
        width, count = self.form.frame_bytes, 0
        read = cast(io.BufferedIOBase, stream).read1  # which takes what a pipe has, and waits for no more
        while (data := read(int(min(size * width, most - count)))) or len(held) >= width:
            count += len(data)
            data = held + data
            whole = len(data) - len(data) % width
            held = data[whole:]
            if whole:
                yield unpack(data[:whole], self.form)
        return count, held

    def _piped(self, pipe: IO[bytes], size: int) -> Iterator[np.ndarray]:
        """As `_measure`, but the truth about the length comes out only on the way."""
        declared = self._header.data_bytes if self._header else np.inf
        count, held = yield from self._unpacked(pipe, size, declared)
        if not self._header:
            return
        after = pipe.read(wav.LOOK_AHEAD_BYTES)
        if wav.is_more_audio(after, self._header):
            more, _ = yield from self._unpacked(pipe, size, np.inf, held + after)
            count += len(after) + more
        else:
            trailer = io.BytesIO(after + pipe.read(wav.MOST_METADATA_BYTES) if after else b"")
            self.form.chunks.extend(wav.read_trailer(trailer, self.form, self._warn))
            self.form.tags.update(tags_in(self.form))
        if count != declared and self._header.has_length:
            self._warn_of_length(self._header.data_bytes, count)


class _Tee:
    """Keeps what is read from a pipe, for when it turns out to need spooling."""

    def __init__(self, stream: IO[bytes], already_read: bytes) -> None:
        self._stream, self.copy = stream, bytearray(already_read)

    def read(self, size: int) -> bytes:
        data = self._stream.read(size)
        self.copy += data
        return data
