"""The text files of speech recognition: transcripts, lexicons in CMUdict's form, and NIST's CTM."""

import re
from collections.abc import Iterable
from pathlib import Path

from sparsekit.errors import SparsekitError
from sparsekit.io.foreign.rttm import field

_VARIANT, _STRESS = re.compile(r"\(\d+\)$"), re.compile(r"(?<=^[AEIOU][AEHORWY])[012]$")


def transcript_beside(recording: Path) -> Path:
    return recording.with_suffix(".txt")


def read_transcript(path: Path) -> str:
    try:
        text = path.read_text("utf-8-sig")
    except UnicodeDecodeError:
        text = "\0"
    if "\0" in text:
        raise SparsekitError(f"{path} is not UTF-8 text: save it as UTF-8")
    return text


def read_lexicon(path: Path) -> dict[str, list[list[str]]]:
    """Each word's pronunciations. Marks of stress are dropped, since few recordings could tell them apart."""
    lexicon: dict[str, list[list[str]]] = {}
    # CMUdict itself has a few letters in Latin-1. A word that is needed, and is lost so, gets named later.
    for number, line in enumerate(path.read_text("utf-8-sig", "replace").split("\n"), 1):
        if "\0" in line:
            raise SparsekitError(f"{path} is not UTF-8 text: save it as UTF-8")
        if not line.startswith((";;;", "# ")) and (parts := line.split(" #")[0].split()):
            if len(parts) < 2:
                raise SparsekitError(
                    f"line {number} of {path} has no phones: write a word and then its phones"
                )
            lexicon.setdefault(_VARIANT.sub("", parts[0]), []).append(
                [_STRESS.sub("", each) for each in parts[1:]]
            )
    return lexicon


def format_ctm(recording: str, words: Iterable[tuple[str, float, float]]) -> str:
    """A line for each (word, start, end)."""
    return "".join(
        f"{field(recording)} 1 {start:.3f} {end - start:.3f} {field(word)}\n" for word, start, end in words
    )
