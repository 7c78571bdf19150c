"""Carry metadata from one kind of container to another."""

import io
from collections.abc import Iterable

from sparsekit.io import wav
from sparsekit.io.form import Chunk

# The tags that libsndfile knows, with their names in a WAV file's INFO list.
_INFO_NAMES = {
    **{"title": b"INAM", "artist": b"IART", "album": b"IPRD", "date": b"ICRD", "genre": b"IGNR"},
    **{"comment": b"ICMT", "copyright": b"ICOP", "software": b"ISFT", "tracknumber": b"ITRK"},
}


def _is_info(chunk: Chunk) -> bool:
    return chunk.name == b"LIST" and chunk.body.startswith(b"INFO")


def _info_entries(chunks: Iterable[Chunk], big_endian: bool) -> dict[bytes, bytes]:
    lists = (
        wav.read_chunks(io.BytesIO(chunk.body[4:]), big_endian)[0] for chunk in chunks if _is_info(chunk)
    )
    entries = {name: body.partition(b"\0")[0] for entries in lists for name, body in entries}
    # ffmpeg has its own name for the track number.
    return {b"ITRK" if name == b"IPRT" else name: text for name, text in entries.items() if text}


def tags_in(chunks: Iterable[Chunk], big_endian: bool) -> dict[str, str]:
    entries = _info_entries(chunks, big_endian)
    return {
        tag: entries[name].decode(errors="replace") for tag, name in _INFO_NAMES.items() if name in entries
    }


def info_chunks(tags: dict[str, str]) -> list[Chunk]:
    entries = [Chunk(name, tags[tag].encode() + b"\0") for tag, name in _INFO_NAMES.items() if tag in tags]
    return [Chunk(b"LIST", b"INFO" + wav.pack_chunks(entries, False))] if entries else []


def beyond_tags(chunks: list[Chunk], big_endian: bool) -> list[str]:
    """The names of what these chunks hold that `tags_in` leaves behind."""
    others = [
        body[:4] if name == b"LIST" else name for name, body in chunks if not _is_info(Chunk(name, body))
    ]
    others += [name for name in _info_entries(chunks, big_endian) if name not in _INFO_NAMES.values()]
    return [name.decode(errors="replace").strip() for name in others]


def beyond_info(tags: dict[str, str]) -> list[str]:
    return [tag for tag in tags if tag not in _INFO_NAMES]
