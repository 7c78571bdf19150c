"""Decode one sound track of any file that FFmpeg reads."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import av
import numpy as np

from sparsekit.errors import SparsekitError, Warn
from sparsekit.io.audio.form import MP3, SPEAKERS, AudioForm
from sparsekit.io.audio.sequels import has_sequel
from sparsekit.io.media.container import Message, messages, open_media, pictures_of, tags_of
from sparsekit.io.media.losses import SLACK, Losses

_SUBTYPES = {"u8": "PCM_U8", "s16": "PCM_16", "s32": "PCM_32", "flt": "FLOAT", "dbl": "DOUBLE"}
_CONTAINERS = {"mov": "MP4", "nistsphere": "NIST"}
_BARE_STREAMS = ("aac", "ac3", "eac3", "mp3")  # packets end to end, so that bytes between two are damage
_LONGEST_GAP = 120  # seconds. A longer jump in the timestamps is a new clock, or is itself the damage.


class Unreadable(Exception):
    """FFmpeg does not know the file, or finds nothing whole in it."""


class Decoder:
    """`track` counts from 1. `seconds` is the stated length, and `start` the time of the first sample."""

    def __init__(self, file: Path, track: int | None, warn: Warn) -> None:
        self._file, self._index, self._warn = file, (track or 1) - 1, warn
        with messages() as said:
            try:
                with open_media(file) as container:
                    self._inspect(container)
            except av.FFmpegError:
                raise Unreadable from None
        # A length that is only a guess from the file's size shows no loss.
        self._is_stated = not any("Estimating duration" in Message(*each).text for each in said)

    def _inspect(self, container: Any) -> None:
        self.tracks = len(container.streams.audio)
        if not self.tracks:
            raise SparsekitError("it has no sound track")
        if self._index >= self.tracks:
            raise SparsekitError(
                f"it has {self.tracks} sound track(s), so there is no track {self._index + 1}"
            )
        stream = container.streams.audio[self._index]
        codec = stream.codec_context
        if not codec:
            raise SparsekitError("its sound is encrypted, or in a codec that FFmpeg cannot decode")
        if not (codec.sample_rate and codec.format and codec.layout.nb_channels):
            raise Unreadable
        self.seconds = float(stream.duration * stream.time_base) if stream.duration else None
        if not self.seconds and container.duration and len(container.streams) == 1:
            self.seconds = container.duration / av.time_base
        name, subtype = container.format.name.split(",")[0], _subtype(codec)
        bits = codec.bit_rate or (container.bit_rate if len(container.streams) == 1 else 0)
        self.start = 0.0
        self.form = AudioForm(
            codec.sample_rate,
            codec.layout.nb_channels,
            subtype,
            container=_CONTAINERS.get(name, name.upper()),
            channel_mask=_mask(codec.layout),
            tags=tags_of(container),
            pictures=pictures_of(container),
            bitrate=bits / 1000 if bits and not codec.codec.lossless else None,
        )

    def blocks(self, size: int) -> Iterator[np.ndarray]:
        losses, done = Losses(), 0
        with messages():
            container = open_media(self._file)
        with container:
            track = _Track(container, self._index, self.form, losses)
            while True:
                with messages() as said:
                    try:
                        frame = track.read(size, said)
                    except av.FFmpegError:
                        time = done / self.form.rate
                        raise SparsekitError(
                            f"it is damaged after {time:.2f} s, where its format changes"
                        ) from None
                if frame is None:
                    break
                done += frame.samples
                yield _block(frame, self.form)
                self.start = track.start
        stated = self.seconds if self._is_stated else None
        if not done and (stated or 0) > SLACK:
            raise SparsekitError("it is damaged, and none of its sound can be decoded")
        if track.was_mixed_down:
            self._warn(
                f"it gains channels on the way, which were mixed down to its first {self.form.channels}"
            )
        sequel = track.last_byte > 0 and has_sequel(self._file, track.last_byte)
        losses.tell(done / self.form.rate, stated, sequel, self._warn)


class _Track:
    """Gathers a track's frames in the format of its first, with silence where the timestamps jump ahead."""

    def __init__(self, container: Any, index: int, form: AudioForm, losses: Losses) -> None:
        self._stream, self._form, self._losses = container.streams.audio[index], form, losses
        self._packets, self._queue = container.demux(), av.AudioFifo()
        self._is_bare = container.format.name in _BARE_STREAMS
        self._unit = float(self._stream.time_base)
        self._shape: tuple[Any, ...] = ()  # of the frames that come in now
        self._like = self._converter = self._origin = None  # type: Any
        self._count = self._silence = 0  # samples gathered, and silence that is owed
        self._waiting: list[Any] = []
        self.start, self.last_byte, self.was_mixed_down = 0.0, 0, False

    def read(self, size: int, said: list[Any]) -> Any:
        """The next `size` samples as one frame, fewer at the end, and then None."""
        while self._queue.samples < size:
            if self._silence:
                self._add_silence(min(self._silence, size))
            elif self._waiting:
                self._add(self._waiting.pop(0))
            elif not self._decode(said):
                self._convert_from(None)
                break
        return self._queue.read(size, partial=True) if self._queue.samples else None

    def _decode(self, said: list[Any]) -> bool:
        try:
            packet = next(self._packets)
        except StopIteration:
            return False
        except av.FFmpegError, IndexError:
            self._note_damage()
            return False
        if self._is_bare and 0 < self.last_byte < (packet.pos or 0):
            self._note_damage()
        if packet.pos is not None:
            self.last_byte = max(self.last_byte, packet.pos + packet.size)
        if packet.stream is self._stream:
            try:
                self._waiting = packet.decode()
            except av.FFmpegError:
                self._note_damage()
            if packet.is_corrupt:
                self._note_damage()
        if said:
            if any(Message(*each).level <= av.logging.ERROR for each in said):
                self._note_damage()
            said.clear()
        return True

    def _note_damage(self, filled: float = 0) -> None:
        self._losses.damage(self._count / self._form.rate, filled)

    def _add(self, frame: Any) -> None:
        if frame.pts is not None:
            origin, frame.pts = frame.pts * self._unit - self._count / self._form.rate, None
            if self._origin is None:
                self._origin = self.start = origin
            elif SLACK < (jump := origin - self._origin) < _LONGEST_GAP and self._like:
                self._note_damage(jump)
                self._silence = round(jump * self._form.rate)
                self._waiting.insert(0, frame)
                return
            elif abs(jump) > SLACK:
                self._origin = origin
                if jump > 0:
                    self._note_damage()
        if (frame.sample_rate, frame.layout, frame.format.name) != self._shape:
            self._convert_from(frame)
        try:
            self._gather(self._converter.resample(frame) if self._converter else [frame])
        except av.FFmpegError:  # a damaged frame may claim any channels
            self._note_damage()
            self._shape, self._converter = (), None

    def _convert_from(self, frame: Any) -> None:
        """Files that were joined may change their rate or their channels."""
        if self._converter:
            self._gather(self._converter.resample(None))
        self._converter = None
        if frame is None:
            return
        self._shape = frame.sample_rate, frame.layout, frame.format.name
        channels = self._form.channels
        if not self._like:
            layout = frame.layout if frame.layout.nb_channels == channels else av.AudioLayout(f"{channels}c")
            self._like = self._form.rate, layout, frame.format.name
        if self._shape != self._like:
            self.was_mixed_down |= frame.layout.nb_channels > channels
            self._converter = av.AudioResampler(*reversed(self._like))

    def _add_silence(self, count: int) -> None:
        rate, layout, format = self._like
        frame = av.AudioFrame(format, layout, count)
        frame.sample_rate = rate
        for plane in frame.planes:
            plane.update((b"\x80" if format.startswith("u8") else b"\0") * plane.buffer_size)
        self._gather([frame])
        self._silence -= count

    def _gather(self, frames: list[Any]) -> None:
        for frame in frames:
            frame.pts, frame.time_base = None, self._stream.time_base
            self._queue.write(frame)
            self._count += frame.samples


def _block(frame: Any, form: AudioForm) -> np.ndarray:
    stored = frame.to_ndarray()
    stored = stored.T if frame.format.is_planar else stored.reshape(-1, form.channels)
    block = stored.astype(form.dtype, order="C")
    if stored.dtype.kind == "u":
        block -= 128
    if stored.dtype.kind != "f":
        block *= 2.0 ** (1 - 8 * stored.itemsize)
    return block


def _subtype(codec: Any) -> str:
    """A lossless track's sample format, or a lossy one's codec."""
    name = codec.codec.canonical_name
    if not codec.codec.lossless:
        return {"mp3": MP3, "pcm_mulaw": "ULAW", "pcm_alaw": "ALAW"}.get(name, name.upper())
    subtype = _SUBTYPES.get(codec.format.packed.name, "DOUBLE")
    if subtype == "PCM_32" and 0 < codec.bits_per_raw_sample <= 24:
        subtype = "PCM_24"
    return subtype.replace("PCM", "ALAC") if name == "alac" else subtype


def _mask(layout: Any) -> int | None:
    names = [channel.name for channel in layout.channels]
    return (
        sum(1 << SPEAKERS.index(name) for name in names)
        if len(names) > 2 and {*names} <= {*SPEAKERS}
        else None
    )
