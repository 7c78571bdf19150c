"""--max-attenuation, for the commands that remove noise."""

import click

from sparsekit.cli.options import Number
from sparsekit.tasks.denoise import DEFAULT_ATTENUATION, default_attenuation


def _default() -> float:
    return default_attenuation(click.get_current_context().params.get("model", "auto"))


attenuation_option = click.option(
    "--max-attenuation",
    type=Number(0),
    default=_default,
    metavar="DB",
    help=f"The most that any noise is turned down. 0 leaves it.  [default: {DEFAULT_ATTENUATION:g}]",
)
