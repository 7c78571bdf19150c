"""NIST's Rich Transcription Time Marked format, in which speaker diarisation is scored."""

from collections.abc import Iterable

from sparsekit.text import printable


def format_rttm(recording: str, turns: Iterable[tuple[float, float, str]]) -> str:
    """A line for each (start, end, speaker). White space separates the fields, so in names it becomes _."""
    return "".join(
        f"SPEAKER {field(recording)} 1 {start:.3f} {end - start:.3f} <NA> <NA> {field(speaker)} <NA> <NA>\n"
        for start, end, speaker in turns
    )


def field(name: str) -> str:
    return printable("_".join(name.split())) or "_"
