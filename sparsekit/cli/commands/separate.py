"""`sparsekit separate`."""

from functools import partial
from typing import TYPE_CHECKING

import click

from sparsekit.cli.batch.entry import Entry, Record, save_figure
from sparsekit.cli.batch.runner import Batch
from sparsekit.cli.dictionary_options import dictionaries_option
from sparsekit.cli.messages import say
from sparsekit.cli.options import FOLDER, as_usage_error, batch_command, side_output

if TYPE_CHECKING:
    from sparsekit.tasks.separate.separator import Separator

EXAMPLES = """
sparsekit separate song.wav -o parts                            # tonal, transient and residual
sparsekit separate show.wav --model speech -o parts             # speech, music and noise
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
@click.option(
    "--model", metavar="speech|FILE", help="Split into speech, music and noise, by the denoiser's model."
)
@side_output("--plot", kind="png", help="Also draw the spectrograms of the mixture and its parts.")
def separate(
    batch: Batch, dictionaries: tuple[str, ...], sources: int | None, method: str | None, model: str | None
) -> None:
    """Split recordings into parts that add up to them.

    The parts of NAME.wav are DIR/NAME/PART.wav. With no -d, --sources or --model, they are what is held
    (tonal), what strikes (transient) and the little that is left (residual).
    """
    from sparsekit.io.stored.deep_coders import load_deep_coder
    from sparsekit.io.stored.dictionaries import named_spectra
    from sparsekit.tasks.separate.separator import Separator

    spectra, deep_coder = named_spectra(dictionaries), load_deep_coder(model) if model else None
    judge = load_deep_coder("speech") if len(spectra) == 1 else None
    with as_usage_error():
        separator = Separator(spectra, sources, method, deep_coder, judge)
    if batch.several and not batch.dry_run:
        separator.prepare()
    batch.run(partial(_separate, separator), _show)


def _separate(separator: Separator, entry: Entry) -> Record:
    audio = entry.open_audio(once=not separator.sources)
    names, blocks, figures = separator.split(audio, entry.threads, entry.warn)
    blocks = (block.swapaxes(0, 1) for block in blocks)
    plot = None
    if "plot" in entry.outputs:
        from sparsekit.plots.parts import PartsPlot

        plot = PartsPlot(entry.relative.name, names, audio.rate)
    entry.write_parts(names, plot.watch(blocks) if plot else blocks, audio.form)
    if plot:
        save_figure(plot.figure(), entry.target("plot"))
    return {"parts": names, **figures}


def _show(record: Record) -> None:
    say(f"{record['input']}: {', '.join(record['parts'])} in {record['output']} ({record['method']})")
    for name, direction in zip(record["parts"], record.get("directions", ()), strict=False):
        gains, delays = (
            " ".join(f"{value:5.2f}" for value in direction[key]) for key in ("gains", "delays_ms")
        )
        say(f"  {name}: gains {gains}, delays {delays} ms")
