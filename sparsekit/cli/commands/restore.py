"""`sparsekit restore`."""

import os
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import click

from sparsekit.cli.batch.entry import Entry, Record
from sparsekit.cli.batch.runner import Batch
from sparsekit.cli.messages import say
from sparsekit.cli.options import AUDIO, Number, as_usage_error, batch_command, side_output
from sparsekit.cli.ranges import Range
from sparsekit.errors import SparsekitError
from sparsekit.io.audio.form import (
    CONTAINERS,
    INTEGER_BITS,
    VIDEO_CONTAINERS,
    AudioForm,
    output_suffix,
    suffix_of,
)
from sparsekit.io.foreign.labels import format_labels, read_labels
from sparsekit.text import printable

if TYPE_CHECKING:
    from sparsekit.tasks.restore.restoration import Faults, Restoration

EXAMPLES = """
sparsekit restore clipped.wav -o restored.wav
sparsekit restore take.wav --gap 1.20:1.23 --gap 7.5:7.51 -o mended.wav
sparsekit restore take.wav --labels faults.txt -o mended.wav
sparsekit restore vinyl/ --clicks --dropouts --changes lists/ -o mended/
"""
_CHANGES_SHOWN = 10
_CHANNEL = re.compile(r" \(channel ([1-9]\d{0,3})\)$")


@batch_command(examples=EXAMPLES, writes=AUDIO)
@click.option(
    "--gap", type=Range(), multiple=True, metavar="START:END", help="Fill these seconds. Repeatable."
)
@click.option(
    "--labels",
    type=click.Path(exists=True, dir_okay=False),
    metavar="FILE",
    help="Fill every stretch in this Audacity label file.",
)
@click.option(
    "--clicks",
    is_flag=True,
    help="Look for clicks and crackle, and take them out. A bat may be taken for one.",
)
@click.option(
    "--sensitivity",
    type=Number(0.1, 10),
    metavar="TIMES",
    help="With --clicks: above 1 finds more, and more that are none.  [default: 1]",
)
@click.option("--dropouts", is_flag=True, help="Look for short runs of zero or held samples, and fill them.")
@click.option(
    "--clip-level",
    type=Number(0, min_open=True),
    metavar="LEVEL",
    help="Rebuild samples this large or larger, where full scale is 1.  [default: found from the audio]",
)
@click.option("--no-declip", is_flag=True, help="Leave clipped peaks as they are.")
@click.option(
    "--gain",
    type=Number(-100, 0),
    default=0.0,
    metavar="DB",
    help="Turn the output down, to make room for the peaks in an integer format.",
)
@side_output("--changes", kind="txt", help="Also write all that was mended as Audacity labels.")
@side_output("--residual", kind=AUDIO, metavar="OUT", help="Also write the input less the output.")
def restore(
    batch: Batch,
    gap: tuple[tuple[float, float], ...],
    labels: str | None,
    clicks: bool,
    sensitivity: float | None,
    dropouts: bool,
    clip_level: float | None,
    no_declip: bool,
    gain: float,
) -> None:
    """Rebuild clipped peaks, and fill gaps, clicks and dropouts.

    Every other sample stays bit for bit. If the rebuilt peaks pass full scale, the output is float WAV.
    """
    from sparsekit.tasks.restore.restoration import Faults

    if sensitivity and not clicks:
        raise click.UsageError("--sensitivity is for finding clicks: give --clicks too")
    gaps = [*gap, *(_labelled_gaps(labels) if labels else ())]
    with as_usage_error():
        faults = Faults(not no_declip, clip_level, gaps, clicks, dropouts, sensitivity or 1)
    batch.run(partial(_restore, faults, gain, _may_become_wav(batch)), _show)


def _labelled_gaps(path: str) -> Iterator[tuple[float, ...]]:
    from sparsekit.tasks.restore.restoration import CLIPPING, WRAP

    for start, end, text in read_labels(path):
        if start == end:
            raise SparsekitError(f"{path}: the label at {start:g} s is a point: drag it across the fault")
        # A clipped stretch is mostly sound samples, and its peaks are found again anyway.
        if _CHANNEL.sub("", text) not in (CLIPPING, WRAP):
            yield (start, end, int(named[1]) - 1) if (named := _CHANNEL.search(text)) else (start, end)


def _labels(changes: list[Record], channels: int) -> Iterator[tuple[float, float, str]]:
    """A change that is not in every channel names its own."""
    places: dict[tuple[float, float, str], list[int]] = {}
    for change in changes:
        places.setdefault((change["start"], change["end"], change["kind"]), []).append(change["channel"])
    for (start, end, kind), own in places.items():
        for text in [kind] if len(own) == channels else [f"{kind} (channel {each})" for each in own]:
            yield start, end, text


