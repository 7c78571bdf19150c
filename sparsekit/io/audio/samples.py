"""Between samples as files store them and blocks of floats.

soundfile could do this on a BytesIO, but Ctrl-C inside its callbacks is swallowed and shortens the data.
"""

import numpy as np

from sparsekit.io.audio.form import INTEGER_BITS, SAMPLE_BITS, AudioForm


def _stored_type(form: AudioForm) -> str:
    kind = "i" if form.subtype in INTEGER_BITS else "f"
    return f"{'>' if form.big_endian else '<'}{kind}{SAMPLE_BITS[form.subtype] // 8}"


def _companded_levels(subtype: str) -> np.ndarray:
    """The 16-bit value of each byte in ITU-T G.711: a sign, 3 bits of exponent and 4 of mantissa."""
    codes = np.arange(256) ^ (0xFF if subtype == "ULAW" else 0xD5)
    exponent, mantissa = codes >> 4 & 7, codes & 15
    if subtype == "ULAW":
        size = ((8 * mantissa + 132) << exponent) - 132
    else:
        size = np.where(exponent, (8 * mantissa + 132) << exponent, 16 * mantissa + 8)
    return np.where(codes & 128, -size, size).astype(np.int16)


def unpack(data: bytes, form: AudioForm) -> np.ndarray:
    """Whole frames of bytes to a (samples, channels) block."""
    octets = np.frombuffer(data, np.uint8)
    if form.subtype in ("ULAW", "ALAW"):
        stored = _companded_levels(form.subtype)[octets]
    elif form.subtype == "PCM_U8":
        stored = (octets ^ 128).view(np.int8)
    elif form.subtype == "PCM_24":
        words = np.zeros((len(octets) // 3, 4), np.uint8)
        for place in range(3):
            words[:, 3 - place if form.big_endian else 1 + place] = octets[place::3]
        stored = words.view("<i4")
    else:
        stored = octets.view(_stored_type(form))
    block = stored.astype(form.dtype).reshape(-1, form.channels)
    if stored.dtype.kind == "i":
        block *= 2.0 ** (1 - 8 * stored.itemsize)
    return block


def quantise(block: np.ndarray, subtype: str) -> tuple[np.ndarray, int]:
    """Samples as the format's own numbers, and how many had to be clipped."""
    if subtype not in INTEGER_BITS:
        return block.astype(np.float64 if subtype == "DOUBLE" else np.float32, copy=False), 0
    full_scale = 2 ** (INTEGER_BITS[subtype] - 1)
    steps = np.multiply(block, full_scale, dtype=np.float64 if subtype == "PCM_32" else None)
    np.rint(steps, out=steps)
    clipped = 0
    if steps.max() >= full_scale or steps.min() < -full_scale:
        clipped = int(np.count_nonzero((steps >= full_scale) | (steps < -full_scale)))
        steps.clip(-full_scale, full_scale - 1, out=steps)
    return steps.astype(np.int32), clipped


def pack(stored: np.ndarray, form: AudioForm) -> bytes:
    """The result of `quantise` as bytes."""
    if form.subtype == "PCM_U8":
        return (stored + 128).astype(np.uint8).tobytes()
    if form.subtype == "PCM_24":
        octets = np.ascontiguousarray(stored, "<i4").view(np.uint8).reshape(-1, 4)
        return np.stack(
            [octets[:, 2 - place if form.big_endian else place] for place in range(3)], 1
        ).tobytes()
    return stored.astype(_stored_type(form), copy=False).tobytes()
