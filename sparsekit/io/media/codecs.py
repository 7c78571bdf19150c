"""What each codec that we write can hold, and the bitrate that it gets."""

from dataclasses import replace
from typing import NamedTuple

from sparsekit.errors import SparsekitError
from sparsekit.io.audio.form import MP3, AudioForm

_MPEG_RATES = (16000, 22050, 24000, 32000, 44100, 48000)
_MPEG_BITRATES = (8, 16, 24, 32, 40, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320)


class Codec(NamedTuple):
    encoder: str  # FFmpeg's
    most_channels: int
    rates: tuple[int, ...] = ()  # all that it has, if it is limited
    usual_kbps: int = 0  # for each channel, at which few can hear it. 0 is lossless.
    most_kbps: int = 256  # for each channel
    sample_format: str = "fltp"


CODECS = {
    "AAC": Codec("aac", 8, (8000, 11025, 12000, *_MPEG_RATES, 64000, 88200, 96000), 96),
    MP3: Codec("libmp3lame", 2, (8000, 11025, 12000, *_MPEG_RATES), 96, 320),
    "OPUS": Codec("libopus", 255, (8000, 12000, 16000, 24000, 48000), 64, sample_format="flt"),
    "VORBIS": Codec("", 255, (), 80),  # by libsndfile, since FFmpeg's own encoder is poor
    "MP2": Codec("mp2", 2, _MPEG_RATES[3:], 128, 160, "s16"),
    "AC3": Codec("ac3", 6, _MPEG_RATES[3:], 96, 320),
    "WMAV2": Codec("wmav2", 2, _MPEG_RATES, 96),
    "ALAC_16": Codec("alac", 8, sample_format="s16p"),
    "ALAC_24": Codec("alac", 8, sample_format="s32p"),
    "PCM_16": Codec("pcm_s16le", 64, sample_format="s16"),
    "PCM_24": Codec("pcm_s24le", 64, sample_format="s32"),
    "FLOAT": Codec("pcm_f32le", 64, sample_format="flt"),
}
_HIGHEST_VORBIS_RATE = 192_000
# The codecs that a container takes from a source or from --subtype, beside its own.
_ALSO_HOLDS = {
    "M4A": ("ALAC_16", "ALAC_24"),
    "MP4": ("ALAC_16", "ALAC_24", "AC3"),
    "MOV": ("ALAC_16", "ALAC_24", "PCM_16", "PCM_24", "FLOAT"),
    "MATROSKA": ("OPUS", "AC3", "PCM_16", "PCM_24", "FLOAT"),
    "MPEGTS": ("AC3", "MP2"),
    "AVI": ("PCM_16", "AC3"),
}


def holds(container: str, subtype: str) -> bool:
    return subtype in _ALSO_HOLDS.get(container, ())


def suited(form: AudioForm, asked_kbps: float | None) -> AudioForm:
    """`form` at a rate and a bitrate that its codec has. By default that is the source's bitrate, or more."""
    codec = CODECS[form.subtype]
    if form.channels > codec.most_channels:
        raise SparsekitError(f"{form.subtype} cannot hold {form.channels} channels: write WAV")
    rates = codec.rates or (min(form.rate, _HIGHEST_VORBIS_RATE) if form.subtype == "VORBIS" else form.rate,)
    rate = min((each for each in rates if each >= form.rate), default=max(rates))
    if not codec.usual_kbps:
        return replace(form, rate=rate, bitrate=None)
    usual = codec.usual_kbps * form.channels * min(1, (rate / 44100) ** 0.5)
    kbps = min(asked_kbps or max(usual, form.bitrate or 0), codec.most_kbps * form.channels)
    if form.subtype in (MP3, "MP2"):
        # A stated rate may be a little over its nominal one, for the file's headers.
        kbps = min((each for each in _MPEG_BITRATES if each >= 0.98 * kbps), default=_MPEG_BITRATES[-1])
    return replace(form, rate=rate, bitrate=kbps)
