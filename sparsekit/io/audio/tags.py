"""Carry metadata from one kind of container to another, and name what cannot be carried."""

import io
from collections.abc import Iterable, Iterator

from sparsekit.io.audio import flac, wav
from sparsekit.io.audio.form import SURROUND_MASKS, AudioForm, Chunk

# The tags that libsndfile knows, with their names in a WAV file's INFO list.
_INFO_NAMES = {
    **{"title": b"INAM", "artist": b"IART", "album": b"IPRD", "date": b"ICRD", "genre": b"IGNR"},
    **{"comment": b"ICMT", "copyright": b"ICOP", "software": b"ISFT", "tracknumber": b"ITRK"},
}
_PLAIN_MASKS = (None, 0, 0b100, 0b11)  # unstated, mono and stereo, which need no words


def _is_info(chunk: Chunk) -> bool:
    return chunk.name == b"LIST" and chunk.body.startswith(b"INFO")


def _is_id3(chunk: Chunk) -> bool:
    return chunk.name.lower() == b"id3 "


def _info_entries(chunks: Iterable[Chunk], big_endian: bool) -> dict[bytes, bytes]:
    lists = (wav.read_chunks(io.BytesIO(each.body[4:]), big_endian)[0] for each in chunks if _is_info(each))
    entries = {name: body.partition(b"\0")[0] for entries in lists for name, body in entries}
    # ffmpeg has its own name for the track number.
    return {b"ITRK" if name == b"IPRT" else name: text for name, text in entries.items() if text}


def tags_in(form: AudioForm) -> dict[str, str]:
    """The tags in a WAV file's chunks."""
    entries = _info_entries(form.chunks, form.big_endian)
    return {
        tag: entries[name].decode(errors="replace") for tag, name in _INFO_NAMES.items() if name in entries
    }


def chunks_for(source: AudioForm, container: str) -> list[Chunk]:
    """To its own kind of container it is the very list, which a pipe may yet add to."""
    if source.container.endswith(container):
        return source.chunks
    if container != "WAV":
        return []
    entries = [
        Chunk(name, source.tags[tag].encode() + b"\0")
        for tag, name in _INFO_NAMES.items()
        if tag in source.tags
    ]
    info = [Chunk(b"LIST", b"INFO" + wav.pack_chunks(entries, False))] if entries else []
    return info + list(filter(_is_id3, source.chunks))


def left_behind(source: AudioForm, container: str) -> Iterator[str]:
    """What is in neither `chunks_for` nor the tags."""
    if source.container.endswith(container) and container != "MP3":
        return
    for chunk in source.chunks:
        if _is_info(chunk):
            names = _info_entries([chunk], source.big_endian)
            yield from (name.decode() for name in names if name not in _INFO_NAMES.values())
        elif chunk.name == flac.COMMENTS:
            yield from (
                name for name in flac.comment_names(chunk.body) if name not in (*source.tags, "encoder")
            )
        elif not _is_id3(chunk):
            yield (chunk.body[:4] if chunk.name == b"LIST" else chunk.name).decode(errors="replace").strip()
        elif container != "WAV":
            yield "all of the ID3 tag"
    implied = SURROUND_MASKS.get(source.channels) if container in ("FLAC", "OGG") else None
    if container == "WAV":
        yield from (tag for tag in source.tags if tag not in _INFO_NAMES)
    elif source.ambisonic or source.channel_mask not in (*_PLAIN_MASKS, implied):
        yield "the channel mask"
