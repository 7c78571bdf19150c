"""sparsekit separate"""

from functools import partial
from typing import TYPE_CHECKING

import click

from sparsekit.cli.batch import Batch
from sparsekit.cli.dictionary_options import dictionaries_option
from sparsekit.cli.messages import say
from sparsekit.cli.options import FOLDER, batch_command, side_output
from sparsekit.cli.task import Record, Task
from sparsekit.errors import SparsekitError

if TYPE_CHECKING:
    from sparsekit.tasks.separate import Separator

EXAMPLES = """
sparsekit separate song.wav -o parts                            # tonal, transient and residual
sparsekit separate duet.wav -d anna.npz -d ben.npz -o parts     # parts/duet/anna.wav and ben.wav
sparsekit separate street.wav -d anna.npz -o parts              # anna and residual
sparsekit separate stereo.wav --sources 3 --plot parts.png -o parts
"""


@batch_command(examples=EXAMPLES, writes=FOLDER)
@dictionaries_option("A source's dictionary, from learn-dict. Give one for each, or one alone to extract it.")
@click.option(
    "--sources", type=int, metavar="N", help="Find this many sources, 2 to 8, with no dictionaries."
)
@click.option(
    "--method",
    type=click.Choice(["panned", "room"]),
    help="With --sources: how the channels were mixed.  [default: the one that fits]",
)
@side_output("--plot", kind="png", help="Also draw the spectrograms of the mixture and its parts.")
def separate(batch: Batch, dictionaries: tuple[str, ...], sources: int | None, method: str | None) -> None:
    """Split recordings into parts that add up to them.

    The parts of NAME.wav are DIR/NAME/PART.wav. With neither -d nor --sources, they are what is held (tonal),
    what strikes (transient) and the little that is left (residual).
    """
    from sparsekit.api.separation import named_spectra
    from sparsekit.tasks.separate import Separator

    spectra = named_spectra(dictionaries)
    try:
        separator = Separator(spectra, sources, method)
    except SparsekitError as error:
        raise click.UsageError(str(error)) from None
    if batch.several and not batch.dry_run:
        separator.prepare()
    batch.run(partial(_separate, separator), _show)


def _separate(separator: "Separator", task: Task) -> Record:
    audio = task.open_audio(once=not separator.sources)
    names, blocks, figures = separator.split(audio, task.threads, task.warn)
    if plotting := task.outputs.get("plot"):
        from sparsekit.io.places import new_file
        from sparsekit.plots.figures import save_figure
        from sparsekit.plots.parts import PartsPlot

        plot = PartsPlot(task.relative.name, names, audio.rate)
        blocks = plot.watch(blocks)
    task.write_parts(names, (block.swapaxes(0, 1) for block in blocks), audio.form)
    if plotting:
        with new_file(plotting) as file:
            save_figure(plot.figure(), file, plotting)
    return {"parts": names, **figures}


def _show(record: Record) -> None:
    say(f"{record['input']}: {', '.join(record['parts'])} in {record['output']} ({record['method']})")
    for name, direction in zip(record["parts"], record.get("directions", ()), strict=False):
        gains, delays = (
            " ".join(f"{value:5.2f}" for value in direction[key]) for key in ("gains", "delays_ms")
        )
        say(f"  {name}: gains {gains}, delays {delays} ms")
