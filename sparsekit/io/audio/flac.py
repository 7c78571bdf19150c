"""FLAC's metadata blocks, of which libsndfile keeps only ten tags."""

import io
import re
import shutil
from collections.abc import Iterator
from dataclasses import replace
from typing import IO

from sparsekit.io.audio.form import SAMPLE_BITS, SURROUND_MASKS, AudioForm, Chunk, Picture
from sparsekit.io.audio.tags import is_stale, states_speakers

_COMMENTS, _PICTURES = b"comments", b"pictures"
_KEPT = {2: b"application data", 4: _COMMENTS, 5: b"the cue sheet", 6: _PICTURES}
_STREAM_INFO, _LAST = 0, 0x80
_MOST_BLOCKS, _MOST_BLOCK_BYTES = 1000, (1 << 24) - 1
_MASK = "waveformatextensible_channel_mask"
_OWN_NAMES = {"album_artist": "albumartist", "disc": "discnumber", "comment": "description"}
_FRONT_COVER = 3


def _blocks(file: IO[bytes]) -> Iterator[tuple[int, bytes]]:
    if (head := file.read(4)).startswith(b"ID3"):
        size = sum((octet & 127) << 7 * place for place, octet in enumerate(file.read(6)[:1:-1]))
        file.seek(size, io.SEEK_CUR)
        head = file.read(4)
    for _ in range(_MOST_BLOCKS if head == b"fLaC" else 0):
        if len(head := file.read(4)) < 4:
            return
        yield head[0] & ~_LAST, file.read(int.from_bytes(head[1:]))
        if head[0] & _LAST:
            return


def is_flac(file: IO[bytes]) -> bool:
    """Whether a file is FLAC, even with an ID3 tag in front."""
    file.seek(0)
    return next(_blocks(file), None) is not None


def with_metadata(form: AudioForm, file: IO[bytes]) -> AudioForm:
    chunks = [Chunk(_KEPT[kind], body) for kind, body in _blocks(file) if kind in _KEPT]
    common = {own: name for name, own in _OWN_NAMES.items()}
    values: dict[str, list[str]] = {}
    for comment in _comments(dict(chunks).get(_COMMENTS, b"")):
        name, _, text = comment.decode(errors="replace").partition("=")
        values.setdefault(common.get(name.lower(), name.lower()), []).append(text)
    tags = {name: ";".join(texts) for name, texts in values.items() if name != "encoder" and any(texts)}
    stated = re.fullmatch("0[xX][0-9a-fA-F]{1,8}", tags.pop(_MASK, ""))
    mask = int(stated[0], 16) if stated else SURROUND_MASKS.get(form.channels)
    pictures = [_picture(body) for name, body in chunks if name == _PICTURES]
    return replace(form, tags=tags, chunks=chunks, pictures=pictures, channel_mask=mask)


def _comments(body: bytes) -> Iterator[bytes]:
    stream = io.BytesIO(body)
    stream.seek(4 + int.from_bytes(stream.read(4), "little") + 4)  # past the vendor and the count
    while size := stream.read(4):
        yield stream.read(int.from_bytes(size, "little"))


def _pack_comments(comments: list[bytes]) -> bytes:
    vendor, *rest = (len(each).to_bytes(4, "little") + each for each in (b"sparsekit", *comments))
    return vendor + len(rest).to_bytes(4, "little") + b"".join(rest)


def _picture(body: bytes) -> Picture:
    stream = io.BytesIO(body[4:])

    def field() -> bytes:
        return stream.read(int.from_bytes(stream.read(4)))

    mime_type, _description, _sizes, data = field(), field(), stream.read(16), field()
    return Picture(mime_type.decode(errors="replace"), data)


def pack_picture(picture: Picture) -> bytes:
    """Its description is empty, and its sizes are left unstated."""
    mime_type, data = (len(each).to_bytes(4) + each for each in (picture.mime_type.encode(), picture.data))
    return _FRONT_COVER.to_bytes(4) + mime_type + bytes(20) + data


def _empty_stream_info(form: AudioForm) -> bytes:
    """libsndfile writes nothing at all when there are no samples."""
    format = form.rate << 44 | (form.channels - 1) << 41 | (SAMPLE_BITS[form.subtype] - 1) << 36
    return (4096).to_bytes(2) * 2 + bytes(6) + format.to_bytes(8) + bytes(16)


def _chunks(form: AudioForm) -> list[Chunk]:
    """Another FLAC file's own blocks, or else new ones for the tags and pictures."""
    own = dict(form.chunks)
    if _COMMENTS in own:
        comments = [each for each in _comments(own[_COMMENTS]) if not is_stale(each.decode(errors="replace"))]
    else:
        tags = {
            name if name == "comment" else _OWN_NAMES.get(name, name): text
            for name, text in form.tags.items()
        }
        if states_speakers(form) and form.channel_mask not in (None, SURROUND_MASKS.get(form.channels)):
            tags[_MASK] = f"0x{form.channel_mask:X}"
        comments = [f"{name.upper()}={text}".encode() for name, text in tags.items()]
    pictures = [] if _PICTURES in own else [Chunk(_PICTURES, pack_picture(each)) for each in form.pictures]
    others = [chunk for chunk in form.chunks if chunk.name != _COMMENTS]
    return [Chunk(_COMMENTS, _pack_comments(comments)), *others, *pictures]


def copy_with_metadata(draft: IO[bytes], file: IO[bytes], form: AudioForm, lost: list[str]) -> None:
    kinds = {name: kind for kind, name in _KEPT.items()}
    written = [block for block in _blocks(draft) if block[0] not in _KEPT]
    blocks = written or [(_STREAM_INFO, _empty_stream_info(form))]
    for name, body in _chunks(form):
        if len(body) > _MOST_BLOCK_BYTES:
            lost.append(f"{name.decode()} of over 16 MB")
        else:
            blocks.append((kinds[name], body))
    file.write(b"fLaC")
    for number, (kind, body) in enumerate(blocks, 1):
        file.write(bytes([kind | _LAST * (number == len(blocks))]) + len(body).to_bytes(3) + body)
    shutil.copyfileobj(draft, file)
