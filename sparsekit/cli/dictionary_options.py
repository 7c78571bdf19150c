"""Options of the commands that read or learn dictionaries."""

import click

from sparsekit.cli.options import Decorator
from sparsekit.limits import HIGHEST_RATE

atoms_in_option = click.option(
    "--atoms-in",
    type=click.Choice(["rows", "columns"]),
    help="Where a foreign matrix has its atoms.  [default: the side with unit norm]",
)
rate_option = click.option(
    "--rate",
    type=click.IntRange(1, HIGHEST_RATE),
    metavar="HZ",
    help="Sample rate.  [default: most of the audio's]",
)
seed_option = click.option(
    "--seed", type=click.IntRange(0), default=0, metavar="N", help="Seed of the random choices."
)


def dictionaries_option(help: str) -> Decorator:
    return click.option("-d", "--dictionary", "dictionaries", multiple=True, metavar="DICT", help=help)
