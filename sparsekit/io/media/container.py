"""Open a local file with FFmpeg, and say what it holds beside its samples."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import av
from av.stream import Disposition

from sparsekit.io.audio.form import Picture

# Only formats that hold their own data. Others, such as playlists, could name further files or addresses.
_FORMATS = (
    "aac,ac3,aiff,amr,ape,asf,au,avi,caf,dsf,dts,eac3,flac,flv,ircam,loas,matroska,mov,mp3,mpc,mpc8,mpeg,"
    "mpegts,mxf,nistsphere,nut,ogg,rm,shn,tak,truehd,tta,voc,w64,wav,wv,xwma"
)
_OPTIONS = {"format_whitelist": _FORMATS, "protocol_whitelist": "file"}
PICTURE_CODECS = {"image/jpeg": "mjpeg", "image/png": "png", "image/bmp": "bmp", "image/gif": "gif"}
# These describe the old file's making, and not its content.
_BOOKKEEPING = (
    *("encoder", "major_brand", "minor_version", "compatible_brands", "handler_name", "vendor_id"),
    *("duration", "itunsmpb", "id3v2_priv"),
)

av.logging.set_level(av.logging.WARNING)
av.logging.set_skip_repeated(False)
# What a codec says as it is freed comes after any capture, and Python would print it.
logging.getLogger("libav").addHandler(logging.NullHandler())


class Message(NamedTuple):
    level: int
    source: str
    text: str


@contextmanager
def messages() -> Iterator[list[Any]]:
    """Gathers what FFmpeg says meanwhile, as the fields of `Message`, and keeps it off standard error."""
    with av.logging.Capture() as said:
        yield said


def open_media(path: Path) -> Any:
    return av.open(path.absolute(), options=_OPTIONS)


def is_cover(stream: Any) -> bool:
    return bool(stream.disposition & Disposition.attached_pic)


def tags_of(container: Any) -> dict[str, str]:
    """Ogg keeps them with the sound, and the others with the file."""
    streams = container.streams.audio if container.format.name == "ogg" else ()
    found = {**container.metadata, **(streams[0].metadata if streams else {})}
    tags = {_valid(name).lower(): _valid(text) for name, text in found.items() if text}
    return {
        "tracknumber" if name == "track" else name: text
        for name, text in tags.items()
        if not name.startswith(_BOOKKEEPING)
    }


def _valid(text: str) -> str:
    return text.encode(errors="surrogateescape").decode(errors="replace")


def metadata_for(tags: dict[str, str]) -> dict[str, str]:
    """Tags under FFmpeg's names."""
    return {"track" if name == "tracknumber" else name: text for name, text in tags.items()}


def pictures_of(container: Any) -> list[Picture]:
    """A newly opened file gives its covers before any other packet."""
    covers = [stream for stream in container.streams.video if is_cover(stream)]
    mime_types = {codec: mime_type for mime_type, codec in PICTURE_CODECS.items()}
    return [
        Picture(mime_types[packet.stream.codec_context.name], bytes(packet))
        for _, packet in zip(covers, container.demux(), strict=False)
        if packet.stream in covers and getattr(packet.stream.codec_context, "name", None) in mime_types
    ]
