"""--max-attenuation, for the commands that remove noise."""

import click

from sparsekit.cli.options import Number
from sparsekit.tasks.denoise import DEFAULT_ATTENUATION

attenuation_option = click.option(
    "--max-attenuation",
    type=Number(0),
    default=DEFAULT_ATTENUATION,
    show_default=True,
    metavar="DB",
    help="The most that any noise is turned down. 0 leaves it.",
)
