"""`sparsekit classify`."""

from functools import partial
from typing import TYPE_CHECKING

import click

from sparsekit.cli.batch.entry import Entry, Record
from sparsekit.cli.batch.runner import Batch
from sparsekit.cli.options import Number, as_usage_error, batch_command
from sparsekit.text import printable

if TYPE_CHECKING:
    from sparsekit.tasks.classify.judge import Judge

EXAMPLES = """
sparsekit classify bark.wav -m sounds.npz
sparsekit classify inbox/ -m sounds.npz --min-probability 0.8 --json
sparsekit classify night.flac -m sounds.npz --window 5
"""


@batch_command(examples=EXAMPLES)
@click.option("-m", "--model", required=True, metavar="FILE", help="A classifier from learn-classes.")
@click.option("--window", type=Number(0), metavar="SECONDS", help="Label each stretch of this length.")
@click.option(
    "--min-probability", type=Number(0, 1), default=0, metavar="P", help="Give no label that is less likely."
)
def classify(batch: Batch, model: str, window: float | None, min_probability: float) -> None:
    """Label recordings with a learned classifier.

    Prints a line for each input with its name, label and probability, separated by tabs. With --window there
    is a line for each window, with its start and end in seconds after the name. No label is shown as -.
    """
    from sparsekit.io.stored.classifiers import load_classifier
    from sparsekit.tasks.classify.judge import Judge

    classifier = load_classifier(model)
    with as_usage_error():
        judge = Judge(classifier, window, min_probability)
    batch.run(partial(_job, judge=judge), _show)


def _job(entry: Entry, judge: Judge) -> Record:
    verdict = judge.classify(entry.open_audio(once=True), entry.threads, entry.warn)
    record = {name: getattr(verdict, name) for name in ("label", "probability", "probabilities")}
    if verdict.windows:
        names = ("start", "end", "label", "probability")
        record["windows"] = [{name: getattr(window, name) for name in names} for window in verdict.windows]
    return record


def _show(record: Record) -> None:
    for line in record.get("windows", [record]):
        times = [f"{line[name]:.3f}" for name in ("start", "end") if name in line]
        fields = [record["input"], *times, line["label"] or "-", f"{line['probability']:.3f}"]
        click.echo("\t".join(map(printable, fields)))
