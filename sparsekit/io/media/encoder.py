"""Encode audio into a file that FFmpeg writes, with its tags and cover art."""

import base64
import shutil
import struct
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from fractions import Fraction
from pathlib import Path
from typing import IO, Any

import av
import numpy as np
from av.packet import PacketSideData, packet_sidedata_type_from_literal
from av.stream import Disposition

from sparsekit.errors import SparsekitError
from sparsekit.io.audio import flac
from sparsekit.io.audio.form import SPEAKERS, SURROUND_MASKS, AudioForm
from sparsekit.io.media.codecs import CODECS
from sparsekit.io.media.container import (
    PICTURE_CODECS,
    messages,
    metadata_for,
    open_media,
    pictures_of,
    tags_of,
)

_MUXERS = {"M4A": "mp4", "MPEG": "vob"}
_MP3_FRAME = 1152
_HOLD_COVERS = ("MP3", "M4A", "MP4")


@contextmanager
def new_container(file: IO[bytes], name: str, options: dict[str, str] | None = None) -> Iterator[Any]:
    """An FFmpeg container that ends up in `file`. Most go back to finish their headers, so a pipe waits."""
    with tempfile.TemporaryDirectory(prefix="sparsekit-") as folder, messages():
        is_draft = isinstance(file.name, str) and file.name.endswith(".part")
        path = Path(file.name) if is_draft else Path(folder, "draft")
        # Without `bitexact` a file gets random numbers, and differs from run to run.
        settings = {"fflags": "+bitexact", **({"brand": "M4A "} if name == "M4A" else {}), **(options or {})}
        try:
            with av.open(path, "w", _MUXERS.get(name, name.lower()), container_options=settings) as container:
                yield container
        except av.FFmpegError as error:
            if isinstance(error, OSError):
                raise
            raise SparsekitError(
                f"FFmpeg cannot write this as {name} ({error.strerror}): write WAV"
            ) from None
        if not is_draft:
            with path.open("rb") as draft:
                shutil.copyfileobj(draft, file)


class Track:
    """A new sound track in `container`, whose first sample is at `start` seconds."""

    def __init__(self, container: Any, form: AudioForm, start: float = 0) -> None:
        self._container, self._rate, self._place = container, form.rate, round(start * form.rate)
        codec, self._layout = CODECS[form.subtype], _layout(form)
        self.stream = container.add_stream(codec.encoder, form.rate, layout=self._layout)
        self.stream.cctx.format, self.stream.time_base = codec.sample_format, Fraction(1, form.rate)
        if form.bitrate:
            self.stream.cctx.bit_rate = round(1000 * form.bitrate)
        if form.subtype == "OPUS" and form.channels > 2 and not is_surround(form):
            self.stream.cctx.options = {"mapping_family": "255"}  # or one would be taken for bass alone

    @property
    def time(self) -> float:
        return self._place / self._rate

    def write(self, block: np.ndarray | None) -> None:
        """(samples, channels), and None at the end."""
        if block is None:
            is_mp3 = self.stream.cctx.name == "libmp3lame"
            self._container.mux(list(self._last_mp3_packets()) if is_mp3 else self.stream.encode(None))
        elif len(block):
            self._container.mux(self._packets(block))

    def _packets(self, block: np.ndarray) -> Any:
        interleaved = np.ascontiguousarray(block, np.float32).reshape(1, -1)
        frame = av.AudioFrame.from_ndarray(interleaved, "flt", self._layout)
        frame.sample_rate, frame.time_base, frame.pts = self._rate, Fraction(1, self._rate), self._place
        self._place += len(block)
        return self.stream.encode(frame)

    def _last_mp3_packets(self) -> Iterator[av.Packet]:
        """LAME 4 holds back more frames than FFmpeg has room to flush, so silence pushes them out."""
        end, silence = self._place, np.zeros((_MP3_FRAME, self.stream.cctx.channels))
        while True:
            for packet in self._packets(silence):
                # The first packet starts before 0, and a reader needs two to know an MP3 by.
                if (padding := packet.pts + packet.duration - end) >= 0 and packet.pts >= 0:
                    kind = packet_sidedata_type_from_literal("skip_samples")
                    skipped = PacketSideData(kind, 10)  # type: ignore[call-arg]
                    skipped.update(struct.pack("<IIH", 0, padding, 0))
                    packet.set_sidedata(skipped)
                    yield packet
                    return
                yield packet


