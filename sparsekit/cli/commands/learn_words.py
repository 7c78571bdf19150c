"""`sparsekit learn-words`."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import click

from sparsekit.cli.batch.runner import Gathering
from sparsekit.cli.checkpoints import fitted, require_file
from sparsekit.cli.dictionary_options import seed_option
from sparsekit.cli.messages import say
from sparsekit.cli.options import Number, as_usage_error, batch_command
from sparsekit.errors import SparsekitError
from sparsekit.io.foreign.transcripts import read_lexicon, read_transcript, transcript_beside

EXAMPLES = """
sparsekit learn-words commands/ -o commands.npz    # go.wav with go.txt beside it, and so on
sparsekit learn-words calls/ --lexicon cmudict.txt --noise street/ -o names.npz
sparsekit learn-words songs/ --rate 32000 --prune 0.9 -o finch.npz
"""


@batch_command(writes="npz", gathers=True, examples=EXAMPLES)
@click.option(
    "--lexicon",
    type=click.Path(exists=True, dir_okay=False),
    metavar="FILE",
    help="Pronunciations, in CMUdict's form.  [default: words are spelled]",
)
@click.option(
    "--noise",
    type=click.Path(exists=True),
    multiple=True,
    metavar="AUDIO",
    help="Noise to expect, besides the kinds that are made up. Repeatable.",
)
@click.option(
    "--steps",
    type=click.IntRange(1, 10**7),
    metavar="N",
    help="Steps of fitting.  [default: by the audio's length]",
)
@click.option(
    "--prune",
    type=Number(0, 0.99),
    default=0,
    metavar="SHARE",
    help="Drop this share of the weights, and refit.",
)
@click.option(
    "--rate",
    type=int,
    default=16000,
    show_default=True,
    metavar="HZ",
    help="The model hears up to half of this.",
)
@seed_option
def learn_words(batch: Gathering, lexicon: str | None, noise: tuple[str, ...], **options: Any) -> None:
    """Learn to recognise the words of your own recordings.

    NAME.txt beside each recording is its transcript, with no timings. Fitting needs torch, and takes about a
    quarter of the audio's length on one core. The same command goes on after an interruption.
    """
    from sparsekit.io.stored.recognisers import save_recogniser
    from sparsekit.tasks.recognise.learning import Lesson, Settings, Transcribed
    from sparsekit.tasks.recognise.vocabulary import listed

    require_file(batch)
    with as_usage_error():
        settings = Settings(**options)
    paths = [transcript_beside(source.path) for source in batch.recordings]
    if missing := [str(path) for path in paths if not path.is_file()]:
        raise SparsekitError(
            f"there is no transcript {listed(missing)}: write it, or leave its recording out"
        )
    given = [
        Transcribed(str(source.path), source, read_transcript(path))
        for source, path in zip(batch.recordings, paths, strict=True)
    ]
    others = replace(batch, inputs=noise, files_from=None)
    # Planning its outputs refuses one that would replace a file of noise.
    noises = others.recordings if noise and others.outputs else []
    try:
        lesson = Lesson(given, read_lexicon(Path(lexicon)) if lexicon else None, noises, settings)
    finally:
        # Part of a recording no longer fits its transcript.
        for source in (*batch.recordings, *noises):
            if source.failure:
                raise SparsekitError(f"{source.path}: {source.failure['error']}")
    with fitted(
        batch, partial(lesson.run, batch.threads), lesson.steps, lesson.fingerprint, lesson.design
    ) as latest:
        save_recogniser(lesson.recogniser(latest.model), batch.target())
    count = len(lesson.vocabulary.words)
    if not (batch.quiet or batch.json):
        say(f"{batch.output}: {count} words, from {lesson.seconds / 60:.1f} minutes in {latest.step} steps")
    batch.report({"vocabulary": count, "seconds": lesson.seconds, "steps": latest.step, "loss": latest.loss})
