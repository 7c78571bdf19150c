"""The coding history of a Broadcast WAV file (EBU R 98), with a line for each thing done to its sound."""

from sparsekit.io.audio.form import SAMPLE_BITS, AudioForm, Chunk

_FIXED_BYTES = 602  # of the bext chunk, before the history
_MODES = {1: "mono", 2: "stereo"}


def with_history(form: AudioForm, text: str) -> list[Chunk]:
    """Its chunks, with one more line in any bext chunk unless `text` is empty."""
    mode = _MODES.get(form.channels, "multichannel")
    # Commas part the fields.
    line = f"A=PCM,F={form.rate},W={SAMPLE_BITS[form.subtype]},M={mode},T={text.replace(',', ';')}\r\n"

    def extended(body: bytes) -> bytes:
        history = body[_FIXED_BYTES:].rstrip(b"\0\r\n")
        return (
            body[:_FIXED_BYTES].ljust(_FIXED_BYTES, b"\0")
            + history
            + b"\r\n" * bool(history)
            + line.encode("ascii", "replace")
        )

    return [Chunk(name, extended(body) if text and name == b"bext" else body) for name, body in form.chunks]
