"""Options of the commands that read dictionaries."""

import click

atoms_in_option = click.option(
    "--atoms-in",
    type=click.Choice(["rows", "columns"]),
    help="Where a foreign matrix has its atoms.  [default: the side with unit norm]",
)
