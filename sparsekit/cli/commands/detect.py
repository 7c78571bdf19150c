"""`sparsekit detect`."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

import click

from sparsekit.cli.batch.entry import Entry, Record, save_figure
from sparsekit.cli.batch.runner import Batch
from sparsekit.cli.dictionary_options import dictionaries_option
from sparsekit.cli.messages import say
from sparsekit.cli.options import FOLDER, Number, batch_command, side_output
from sparsekit.io.foreign.labels import format_labels
from sparsekit.io.foreign.raven import format_selections
from sparsekit.io.foreign.rttm import format_rttm
from sparsekit.io.places import is_stream
from sparsekit.text import printable

if TYPE_CHECKING:
    from sparsekit.tasks.detect.detector import Detector
    from sparsekit.tasks.detect.timeline import Event

EXAMPLES = """
sparsekit detect lecture.wav                                # where there is speech
sparsekit detect field/ -d wren.npz -o labels/              # one bird's calls, as Audacity labels
sparsekit detect night.wav -d owl.npz --raven night.txt --clips clips/
sparsekit detect meeting.wav -d anna.npz -d ben.npz --rttm meeting.rttm --plot meeting.png
"""


@batch_command(examples=EXAMPLES)
@dictionaries_option("A sound's dictionary, from learn-dict. Give one for each sound.  [default: speech]")
@click.option(
    "--threshold",
    type=Number(0, 1, min_open=True, max_open=True),
    metavar="SCORE",
    help="Lower finds more, with more false alarms.  [default: 0.5]",
)
@click.option("--min-gap", type=Number(0), metavar="SECONDS", help="Close shorter gaps.  [default: 0.25]")
@click.option(
    "--min-duration", type=Number(0), metavar="SECONDS", help="Then drop shorter events.  [default: 0.08]"
)
@side_output("-o", "--output", kind="txt", metavar="OUT", help="Write Audacity labels, in place of printing.")
@side_output("--rttm", kind="rttm", help="Write RTTM, in place of printing.")
@side_output("--raven", kind="txt", help="Write a Raven selection table, in place of printing.")
@side_output("--clips", kind=FOLDER, metavar="DIR", help="Also save each event's audio, in DIR/NAME/.")
@side_output("--plot", kind="png", help="Also draw the events under the spectrogram.")
def detect(batch: Batch, dictionaries: tuple[str, ...], **choices: float | None) -> None:
    """Say when there is speech, or when each dictionary's sound goes on.

    It prints each event's start and end in seconds and its label, after the file's name if there are several.
    With two or more dictionaries, the label "overlap" marks where they sound together.
    """
    from sparsekit.io.stored.deep_coders import load_deep_coder
    from sparsekit.io.stored.dictionaries import named_spectra
    from sparsekit.tasks.detect.detector import Detector

    given = {name: value for name, value in choices.items() if value is not None}
    detector = Detector(named_spectra(dictionaries) or load_deep_coder("speech"), **given)
    if batch.destinations.keys() - {"plot", "clips"}:
        batch.run(partial(_detect, detector), None if batch.quiet else _summarise)
    elif not (batch.several or batch.json) and is_stream(batch.entries[0].input):
        # A pipe may stay open for hours.
        batch.run(partial(_detect, detector, tell=_print_event), _summarise_if_empty)
    else:
        batch.run(partial(_detect, detector), partial(_print_events, batch.several))


def _detect(detector: Detector, entry: Entry, tell: Callable[[Event], None] | None = None) -> Record:
    from sparsekit.tasks.detect.timeline import OVERLAP

    audio = entry.open_audio(once=not entry.outputs.keys() & {"plot", "clips"})
    events, seconds = detector.events(audio, entry.threads, tell)
    labels = detector.labels + [OVERLAP] * (len(detector.labels) > 1)
    # RTTM shows an overlap by the turns themselves.
    turns = (event for event in events if event.label in detector.labels)
    if "output" in entry.outputs:
        entry.write_text("output", format_labels(events))
    if "rttm" in entry.outputs:
        entry.write_text("rttm", format_rttm(entry.relative.stem, turns))
    if "raven" in entry.outputs:
        rows = ((*each[:2], each.low_hz, each.high_hz, each.score, each.label) for each in events)
        entry.write_text("raven", format_selections(rows))
    if "clips" in entry.outputs:
        from sparsekit.io.audio.clips import write_clips

        spans = {f"{start:09.3f}-{label}": (start, end) for start, end, label in events}
        write_clips(entry.target("clips"), audio, spans, entry.warn)
    if "plot" in entry.outputs:
        from sparsekit.plots.events import events_figure
        from sparsekit.plots.figures import spectrogram_of

        spectrogram = spectrogram_of(audio.blocks(), audio.rate)
        save_figure(events_figure(entry.relative.name, spectrogram, labels, events), entry.target("plot"))
    totals = {label: sum(end - start for start, end, text in events if text == label) for label in labels}
    return {"seconds": seconds, "active_seconds": totals, "events": [event.as_dict() for event in events]}


def _print_events(several: bool, record: Record) -> None:
    name = f"{printable(record['input'])}\t" if several else ""
    for event in record["events"]:
        click.echo(name + format_labels([(event["start"], event["end"], event["label"])]), nl=False)
    if not several:
        _summarise_if_empty(record)


def _print_event(event: Event) -> None:
    click.echo(format_labels([event]), nl=False)


def _summarise_if_empty(record: Record) -> None:
    if not record["events"]:
        _summarise(record)


def _summarise(record: Record) -> None:
    totals = ", ".join(f"{label} {seconds:.1f} s" for label, seconds in record["active_seconds"].items())
    say(f"{record['input']}: {totals} of {record['seconds']:.1f} s")
