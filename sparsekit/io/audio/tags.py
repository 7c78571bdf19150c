"""Carry metadata from one kind of container to another, and name what cannot be carried."""

import io
from collections.abc import Iterable
from dataclasses import replace

from sparsekit.io.audio import id3, wav
from sparsekit.io.audio.form import AudioForm, Chunk

# The tags that have a name in a WAV file's INFO list.
_INFO_NAMES = {
    **{"title": b"INAM", "artist": b"IART", "album": b"IPRD", "date": b"ICRD", "genre": b"IGNR"},
    **{"comment": b"ICMT", "copyright": b"ICOP", "software": b"ISFT", "tracknumber": b"ITRK"},
}
_ID3_NAMES = {"WAV": b"id3 ", "AIFF": b"ID3 "}
# These measured the old samples, and would make a player set the wrong level.
_STALE_TAGS = ("replaygain_", "r128_", "itunnorm")
_PLAIN_MASKS = (None, 0, 0b100, 0b11)  # unstated, mono and stereo, which need no words


def is_stale(name: str) -> bool:
    return name.lower().startswith(_STALE_TAGS)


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
    """The tags in a WAV file's INFO list."""
    entries = _info_entries(form.chunks, form.big_endian)
    return {
        tag: entries[name].decode(errors="replace") for tag, name in _INFO_NAMES.items() if name in entries
    }


def with_id3(form: AudioForm) -> AudioForm:
    """With the tags and pictures of any ID3 chunk among its own. Reading those takes FFmpeg."""
    for chunk in filter(_is_id3, form.chunks):
        tags, pictures = id3.unpack(chunk.body)
        form = replace(form, tags={**form.tags, **tags}, pictures=form.pictures or pictures)
    return form


def carried(source: AudioForm, container: str) -> tuple[AudioForm, list[str]]:
    """The source's metadata in the form that another container takes, and the names of what it cannot."""
    has_stale_id3 = any(_is_id3(each) and b"replaygain_" in each.body.lower() for each in source.chunks)
    is_same = source.container == container
    if is_same and not has_stale_id3:
        # The very list of chunks, which a pipe may yet add to.
        return replace(source, tags=_fresh(source.tags)), []
    form = with_id3(source)
    tags, chunks, lost = _fresh(form.tags), [], []
    if is_same:
        chunks = [chunk for chunk in form.chunks if not _is_id3(chunk)]
    else:
        lost = [name for chunk in form.chunks for name in _names_in(chunk, form)]
        lost += [
            f"some letters of {name}, which is not UTF-8" for name, text in tags.items() if "\ufffd" in text
        ]
        if container == "WAV" and (known := [tag for tag in _INFO_NAMES if tag in tags]):
            entries = [Chunk(_INFO_NAMES[tag], tags[tag].encode() + b"\0") for tag in known]
            chunks.append(Chunk(b"LIST", b"INFO" + wav.pack_chunks(entries, False)))
    unnamed = tags.keys() - _INFO_NAMES.keys() if container == "WAV" else tags
    if container in _ID3_NAMES and (unnamed or form.pictures):
        chunks.append(Chunk(_ID3_NAMES[container], id3.pack(tags, form.pictures)))
    big_endian = form.big_endian and is_same
    return replace(form, container=container, big_endian=big_endian, tags=tags, chunks=chunks), lost


def _fresh(tags: dict[str, str]) -> dict[str, str]:
    return {name: text for name, text in tags.items() if not is_stale(name)}


def _names_in(chunk: Chunk, form: AudioForm) -> list[str]:
    """What a chunk holds that is not among the form's tags and pictures."""
    if _is_info(chunk):
        names = [name for name in _info_entries([chunk], form.big_endian) if name not in _INFO_NAMES.values()]
    elif _is_id3(chunk) or chunk.name in (b"comments", b"pictures", b"NAME", b"AUTH", b"ANNO", b"(c) "):
        names = []
    else:
        names = [chunk.body[:4] if chunk.name == b"LIST" else chunk.name]
    return [name.decode(errors="replace").strip() for name in names]


def states_speakers(form: AudioForm) -> bool:
    return form.ambisonic or form.channel_mask not in _PLAIN_MASKS