def is_surround(form: AudioForm) -> bool:
    """Whether its channels are the loudspeakers that their number implies. Sides may stand for backs."""
    sides = {5: 0x607, 6: 0x60F}
    return bool(form.channel_mask) and form.channel_mask in (
        SURROUND_MASKS.get(form.channels),
        sides.get(form.channels),
    )


def _layout(form: AudioForm) -> str:
    """Channels with no stated loudspeakers get ones that a codec treats alike, with none for bass alone."""
    if form.channels <= 2:
        return ("mono", "stereo")[form.channels - 1]
    if is_surround(form):
        mask = SURROUND_MASKS[form.channels]
        return "+".join(name for bit, name in enumerate(SPEAKERS) if mask >> bit & 1)
    if form.subtype == "OPUS" or form.channels > 8:
        return f"{form.channels} channels"
    return ("3.0", "4.0", "5.0", "hexagonal", "7.0", "octagonal")[form.channels - 3]


@contextmanager
def encoder(file: IO[bytes], form: AudioForm, lost: list[str]) -> Iterator[Callable[[np.ndarray], None]]:
    """Yields a function that takes floats. Tags that the container did not keep are added to `lost`."""
    with tempfile.TemporaryDirectory(prefix="sparsekit-") as folder:
        path = Path(folder, "audio.part")
        with path.open("wb") as draft, new_container(draft, form.container) as container:
            if form.subtype == "VORBIS":
                yield from _vorbis(container, form, Path(folder, "plain.ogg"))
            else:
                track = Track(container, form)
                _label(container, form)
                yield track.write
                if not track.time:
                    raise SparsekitError(
                        f"{form.container} ({form.subtype}) cannot hold empty audio: write WAV"
                    )
                track.write(None)
        # Setting a tag succeeds whether or not the container has a place for it.
        with messages(), open_media(path) as written:
            kept = tags_of(written)
            lost += [name for name in form.tags if name not in kept and name != "software"]
            lost += ["pictures"] * (len(pictures_of(written)) < len(form.pictures))
        with path.open("rb") as finished:
            shutil.copyfileobj(finished, file)


def _vorbis(container: Any, form: AudioForm, plain: Path) -> Iterator[Callable[[np.ndarray], None]]:
    """libsndfile encodes, and FFmpeg then adds the tags that libsndfile has no names for."""
    from sparsekit.io.audio import libsndfile

    with plain.open("wb") as file, libsndfile.encoder(file, form, []) as write:
        yield write
    with open_media(plain) as source:
        stream = container.add_stream_from_template(source.streams.audio[0], opaque=True)
        _label(container, form)
        end = source.streams.audio[0].duration or 0
        for packet in source.demux():
            if packet.size:
                # Or the last one's padding would stay.
                packet.duration = min(packet.duration, end - packet.pts)
                packet.stream = stream
                container.mux(packet)


def _label(container: Any, form: AudioForm) -> None:
    """Set the tags and the covers, and begin the file."""
    metadata, covers = metadata_for(form.tags), []
    if form.container == "OGG" and form.pictures:
        metadata["METADATA_BLOCK_PICTURE"] = base64.b64encode(flac.pack_picture(form.pictures[0])).decode()
    container.metadata.update(metadata)
    for mime_type, data in form.pictures if form.container in _HOLD_COVERS else ():
        if (codec := PICTURE_CODECS.get(mime_type)) and (size := _picture_size(codec, data)):
            cover = av.Packet(data)
            cover.stream = container.add_mux_stream(codec, width=size[0], height=size[1])
            cover.time_base = cover.stream.time_base = Fraction(1, form.rate)
            cover.stream.disposition, cover.pts, cover.dts = Disposition.attached_pic, 0, 0
            covers.append(cover)
    container.start_encoding()
    container.mux(covers)


def _picture_size(codec: str, data: bytes) -> tuple[int, int] | None:
    try:
        frames: Any = av.CodecContext.create(codec, "r").decode(av.Packet(data))  # type: ignore[attr-defined]
    except av.FFmpegError:
        return None
    return (frames[0].width, frames[0].height) if frames else None
