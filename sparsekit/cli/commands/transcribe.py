"""`sparsekit transcribe`."""

from functools import partial
from typing import TYPE_CHECKING

import click

from sparsekit.cli.batch.entry import Entry, Record
from sparsekit.cli.batch.runner import Batch
from sparsekit.cli.options import batch_command, side_output
from sparsekit.errors import SparsekitError
from sparsekit.io.foreign.labels import format_labels
from sparsekit.io.foreign.transcripts import format_ctm, read_transcript, transcript_beside
from sparsekit.text import printable

if TYPE_CHECKING:
    from sparsekit.tasks.recognise.transcription import Transcriber

EXAMPLES = """
sparsekit transcribe call.wav -m names.npz
sparsekit transcribe calls/ -m names.npz --json
sparsekit transcribe take.wav -m names.npz --align -o take-labels.txt    # times the words of take.txt
"""


@batch_command(examples=EXAMPLES)
@click.option("-m", "--model", required=True, metavar="FILE", help="A recogniser from learn-words.")
@click.option("--align", is_flag=True, help="Time the words of the NAME.txt beside each recording.")
@side_output("-o", "--output", kind="txt", metavar="OUT", help="Write Audacity labels, in place of printing.")
@side_output("--ctm", kind="ctm", help="Write CTM, in place of printing.")
def transcribe(batch: Batch, model: str, align: bool) -> None:
    """Print the words of recordings, by a learned recogniser.

    Each recording gets a line, after its name and a tab if there are several. With --align each word gets
    one, with its start and end in seconds.
    """
    from sparsekit.io.stored.recognisers import load_recogniser
    from sparsekit.tasks.recognise.transcription import Transcriber

    for entry in batch.entries:
        transcript = transcript_beside(entry.input) if entry.input.is_file() else None
        if (
            align
            and transcript
            and transcript.resolve() in (path.resolve() for path in entry.outputs.values())
        ):
            raise click.UsageError(f"{transcript} is the transcript to align: write elsewhere")
    job = partial(_transcribe, Transcriber(load_recogniser(model)), align)
    batch.run(job, None if batch.destinations else partial(_show, batch.several, align))


def _transcribe(transcriber: Transcriber, align: bool, entry: Entry) -> Record:
    known = None
    if align:
        if not (entry.input.is_file() and (path := transcript_beside(entry.input)).is_file()):
            raise SparsekitError("--align needs its transcript beside it, as NAME.txt")
        known = read_transcript(path)
    text, words = transcriber.transcribe(entry.open_audio(once=True), known, entry.threads)
    if "output" in entry.outputs:
        entry.write_text("output", format_labels((start, end, word) for word, start, end in words))
    if "ctm" in entry.outputs:
        entry.write_text("ctm", format_ctm(entry.relative.stem, words))
    return {"text": text, "words": [word._asdict() for word in words]}


def _show(several: bool, align: bool, record: Record) -> None:
    name = f"{printable(record['input'])}\t" if several else ""
    if not align:
        click.echo(name + printable(record["text"]))
    for word in record["words"] if align else ():
        click.echo(name + format_labels([(word["start"], word["end"], word["word"])]), nl=False)
