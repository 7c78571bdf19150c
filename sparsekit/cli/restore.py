"""sparsekit restore"""

import math
import os
from collections import Counter
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import click

from sparsekit.cli.batch import Batch
from sparsekit.cli.messages import say
from sparsekit.cli.options import AUDIO, Number, batch_command, side_output
from sparsekit.cli.ranges import Range
from sparsekit.cli.task import Record, Task
from sparsekit.errors import SparsekitError
from sparsekit.io.form import CONTAINERS, INTEGER_BITS, AudioForm, suffix_of
from sparsekit.io.labels import format_labels, read_labels
from sparsekit.io.places import new_file

if TYPE_CHECKING:
    from sparsekit.tasks.restore import Faults, Restoration

EXAMPLES = """
sparsekit restore clipped.wav -o restored.wav
sparsekit restore take.wav --gap 1.20:1.23 --gap 7.5:7.51 -o mended.wav
sparsekit restore take.wav --labels faults.txt -o mended.wav
sparsekit restore vinyl/ --clicks --dropouts --changes lists/ -o mended/
"""
_CHANGES_SHOWN = 10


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
    "--clicks", is_flag=True, help="Look for clicks, and mend them. A drum or a bat may be taken for one."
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
@side_output("--changes", kind="txt", help="Also write the gaps, clicks and dropouts as Audacity labels.")
def restore(
    batch: Batch,
    gap: tuple[tuple[float, float], ...],
    labels: str | None,
    clicks: bool,
    dropouts: bool,
    clip_level: float | None,
    no_declip: bool,
    gain: float,
) -> None:
    """Rebuild clipped peaks, and fill gaps, clicks and dropouts.

    Every other sample stays bit for bit. If the rebuilt peaks pass full scale, the output is float WAV.
    """
    from sparsekit.tasks.restore import Faults

    if no_declip and clip_level:
        raise click.UsageError("--clip-level and --no-declip contradict each other: give one")
    gaps = list(gap)
    for start, end, _ in read_labels(labels) if labels else ():
        if start == end:
            raise SparsekitError(f"{labels}: the label at {start:g} s is a point: drag it across the fault")
        gaps.append((start, end))
    faults = Faults(not no_declip, clip_level, gaps, clicks, dropouts)
    batch.run(partial(_restore, faults, gain, _may_become_wav(batch)), _show)


def _may_become_wav(batch: Batch) -> set[str]:
    """The inputs whose outputs we named ourselves, and whose names are free with .wav at the end."""
    destination = batch.destinations["output"].path
    if batch.format:
        return set()
    spare = {task.name: task.output.with_suffix(".wav") for task in batch.tasks if task.output != destination}
    paths = [*spare.values(), *(task.input for task in batch.tasks), *batch.also_read]
    paths += [task.outputs["changes"] for task in batch.tasks if "changes" in task.outputs]
    claims = Counter(map(os.path.realpath, paths))
    free = {name for name, path in spare.items() if claims[os.path.realpath(path)] == 1}
    for task in batch.tasks:
        # An earlier run may have written it, and then --force and --skip-existing apply to it.
        if task.name in free and os.path.lexists(spare[task.name]):
            if _from_clipping(spare[task.name]) and not os.path.lexists(task.output):
                task.outputs["output"] = spare[task.name]
            else:
                free.remove(task.name)
    return free


def _from_clipping(path: Path) -> bool:
    from sparsekit.io.reader import AudioFile

    try:
        return AudioFile(path, warn=lambda _: None).form.subtype in ("FLOAT", "DOUBLE")
    except (SparsekitError, OSError):
        return False


def _restore(faults: "Faults", gain: float, may_become_wav: set[str], task: Task) -> Record:
    from sparsekit.tasks.restore import LONGEST_BRIDGED_SECONDS, Restoration

    audio = task.open_audio()
    result, scale = Restoration(audio, faults, task.threads), 10 ** (gain / 20)
    form = _form_with_room(task, audio.form, result, gain, task.name in may_become_wav)
    task.write_audio((block * scale for block in result.blocks()), form)
    changes = [
        {"start": start / audio.rate, "end": end / audio.rate, "channel": channel + 1, "kind": kind}
        for start, end, channel, kind in result.changes
    ]
    if any(change.end - change.start > LONGEST_BRIDGED_SECONDS * audio.rate + 1 for change in result.changes):
        task.warn(f"a gap of over {LONGEST_BRIDGED_SECONDS} s cannot be bridged, and fades out in its middle")
    if "changes" in task.outputs:
        spans = dict.fromkeys(
            (start / audio.rate, end / audio.rate, kind) for start, end, _, kind in result.changes
        )
        with new_file(task.outputs["changes"]) as file:
            file.write(format_labels(spans).encode())
    return {
        "output": str(task.output),
        "clipped_samples": result.clipped,
        "clip_levels": list(zip(*result.levels, strict=True)),
        "changes": changes,
    }


def _form_with_room(
    task: Task, form: AudioForm, result: "Restoration", gain: float, may_rename: bool
) -> AudioForm:
    """The input's form, or one in float if the rebuilt peaks would clip again."""
    from sparsekit.io.libsndfile import can_hold
    from sparsekit.io.writer import output_subtype

    suffix = task.format or (suffix_of(task.output) if suffix_of(task.output) in CONTAINERS else "wav")
    subtype = output_subtype(form.subtype, suffix, task.subtype)
    ceiling = 1 - 2.0 ** (1 - INTEGER_BITS.get(subtype, 32))
    excess = max(result.highest / ceiling, -result.lowest) * 10 ** (gain / 20)
    if excess <= 1 or subtype in ("FLOAT", "DOUBLE"):
        return form
    decibels = math.ceil(200 * math.log10(excess)) / 10
    problem = f"the rebuilt peaks reach {decibels:g} dB over full scale"
    wide = "FLOAT" if form.dtype == "float32" else "DOUBLE"
    # Whoever reads headerless samples could not tell that their format had changed.
    holds = CONTAINERS[suffix] != "RAW" and can_hold(CONTAINERS[suffix], wide)
    if task.subtype or not (holds or may_rename):
        raise SparsekitError(
            f"{problem}, which {task.subtype or suffix} cannot hold: "
            f"write float WAV, or give --gain {gain - decibels:g}"
        )
    if not holds:
        task.outputs["output"] = task.output.with_suffix(".wav")
    task.warn(f"{problem}, so {task.output} is written as float")
    return replace(form, subtype=wide)


def _show(record: Record) -> None:
    spans = list(
        dict.fromkeys((change["start"], change["end"], change["kind"]) for change in record["changes"])
    )
    counts = Counter({"clipped sample": record["clipped_samples"]}) + Counter(kind for _, _, kind in spans)
    mended = ", ".join(f"{count:,} {kind}{'s' * (count != 1)}" for kind, count in counts.items())
    say(f"{record['input']}: {f'rebuilt {mended}' if mended else 'found nothing to rebuild'}")
    for start, end, kind in spans[:_CHANGES_SHOWN]:
        say(f"  {kind} at {start:.4f} s, {1000 * (end - start):.1f} ms")
    if len(spans) > _CHANGES_SHOWN:
        say(f"  and {len(spans) - _CHANGES_SHOWN:,} more: --changes or --json lists them all")
