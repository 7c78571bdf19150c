"""MP3's frames. libsndfile stops at a length that it guesses from the first, which can lose half a file."""

from collections.abc import Iterator
from typing import IO

from sparsekit.io.audio.form import Chunk
from sparsekit.io.places import Spooled

_KILOBITS_MPEG_1 = (0, 32, 40, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320, 0)
_KILOBITS_MPEG_2 = (0, 8, 16, 24, 32, 40, 48, 56, 64, 80, 96, 112, 128, 144, 160, 0)
_ID3_HEAD_BYTES, _ID3_V1_BYTES = 10, 128
_ROOMY_BITRATE = 9


def _id3_bytes(head: bytes) -> int:
    if not head.startswith(b"ID3"):
        return _ID3_V1_BYTES if head.startswith(b"TAG") else 0
    return _ID3_HEAD_BYTES + sum((octet & 127) << 7 * place for place, octet in enumerate(head[9:5:-1]))


def _frame_size(head: bytes) -> tuple[int, int]:
    """The bytes and samples of the layer III frame that starts so, or zeros."""
    if len(head) < 4 or head[0] != 0xFF or head[1] & 0xE6 != 0xE2:
        return 0, 0
    version = head[1] >> 3 & 3
    rate = (44100, 48000, 32000, 0)[head[2] >> 2 & 3] >> (2, 32, 1, 0)[version]
    kilobits, samples = (_KILOBITS_MPEG_1, 1152) if version == 3 else (_KILOBITS_MPEG_2, 576)
    if not rate or not kilobits[head[2] >> 4]:
        return 0, 0
    return samples * 125 * kilobits[head[2] >> 4] // rate + (head[2] >> 1 & 1), samples


def _frame_starts(file: IO[bytes]) -> Iterator[int]:
    place = file.seek(0)
    while head := file.read(_ID3_HEAD_BYTES):
        if size := _frame_size(head)[0]:
            yield place
        elif not (size := _id3_bytes(head) or len(head) - len(head.lstrip(b"\0"))):
            return
        place = file.seek(place + size)


def read_chunks(file: IO[bytes]) -> list[Chunk]:
    """The ID3 tag, which a WAV file can carry whole."""
    head = file.read(_ID3_HEAD_BYTES)
    file.seek(0)
    return [Chunk(b"id3 ", file.read(_id3_bytes(head)))] if head.startswith(b"ID3") else []


def with_true_length(file: IO[bytes], believed: int) -> tuple[Spooled | None, bool]:
    """A copy that states its length, if it is longer than `believed`, and whether it stated one itself."""
    starts = _frame_starts(file)
    first, count = next(starts, 0), 1 + sum(1 for _ in starts)
    file.seek(first)
    head = file.read(40)
    (size, samples), stated = _frame_size(head), b"Xing" in head or b"Info" in head
    # A stated length leaves out its own frame, and up to four more of the encoder's delay and padding.
    if (count - 5 * stated) * samples <= believed:
        return None, stated
    header = bytes([0xFF, head[1] | 1, _ROOMY_BITRATE << 4 | head[2] & 0x0C, head[3]])
    mono = head[3] >> 6 == 3
    side_bytes = (17 if mono else 32) if samples == 1152 else (9 if mono else 17)
    xing = header + bytes(side_bytes) + b"Xing" + (1).to_bytes(4) + (count - stated).to_bytes(4)
    file.seek(first + size * stated)
    return Spooled(file, xing.ljust(_frame_size(header)[0], b"\0")), stated
