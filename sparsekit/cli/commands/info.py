"""`sparsekit info`."""

from functools import partial
from typing import TYPE_CHECKING, Any

import click

from sparsekit.cli.batch.entry import Entry, Record, save_figure
from sparsekit.cli.batch.runner import Batch
from sparsekit.cli.dictionary_options import atoms_in_option
from sparsekit.cli.options import AUDIO_SUFFIXES, batch_command, side_output
from sparsekit.errors import SparsekitError
from sparsekit.io.places import STANDARD_STREAM
from sparsekit.text import printable

if TYPE_CHECKING:
    from matplotlib.figure import Figure

EXAMPLES = """
sparsekit info take.wav voice.npz
sparsekit info song.npz --plot atoms.png
sparsekit info gabor:256x1024 speech --plot plots/    # a built-in dictionary, and the speech model
sparsekit info recordings/ --json
"""
_UNITS = {"_dbfs": "dBFS", "_ms": "ms", "_hz": "Hz", "_kbps": "kbit/s", "_lufs": "LUFS"}


@batch_command(examples=EXAMPLES, reads={*AUDIO_SUFFIXES, "npz"}, metavar="FILE...")
@side_output("--plot", kind="png", help="Draw the spectrogram or the atoms, as PNG, SVG or PDF.")
@atoms_in_option
def info(batch: Batch, atoms_in: str | None) -> None:
    """Say what a recording, dictionary, code or model holds.

    For a recording that includes its loudness, noise floor, bandwidth, clipping, hum, clicks and speech.
    """
    if "plot" in batch.destinations and batch.destinations["plot"].path == STANDARD_STREAM:
        raise click.UsageError("the report needs standard output: name a file for --plot")
    batch.run(partial(_describe, atoms_in), _show)


def _describe(atoms_in: str | None, entry: Entry) -> Record:
    from sparsekit.io.contents import AudioFile, read_contents

    with read_contents(entry.input, entry.raw, entry.track, atoms_in, entry.warn) as (facts, item):
        if isinstance(item, AudioFile):
            from sparsekit.io.stored.deep_coders import load_deep_coder
            from sparsekit.tasks.clean.survey import Survey

            facts |= Survey(item).figures(load_deep_coder("speech"), entry.threads)
        if "plot" in entry.outputs:
            save_figure(_draw(item, entry.relative.name), entry.target("plot"))
    return facts


def _draw(item: object, name: str) -> Figure:
    from sparsekit.io.contents import AudioFile, Code, Dictionary, Model
    from sparsekit.plots import atoms, figures

    match item:
        case AudioFile():
            figure = figures.new_figure()
            figures.spectrogram_of(item.blocks(), item.rate).draw(figure.subplots(), name)
            return figure
        case Code():
            return atoms.code_figure(item, name)
        case Dictionary():
            return atoms.dictionary_figure(item, name)
        case Model():
            return atoms.model_figure(*item, name)
    raise SparsekitError("it holds no atoms or audio to draw: leave out --plot")


def _show(record: Record) -> None:
    click.echo(printable(f"{record['input']}: {record['kind']}"))
    for name, value in record.items():
        if name not in ("input", "status", "warnings", "kind", "plot") and (text := _text(value)):
            for ending, unit in _UNITS.items():
                name = name.replace(ending, f" ({unit})")
            label = "rate (Hz)" if name == "rate" else name.replace("_", " ")
            click.echo(printable(f"  {label:<26}{text}"))


def _text(value: Any) -> str:
    if isinstance(value, dict):
        return "; ".join(f"{name}: {_text(item)}" for name, item in value.items())
    if isinstance(value, list):
        return ", ".join(map(_text, value))
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, float):
        return f"{value:.3f}".rstrip("0").rstrip(".")
    return "" if value is None else str(value)
