"""ID3 tags, in which WAV and AIFF carry what their own chunks have no names for, and cover art."""

import tempfile
from pathlib import Path

from sparsekit.io.audio import wav
from sparsekit.io.audio.form import AudioForm, Chunk, Picture

_FRAMES = {
    **{"title": b"TIT2", "artist": b"TPE1", "album": b"TALB", "album_artist": b"TPE2", "date": b"TDRC"},
    **{"genre": b"TCON", "tracknumber": b"TRCK", "disc": b"TPOS", "composer": b"TCOM", "copyright": b"TCOP"},
    **{"publisher": b"TPUB", "language": b"TLAN", "encoded_by": b"TENC", "performer": b"TPE3"},
}
_UTF8, _FRONT_COVER = b"\3", b"\3"


def pack(tags: dict[str, str], pictures: list[Picture]) -> bytes:
    """As version 2.4."""
    frames = [_text_frame(name, text.encode()) for name, text in tags.items()]
    frames += [
        (b"APIC", mime_type.encode() + b"\0" + _FRONT_COVER + b"\0" + data) for mime_type, data in pictures
    ]
    body = b"".join(name + _size(1 + len(content)) + bytes(2) + _UTF8 + content for name, content in frames)
    return b"ID3\4\0\0" + _size(len(body)) + body


def _text_frame(name: str, text: bytes) -> tuple[bytes, bytes]:
    if name in _FRAMES:
        return _FRAMES[name], text
    return (b"COMM", b"XXX\0" + text) if name == "comment" else (b"TXXX", name.encode() + b"\0" + text)


def _size(count: int) -> bytes:
    return bytes(count >> shift & 127 for shift in (21, 14, 7, 0))


def unpack(tag: bytes) -> tuple[dict[str, str], list[Picture]]:
    """FFmpeg reads every version, but only in a file, so it gets one with a moment of silence."""
    import av

    from sparsekit.io.media.container import messages, open_media, pictures_of, tags_of

    with tempfile.TemporaryDirectory(prefix="sparsekit-") as folder, messages():
        path = Path(folder, "tag.wav")
        path.write_bytes(
            wav.pack_header(AudioForm(8000, 1, frames=8, chunks=[Chunk(b"id3 ", tag)])) + bytes(16)
        )
        try:
            with open_media(path) as container:
                return tags_of(container), pictures_of(container)
        except av.FFmpegError:
            return {}, []
