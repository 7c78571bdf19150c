"""What the commands that take a dictionary for each source share."""

import click

from sparsekit.cli.batch import Batch
from sparsekit.cli.options import Decorator
from sparsekit.errors import SparsekitError


def dictionaries_option(help: str) -> Decorator:
    return click.option("-d", "--dictionary", "dictionaries", multiple=True, metavar="DICT", help=help)


def check_plot_name(batch: Batch) -> None:
    if "plot" in batch.destinations and batch.tasks:
        from sparsekit.plots.figures import figure_format

        try:
            figure_format(batch.tasks[0].outputs["plot"])
        except SparsekitError as error:
            raise click.UsageError(str(error)) from None