def _may_become_wav(batch: Batch) -> set[str]:
    """The inputs whose outputs we named ourselves, and whose names are free with .wav at the end."""
    destination = batch.destinations["output"].path
    if batch.format:
        return set()
    spare = {
        entry.name: entry.output.with_suffix(".wav")
        for entry in batch.entries
        if entry.output != destination and suffix_of(entry.output) not in VIDEO_CONTAINERS
    }
    paths = [*spare.values(), *(entry.input for entry in batch.entries), *batch.also_read]
    paths += [path for entry in batch.entries for name, path in entry.outputs.items() if name != "output"]
    claims = Counter(map(os.path.realpath, paths))
    free = {name for name, path in spare.items() if claims[os.path.realpath(path)] == 1}
    for entry in batch.entries:
        # An earlier run may have written it, and then --force and --skip-existing apply to it.
        if entry.name in free and os.path.lexists(spare[entry.name]):
            if _is_ours(spare[entry.name], entry) and not os.path.lexists(entry.output):
                entry.outputs["output"] = spare[entry.name]
            else:
                free.remove(entry.name)
    return free


def _signature(entry: Entry) -> str:
    """The `software` tag of a WAV file whose name we chose, by which a later run knows it."""
    return f"sparsekit restore, from {printable(entry.relative.name)}"


def _is_ours(path: Path, entry: Entry) -> bool:
    from sparsekit.io.audio.reader import AudioFile

    try:
        return AudioFile(path, warn=lambda _: None).form.tags.get("software") == _signature(entry)
    except SparsekitError, OSError:
        return False


def _restore(faults: Faults, gain: float, may_become_wav: set[str], entry: Entry) -> Record:
    from sparsekit.tasks.restore.restoration import Restoration

    audio = entry.open_audio()
    result = Restoration(audio, faults, entry.threads, entry.warn)
    form = _form_with_room(entry, audio.form, result, gain, entry.name in may_become_wav)
    if entry.name in may_become_wav and entry.output.suffix == ".wav" and form.container != "WAV":
        form = replace(form, tags={**form.tags, "software": _signature(entry)})
    if not (result.changes or gain):
        entry.history = ""
    with ExitStack() as stack:
        write = stack.enter_context(entry.audio_writer(form))
        write_residual = (
            stack.enter_context(entry.audio_writer(form, "residual")) if "residual" in entry.outputs else None
        )
        for mended, original in result.pairs(gain):
            write(mended)
            if write_residual:
                write_residual(original - mended)
    changes = [
        {"start": start / audio.rate, "end": end / audio.rate, "channel": channel + 1, "kind": kind}
        for start, end, channel, kind in result.changes
    ]
    if "changes" in entry.outputs:
        entry.write_text("changes", format_labels(_labels(changes, audio.channels)))
    return {
        "clipped_samples": result.clipped,
        "clip_levels": list(zip(*result.levels, strict=True)),
        "changes": changes,
    }


def _form_with_room(
    entry: Entry, form: AudioForm, result: Restoration, gain: float, may_rename: bool
) -> AudioForm:
    """The input's form, or one in float if the rebuilt peaks would clip again."""
    from sparsekit.io.audio.libsndfile import can_hold
    from sparsekit.io.audio.writer import output_subtype

    suffix = output_suffix(entry.output, entry.format)
    subtype = (
        entry.final_form.subtype if entry.final_form else output_subtype(form.subtype, suffix, entry.subtype)
    )
    ceiling = 1 - 2.0 ** (1 - INTEGER_BITS.get(subtype, 32))
    decibels = round(result.excess_db(ceiling) + gain, 6)
    if decibels <= 0 or subtype in ("FLOAT", "DOUBLE"):
        return form
    problem = f"the rebuilt peaks reach {decibels:g} dB over full scale"
    wide = "FLOAT" if form.dtype == "float32" else "DOUBLE"
    # Whoever reads headerless samples could not tell that their format had changed.
    holds = not entry.final_form and CONTAINERS[suffix] != "RAW" and can_hold(CONTAINERS[suffix], wide)
    if entry.subtype or not (holds or may_rename):
        raise SparsekitError(
            f"{problem}, which {entry.subtype or suffix} cannot hold: "
            f"write float WAV, or give --gain {gain - decibels:g}"
        )
    if not holds:
        entry.outputs["output"] = entry.output.with_suffix(".wav")
    entry.warn(f"{problem}, so {entry.output} is written as float")
    return replace(form, subtype=wide)


def _show(record: Record) -> None:
    spans = list(
        dict.fromkeys(
            (change["start"], change["end"], change["kind"])
            for change in record["changes"]
            if change["kind"] != "clipping"
        )
    )
    counts = Counter({"clipped sample": record["clipped_samples"]}) + Counter(kind for _, _, kind in spans)
    mended = ", ".join(f"{count:,} {kind}{'s' * (count != 1)}" for kind, count in counts.items())
    say(f"{record['input']}: {f'rebuilt {mended}' if mended else 'found nothing to rebuild'}")
    for start, end, kind in spans[:_CHANGES_SHOWN]:
        say(f"  {kind} at {start:.4f} s, {1000 * (end - start):.1f} ms")
    if len(spans) > _CHANGES_SHOWN:
        say(f"  and {len(spans) - _CHANGES_SHOWN:,} more: --changes or --json lists them all")
