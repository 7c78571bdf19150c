"""`sparsekit decode`."""

from functools import partial
from typing import TYPE_CHECKING, Any

import click

from sparsekit.cli.batch.entry import Entry, Record
from sparsekit.cli.batch.runner import Batch
from sparsekit.cli.options import AUDIO, batch_command
from sparsekit.cli.ranges import Range

if TYPE_CHECKING:
    from sparsekit.tasks.codec.selection import Selection

EXAMPLES = """
sparsekit decode song.npz -o song.wav
sparsekit decode song.npz --size :20 -o attacks.wav
sparsekit decode song.npz --strongest 500 -o sketch.wav
sparsekit decode song.npz --time 3:4.5 --frequency 900:1100 --invert -o no-whistle.wav
"""


@batch_command(examples=EXAMPLES, reads={"npz"}, writes=AUDIO, metavar="CODE...")
@click.option(
    "--time", type=Range(), metavar="START:END", help="Keep atoms centred in this range of seconds."
)
@click.option("--frequency", type=Range(), metavar="LOW:HIGH", help="Keep atoms in this range of Hz.")
@click.option(
    "--size", type=Range(), metavar="SHORT:LONG", help="Keep atoms that last this many milliseconds."
)
@click.option("--strongest", type=click.IntRange(1), metavar="N", help="Of those, keep the N strongest.")
@click.option("--invert", is_flag=True, help="Drop the atoms chosen above, and keep the others.")
def decode(batch: Batch, **choices: Any) -> None:
    """Turn a code from `encode` back into audio, from all its atoms or only some.

    Either side of a range may be left out.
    """
    from sparsekit.tasks.codec.selection import Selection

    selection = Selection(**choices)
    if selection == Selection(invert=True):
        raise click.UsageError("--invert needs --time, --frequency, --size or --strongest")
    batch.run(partial(_decode, selection))


def _decode(selection: Selection, entry: Entry) -> Record:
    from sparsekit.io.stored.codes import load_code
    from sparsekit.tasks.codec import decode as decoding
    from sparsekit.tasks.codec.selection import select

    whole, form = load_code(entry.input)
    code = select(whole, selection, entry.warn)
    with entry.audio_writer(form) as write:
        for index, block in enumerate(decoding.decode(code, entry.threads), 1):
            write(block)
            entry.advance(index / len(code.pieces))
    return {"coefficients": code.count, "seconds": code.length / code.rate}
