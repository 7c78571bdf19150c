"""Options of the commands that read dictionaries."""

import click

from sparsekit.cli.options import Decorator

atoms_in_option = click.option(
    "--atoms-in",
    type=click.Choice(["rows", "columns"]),
    help="Where a foreign matrix has its atoms.  [default: the side with unit norm]",
)


def dictionaries_option(help: str) -> Decorator:
    return click.option("-d", "--dictionary", "dictionaries", multiple=True, metavar="DICT", help=help)
