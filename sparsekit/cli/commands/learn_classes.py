"""`sparsekit learn-classes`."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from sparsekit.cli.batch.entry import save_figure
from sparsekit.cli.batch.progress import progress_bar
from sparsekit.cli.batch.runner import Gathering, Source
from sparsekit.cli.dictionary_options import rate_option, seed_option
from sparsekit.cli.marks import labels_option, marked_stretches
from sparsekit.cli.messages import say
from sparsekit.cli.options import as_usage_error, batch_command, side_output
from sparsekit.errors import SparsekitError

if TYPE_CHECKING:
    from sparsekit.tasks.classify.learning import Labelled, Outcome

EXAMPLES = """
sparsekit learn-classes sounds/ -o sounds.npz    # sounds/dog/*.wav, sounds/rain/*.wav, ...
sparsekit learn-classes dog/ rain/ -o sounds.npz --plot confusion.png
sparsekit learn-classes dawn.wav --labels dawn.txt -o birds.npz
sparsekit learn-classes calls/ --unlabelled field/ --layers 2 -o calls.npz
sparsekit learn-classes words/ --method exemplar --noise-dictionary street.npz -o words.npz
"""


@batch_command(writes="npz", gathers=True, examples=EXAMPLES, metavar="DIR...")
@click.option(
    "--method",
    type=click.Choice(["net", "exemplar"]),
    default="net",
    show_default=True,
    help="net: a softmax on pooled sparse codes. exemplar: the class whose exemplars explain the sound best.",
)
@click.option(
    "--atoms",
    "n_atoms",
    type=click.IntRange(1),
    metavar="K",
    help="Atoms in the net's largest dictionary, or exemplars per class.  [default: 512, or 2000 in all]",
)
@click.option(
    "--solver", type=click.Choice(["omp", "lars"]), help="Net: how patches are coded.  [default: omp]"
)
@click.option("--sparsity", type=click.IntRange(1), metavar="S", help="Net: atoms per patch.  [default: 3]")
@click.option(
    "--layers", type=click.IntRange(1, 2), metavar="N", help="Net: 2 codes the codes again.  [default: 1]"
)
@click.option(
    "--fine-tune",
    type=click.IntRange(0),
    metavar="N",
    help="Net: the most rounds of tuning the atoms for the labels.  [default: 0]",
)
@click.option(
    "--unlabelled",
    type=click.Path(exists=True),
    multiple=True,
    metavar="DIR",
    help="Net: more audio to learn the dictionaries from. Repeatable.",
)
@click.option(
    "--noise-dictionary",
    "noise",
    metavar="DICT",
    help="Exemplar: a dictionary of the noise to expect, from learn-dict.",
)
@labels_option("Learn from the labelled stretches")
@rate_option
@seed_option
@side_output("--plot", kind="png", help="Draw the confusion matrix, as PNG, SVG or PDF.")
def learn_classes(
    batch: Gathering,
    method: str,
    unlabelled: tuple[str, ...],
    noise: str | None,
    labels: Path | None,
    rate: int | None,
    **options: Any,
) -> None:
    """Learn to label recordings, from a folder per label, or from the stretches that --labels marks.

    Give one folder that holds those folders, or name each. The accuracy is by five-fold cross-validation.
    """
    from sparsekit.io.stored.classifiers import save_classifier
    from sparsekit.io.stored.dictionaries import load_dictionary
    from sparsekit.tasks.classify import learning

    options["noise"] = load_dictionary(noise) if noise else None
    with as_usage_error():
        settings = learning.settings_for(method, bool(unlabelled), options)
    owners, labelled = zip(*_examples(batch, labels), strict=True) if batch.recordings else ((), ())
    others = replace(batch, inputs=unlabelled, files_from=None)
    # Planning its outputs refuses one that would replace an unlabelled file.
    extra = others.recordings if unlabelled and others.outputs else []
    with progress_bar("learn-classes", 1, batch.quiet) as bar:
        outcome = learning.learn_classes(
            labelled,
            settings,
            unlabelled=extra,
            rate=rate,
            report=bar.update,
            warn=lambda index, message: owners[index].entry.warn(message),
            threads=batch.threads,
        )
    for source in extra:
        if source.failure:
            raise SparsekitError(f"{source.path}: {source.failure['error']}")
    save_classifier(outcome.classifier, batch.target())
    if "plot" in batch.outputs:
        from sparsekit.plots.confusion import confusion_figure

        save_figure(confusion_figure(outcome.classifier), batch.target("plot"))
    _report(batch, outcome)


def _examples(batch: Gathering, labels: Path | None) -> Iterator[tuple[Source, Labelled]]:
    from sparsekit.models.shelf import Shelf
    from sparsekit.tasks.classify.learning import Labelled
    from sparsekit.tasks.classify.marked import marked_examples

    if not labels:
        for source in batch.recordings:
            yield source, Labelled(source, _label(batch, source), (source.frames or 0) / source.rate)
        return
    shelf: Shelf = Shelf()
    for source, marks in zip(batch.recordings, marked_stretches(batch, labels), strict=True):
        if bare := [mark for mark in marks if not mark.text]:
            raise SparsekitError(
                f"the label at {bare[0].start:.1f} s of {source.path} has no text: name its class"
            )
        for example in marked_examples(source, marks, shelf):
            yield source, example


def _label(batch: Gathering, source: Source) -> str:
    """The top folder within the one that was given, the folder itself among several, or a named file's."""
    path = source.path
    if batch.files_from or (len(source.relative.parts) == 1 and not batch.search.met_folder):
        return path.parent.resolve().name
    if len(source.relative.parts) < 2:
        raise SparsekitError(f"{path} has no label: move it into a folder that is named after one")
    return source.relative.parts[0]


def _report(batch: Gathering, outcome: Outcome) -> None:
    classifier, accuracy = outcome.classifier, outcome.classifier.accuracy
    validated, rounds = int(classifier.confusion.sum()), max(0, len(outcome.losses) - 1)
    if not (batch.quiet or batch.json):
        verdict = "too few examples to validate"
        if accuracy is not None:
            verdict = f"cross-validated accuracy {accuracy:.1%} on {validated} examples"
        tuning = f"; rounds of fine-tuning kept: {rounds}" if rounds else ""
        say(f"{batch.output}: {len(classifier.labels)} labels at {classifier.rate} Hz; {verdict}{tuning}")
    figures = {"method": classifier.method, "rate": classifier.rate, "labels": classifier.labels}
    batch.report(
        {**figures, "accuracy": accuracy, "validated": validated, "fine_tuning_losses": outcome.losses}
    )
