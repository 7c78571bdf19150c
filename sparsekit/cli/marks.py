"""--labels, for the commands that learn from marked stretches of recordings."""

import math
from pathlib import Path

import click

from sparsekit.cli.batch.runner import Gathering
from sparsekit.cli.options import Decorator
from sparsekit.errors import SparsekitError
from sparsekit.io.foreign.labels import Label, labels_in, read_labels


def labels_option(use: str) -> Decorator:
    return click.option(
        "--labels",
        type=click.Path(exists=True, path_type=Path),
        metavar="FILE",
        help=f"{use} in this Audacity label file or Raven table, or folder of one NAME.txt per input.",
    )


def marked_stretches(batch: Gathering, labels: Path, text: str | None = None) -> list[list[Label]]:
    """For each recording, the regions that lie in it. With `text`, only those that have it."""
    found = []
    for source in batch.recordings:
        path = labels_in(labels, source.relative) if labels.is_dir() else labels
        marks = read_labels(path, source.relative.stem)
        # Only a table that names its recordings has nothing for one with no name.
        if len(batch.entries) > 1 and not labels.is_dir() and read_labels(path):
            raise click.UsageError(
                "one label file fits one recording: give a folder with a NAME.txt for each input"
            )
        marks = [mark for mark in marks if _matches(text, mark.text) and mark.end > mark.start]
        length = source.frames / source.rate if source.frames else math.inf
        if late := sum(mark.start >= length for mark in marks):
            source.entry.warn(f"{late} of the labels in {path} start after its end, at {length:.1f} s")
        found.append([mark for mark in marks if mark.start < length])
    if not any(found):
        which = "" if text is None else f" with the text {text!r}"
        raise SparsekitError(
            f"{labels}: no label{which} covers a stretch of the audio: mark regions, not points"
        )
    return found


def _matches(wanted: str | None, text: str) -> bool:
    return wanted is None or wanted.casefold() == text.casefold()
