"""All that an audio file holds besides its samples. The commands' help reads this, so it needs no numpy."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from sparsekit.errors import SparsekitError
from sparsekit.limits import HIGHEST_RATE, MOST_CHANNELS

# Sample formats, under libsndfile's names, with their bits.
INTEGER_BITS = {"PCM_U8": 8, "PCM_S8": 8, "PCM_16": 16, "PCM_24": 24, "PCM_32": 32}
SAMPLE_BITS = {**INTEGER_BITS, "FLOAT": 32, "DOUBLE": 64, "ULAW": 8, "ALAW": 8}
SUBTYPES = (*INTEGER_BITS, "FLOAT", "DOUBLE")

# What can be written: each suffix with the name of its container.
VIDEO_CONTAINERS = {
    **dict.fromkeys(["mp4", "m4v"], "MP4"),
    **dict.fromkeys(["ts", "mts", "m2ts"], "MPEGTS"),
    **dict.fromkeys(["mpg", "mpeg"], "MPEG"),
    **{"mov": "MOV", "3gp": "3GP", "mkv": "MATROSKA", "webm": "WEBM", "avi": "AVI", "flv": "FLV"},
    **{"wmv": "ASF", "ogv": "OGV"},
}
CONTAINERS = {
    **dict.fromkeys(["wav", "wave", "bwf", "rf64", "amb"], "WAV"),
    **dict.fromkeys(["aiff", "aif", "aifc"], "AIFF"),
    **dict.fromkeys(["ogg", "oga", "opus"], "OGG"),
    **dict.fromkeys(["au", "snd"], "AU"),
    **dict.fromkeys(["raw", "pcm"], "RAW"),
    **dict.fromkeys(["m4a", "m4b"], "M4A"),
    **{"flac": "FLAC", "mp3": "MP3", "caf": "CAF", "w64": "W64", "sph": "NIST"},
    **VIDEO_CONTAINERS,
}
MP3 = "MPEG_LAYER_III"
# The codec of each suffix whose files are lossy, unless a source's own suits them.
LOSSY_CODECS = {
    **dict.fromkeys([*VIDEO_CONTAINERS, "m4a", "m4b"], "AAC"),
    **dict.fromkeys(["opus", "webm", "ogv"], "OPUS"),
    **dict.fromkeys(["mp3", "avi"], MP3),
    **{"ogg": "VORBIS", "oga": "VORBIS", "mpg": "MP2", "mpeg": "MP2", "wmv": "WMAV2"},
}
_ONLY_READ = "3ga aac ac3 amr ape asf awb dsf dts eac3 mka mp2 mpc mxf spx tta vob voc weba wma wv"
AUDIO_SUFFIXES = frozenset({*CONTAINERS, *_ONLY_READ.split()})

# The loudspeakers that FLAC and Ogg imply by their number of channels, as a WAV file's channel mask.
SURROUND_MASKS = {3: 0x7, 4: 0x33, 5: 0x37, 6: 0x3F, 7: 0x70F, 8: 0x63F}

# A channel mask's bits, from the lowest, under FFmpeg's names.
SPEAKERS = (
    *("FL", "FR", "FC", "LFE", "BL", "BR", "FLC", "FRC", "BC", "SL", "SR"),
    *("TC", "TFL", "TFC", "TFR", "TBL", "TBC", "TBR"),
)

# ffmpeg's names for headerless samples, less the byte order.
_RAW_SUBTYPES = {
    **{"u8": "PCM_U8", "s8": "PCM_S8", "s16": "PCM_16", "s24": "PCM_24", "s32": "PCM_32"},
    **{"f32": "FLOAT", "f64": "DOUBLE", "mulaw": "ULAW", "alaw": "ALAW"},
}


class Chunk(NamedTuple):
    """A piece of metadata, as its container stores it."""

    name: bytes
    body: bytes


class Picture(NamedTuple):
    """Cover art."""

    mime_type: str
    data: bytes


@dataclass(frozen=True)
class AudioForm:
    """`frames` is the length if that is certain, and `bitrate` that of a lossy codec, in kbit/s.

    Tags have lower-case names. `chunks` mean something only in a file of the same `container`.
    """

    rate: int
    channels: int
    subtype: str = "PCM_16"
    frames: int | None = None
    container: str = "WAV"
    big_endian: bool = False
    channel_mask: int | None = None
    ambisonic: bool = False
    tags: dict[str, str] = field(default_factory=dict)
    chunks: list[Chunk] = field(default_factory=list)
    pictures: list[Picture] = field(default_factory=list)
    bitrate: float | None = None

    def __post_init__(self) -> None:
        if not 1 <= self.rate <= HIGHEST_RATE:
            raise SparsekitError(f"the rate is {self.rate} Hz: resample to {HIGHEST_RATE} Hz or less")
        if not 1 <= self.channels <= MOST_CHANNELS:
            raise SparsekitError(f"there are {self.channels} channels, and 1 to {MOST_CHANNELS} can be read")

    @property
    def frame_bytes(self) -> int:
        return self.channels * SAMPLE_BITS[self.subtype] // 8

    @property
    def dtype(self) -> str:
        """The narrowest float that holds every sample exactly."""
        return "float64" if self.subtype in ("PCM_32", "DOUBLE", "ALAC_32") else "float32"


def raw_form(text: str) -> AudioForm:
    """The form of headerless samples, from RATE:CHANNELS:FORMAT, such as 16000:1:s16le."""
    try:
        rate, channels, encoding = text.lower().split(":")
        numbers = int(rate), int(channels)
        subtype = _RAW_SUBTYPES[encoding.removesuffix("le").removesuffix("be")]
    except KeyError, ValueError:
        raise SparsekitError(
            f"{text!r} is not RATE:CHANNELS:FORMAT, such as 16000:1:s16le. "
            f"The formats are {', '.join(_RAW_SUBTYPES)}, with le or be"
        ) from None
    return AudioForm(*numbers, subtype, container="RAW", big_endian=encoding.endswith("be"))


def suffix_of(path: Path) -> str:
    return path.suffix[1:].lower()


def output_suffix(path: Path, format: str | None) -> str:
    """What to write to `path`: the format that was asked for, or the one that its name shows, or WAV."""
    return format or (suffix_of(path) if suffix_of(path) in CONTAINERS else "wav")
