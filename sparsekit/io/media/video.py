"""Put new sound into a video, and copy all else that it holds."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import IO, Any, NamedTuple

import numpy as np

from sparsekit.errors import SparsekitError, Warn
from sparsekit.io.audio.form import AudioForm
from sparsekit.io.media.container import is_cover, messages, open_media
from sparsekit.io.media.encoder import Track, new_container

# Data tracks whose content a container writes anew, from the chapters and from the picture's tags.
_REMADE_DATA = ("SubtitleHandler", "TimeCodeHandler", "Apple Chapter")


class Sound(NamedTuple):
    """A track's new samples, the form to encode them in, and the time of the first in seconds."""

    blocks: Iterator[np.ndarray]
    form: AudioForm
    start: float


def has_more_than_sound(path: Path) -> bool:
    """Whether a file holds a picture that moves, subtitles or several sound tracks."""
    with messages(), open_media(path) as source:
        return sum(not is_cover(stream) for stream in source.streams) > 1


def replace_sound(
    source_path: Path, sounds: Mapping[int, Sound], file: IO[bytes], name: str, warn: Warn
) -> None:
    """Write the source to `file`, as the container `name`. `sounds` are by track, counted from 1."""
    with messages(), open_media(source_path) as source:
        # Phones name their tags in a way that MP4 holds only if it is told to.
        options = {"movflags": "use_metadata_tags"} if any("." in tag for tag in source.metadata) else {}
        with new_container(file, name, options if name in ("MP4", "MOV") else {}) as target:
            target.metadata.update(source.metadata)
            target.set_chapters(source.chapters())
            copies, tracks = _add_streams(source, target, sounds, warn)
            for packet in source.demux():
                if packet.stream.index in copies and packet.size:
                    if packet.dts is not None:
                        _encode_until(float(packet.dts * packet.time_base), tracks)
                    packet.stream = copies[packet.stream.index]
                    target.mux(packet)
            _encode_until(np.inf, tracks)


def _add_streams(
    source: Any, target: Any, sounds: Mapping[int, Sound], warn: Warn
) -> tuple[dict[int, Any], dict[Track, Iterator[np.ndarray]]]:
    replaced = {source.streams.audio[number - 1].index: sound for number, sound in sounds.items()}
    copies, tracks = {}, {}
    for stream in source.streams:
        if sound := replaced.get(stream.index):
            track = Track(target, sound.form, sound.start)
            tracks[track], added = sound.blocks, track.stream
        elif stream.type == "data":
            if not (
                stream.metadata.get("handler_name", "").startswith(_REMADE_DATA)
                or "timecode" in stream.metadata
            ):
                warn(f"its stream {stream.index} holds a camera's data, such as positions, and was left out")
            continue
        else:
            try:
                added = copies[stream.index] = target.add_stream_from_template(stream, opaque=True)
            except ValueError:
                problem = f"{target.format.name} cannot hold its {stream.type} stream {stream.index}"
                if stream.type in ("video", "audio") and not is_cover(stream):
                    raise SparsekitError(f"{problem}: write the kind of file that it came in") from None
                warn(f"{problem}, which was left out")
                continue
        added.metadata.update(stream.metadata)
        added.disposition = stream.disposition
    return copies, tracks


def _encode_until(time: float, tracks: dict[Track, Iterator[np.ndarray]]) -> None:
    """Sound keeps level with the picture, so that neither piles up in memory. Tracks that end are dropped."""
    for track, blocks in list(tracks.items()):
        while track.time <= time:
            track.write(block := next(blocks, None))
            if block is None:
                del tracks[track]
                break
