"""The layout of WAV, RIFX and RF64 files. libsndfile drops most chunks, and trusts lengths that are false."""

import re
import struct
from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import IO, Literal, NamedTuple

from sparsekit.io.audio.form import INTEGER_BITS, SAMPLE_BITS, AudioForm, Chunk

CODED = "CODED"
SIGNATURE_BYTES = 12
NO_LENGTH = 0xFFFFFFFF
MOST_RIFF_BYTES = NO_LENGTH - 1
MOST_METADATA_BYTES = 1 << 28
MOST_CHUNKS = 10_000
LOOK_AHEAD_BYTES = 1 << 16

_PCM, _FLOAT, _ALAW, _ULAW, _EXTENSIBLE = 1, 3, 6, 7, 0xFFFE
_SUBTYPES = {
    **{(_PCM, bits // 8): name for name, bits in INTEGER_BITS.items() if name != "PCM_S8"},
    **{(_FLOAT, 4): "FLOAT", (_FLOAT, 8): "DOUBLE", (_ALAW, 1): "ALAW", (_ULAW, 1): "ULAW"},
}
# An extensible format's GUID after its first field, for loudspeaker feeds and for B-format.
_PLAIN_GUID = (0x0000, 0x0010, bytes.fromhex("800000aa00389b71"))
_AMBISONIC_GUID = (0x0721, 0x11D3, bytes.fromhex("8644c8c1ca000000"))
# Padding, and the lengths, peaks, checksums and waveform pictures of the old samples.
_STALE = {b"JUNK", b"junk", b"PAD ", b"FLLR", b"fact", b"PEAK", b"levl", b"MD5 ", b"ovwf", b"LGWV", b"DGDA"}
_STRUCTURAL = {b"fmt ", b"ds64", b"data", b"RIFF"}
_APPENDED_TAGS = (b"ID3", b"TAG", b"APETAGEX")


class Header(NamedTuple):
    """`form.subtype` is CODED for what needs a decoder, such as ADPCM."""

    form: AudioForm
    data_bytes: int

    @property
    def has_length(self) -> bool:
        """False for what writers to a pipe put: 0, 2 GiB (sox, a little under; arecord) or 4 GiB (ffmpeg)."""
        return self.data_bytes not in (0, NO_LENGTH) and not 0 <= 2**31 - self.data_bytes <= 1 << 14


def byte_order(big_endian: bool) -> Literal["big", "little"]:
    return "big" if big_endian else "little"


def _starts_chunk(data: bytes, big_endian: bool) -> bool:
    size = int.from_bytes(data[4:8], byte_order(big_endian))
    return bool(re.match(rb"[\w][\w ]{3}", data)) and size <= MOST_METADATA_BYTES


def read_chunks(
    stream: IO[bytes], big_endian: bool, until: bytes = b"data"
) -> tuple[list[Chunk], int | None]:
    """The chunks before the samples' own, and the size that it declares, or None if it never comes."""
    chunks: list[Chunk] = []
    total = 0
    while head := stream.read(8):
        # Chunks of odd length should end in a byte of padding, but not every writer knows that.
        if head[0] == 0 or (chunks and len(chunks[-1].body) % 2 and not head[:1].isalnum()):
            head = head[1:] + stream.read(1)
        name, size = head[:4], int.from_bytes(head[4:], byte_order(big_endian))
        if len(head) < 8 or not re.fullmatch(rb"[ -~]{4}", name) or name.startswith(_APPENDED_TAGS[1:]):
            break
        if name == until:
            return chunks, size
        total += size
        if total > MOST_METADATA_BYTES or len(chunks) == MOST_CHUNKS or len(body := stream.read(size)) < size:
            break
        chunks.append(Chunk(name, body))
    return chunks, None


def worth_keeping(chunks: Iterable[Chunk]) -> list[Chunk]:
    return [chunk for chunk in chunks if chunk.name not in _STALE | _STRUCTURAL]


def read_header(stream: IO[bytes], signature: bytes) -> Header | None:
    """Read on from the signature to the first sample, without seeking. None if it is not a sound WAV."""
    if signature[:4] not in (b"RIFF", b"RIFX", b"RF64", b"BW64") or signature[8:] != b"WAVE":
        return None
    big_endian = signature.startswith(b"RIFX")
    chunks, data_bytes = read_chunks(stream, big_endian)
    bodies = dict(chunks)
    if data_bytes is None or len(bodies.get(b"fmt ", b"")) < 16:
        return None
    if data_bytes == NO_LENGTH and b"ds64" in bodies:
        data_bytes = int.from_bytes(bodies[b"ds64"][8:16], "little")
    return Header(
        replace(_parse_format(bodies[b"fmt "], big_endian), chunks=worth_keeping(chunks)), data_bytes
    )


def _parse_format(body: bytes, big_endian: bool) -> AudioForm:
    order = ">" if big_endian else "<"
    code, channels, rate, _, frame_bytes, bits = struct.unpack_from(f"{order}HHIIHH", body)
    mask, guid = None, []
    if code == _EXTENSIBLE and len(body) >= 40:
        mask, code, *guid = struct.unpack_from(f"{order}IIHH8s", body, 20)
        # In a big-endian file sox writes the code as two bytes, where others write four.
        code = code if code <= 0xFFFF else code >> 16
    width = -(-bits // 8)
    subtype = _SUBTYPES.get((code, width), CODED) if frame_bytes == channels * width else CODED
    ambisonic = tuple(guid) == _AMBISONIC_GUID
    return AudioForm(rate, channels, subtype, big_endian=big_endian, channel_mask=mask, ambisonic=ambisonic)


def is_more_audio(after: bytes, header: Header) -> bool:
    """Whether the LOOK_AHEAD_BYTES after the declared end of the samples show that length to be false."""
    for tail in (after, after[1:]) if header.data_bytes % 2 else (after,):
        if _starts_chunk(tail, header.form.big_endian) or tail.startswith(_APPENDED_TAGS):
            return False
    if not header.has_length or len(after) == LOOK_AHEAD_BYTES:
        return bool(after)
    return len(after.strip(b"\0")) > 256  # less is padding, or a few stray bytes


def read_trailer(stream: IO[bytes], form: AudioForm, warn: Callable[[str], None]) -> list[Chunk]:
    """The chunks after the samples."""
    chunks, more = read_chunks(stream, form.big_endian)
    if more is not None or b"RIFF" in dict(chunks):
        warn("a second recording follows the first and was not read: join WAV files with sox, not cat")
    return worth_keeping(chunks)


def pack_chunks(chunks: Iterable[Chunk], big_endian: bool) -> bytes:
    return b"".join(
        name + len(body).to_bytes(4, byte_order(big_endian)) + body + bytes(len(body) % 2)
        for name, body in chunks
    )


def _pack_format(form: AudioForm) -> bytes:
    order = ">" if form.big_endian else "<"
    code, bits = _PCM if form.subtype in INTEGER_BITS else _FLOAT, SAMPLE_BITS[form.subtype]
    byte_rate = form.rate * form.frame_bytes
    common = struct.pack(f"{order}HIIHH", form.channels, form.rate, byte_rate, form.frame_bytes, bits)
    if form.channel_mask is None:
        return struct.pack(f"{order}H", code) + common + (b"" if code == _PCM else bytes(2))
    guid = _AMBISONIC_GUID if form.ambisonic else _PLAIN_GUID
    extension = struct.pack(f"{order}HHIIHH8s", 22, bits, form.channel_mask, code, *guid)
    return struct.pack(f"{order}H", _EXTENSIBLE) + common + extension


def pack_header(form: AudioForm, *, trailer_bytes: int = 0, room_to_grow: bool = False) -> bytes:
    """All that precedes the samples, as RF64 if they need it. With `room_to_grow` its size is constant."""
    order = byte_order(form.big_endian)
    frames = form.frames or 0
    chunks = [Chunk(b"fmt ", _pack_format(form))]
    if form.subtype not in INTEGER_BITS:
        chunks.append(Chunk(b"fact", min(frames, NO_LENGTH).to_bytes(4, order)))
    middle = pack_chunks([*chunks, *form.chunks], form.big_endian)
    sizes = struct.Struct("<QQQI")
    reserve = pack_chunks([Chunk(b"JUNK", bytes(sizes.size))], form.big_endian)
    data_bytes = frames * form.frame_bytes
    riff_bytes = len(b"WAVE" + reserve + middle) + 8 + data_bytes + data_bytes % 2 + trailer_bytes
    name = b"RIFX" if form.big_endian else b"RIFF"
    if riff_bytes > MOST_RIFF_BYTES and not form.big_endian:
        name, reserve = (
            b"RF64",
            pack_chunks([Chunk(b"ds64", sizes.pack(riff_bytes, data_bytes, frames, 0))], False),
        )
    if form.frames is None or riff_bytes > MOST_RIFF_BYTES:
        riff_bytes = data_bytes = NO_LENGTH
    elif not room_to_grow:
        riff_bytes -= len(reserve)
    if name != b"RF64" and not room_to_grow:
        reserve = b""
    start = name + riff_bytes.to_bytes(4, order) + b"WAVE"
    return start + reserve + middle + b"data" + data_bytes.to_bytes(4, order)
