"""`sparsekit learn-dict`."""

import math
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from sparsekit.cli.batch.progress import Bar, progress_bar
from sparsekit.cli.batch.runner import Gathering, Source
from sparsekit.cli.commands.learn_deep import deep_options, learn_deep
from sparsekit.cli.dictionary_options import rate_option, seed_option
from sparsekit.cli.marks import labels_option, marked_stretches
from sparsekit.cli.messages import say
from sparsekit.cli.options import Number, as_usage_error, batch_command
from sparsekit.learn.table import LEARNERS, MOST_ATOMS, MOST_FRAME

if TYPE_CHECKING:
    from sparsekit.learn.dictionary import Progress
    from sparsekit.transforms.excerpts import Spans

EXAMPLES = """
sparsekit learn-dict recordings/ -o voice.npz
sparsekit learn-dict piano.flac -o piano.npz --frame 1024 --atoms 2048 --sparsity 24
sparsekit learn-dict more/ --init voice.npz -o voice2.npz
sparsekit learn-dict dawn.wav --labels dawn.txt --label robin -o robin.npz
sparsekit learn-dict recordings/ --method shift-invariant -o shapes.npz
sparsekit learn-dict drums/ --method nmf --atoms 40 -o drums.npz
sparsekit learn-dict calls/ --method deep --noise wind/ -o model.npz
"""
_DEEP, _SHARED = ("noise", "keep", "rooms", "steps"), ("rate", "seed", "init")
_METHOD_HELP = "; ".join(f"{name}: {learner.summary}" for name, learner in LEARNERS.items())


@batch_command(writes="npz", gathers=True, examples=EXAMPLES)
@click.option(
    "--method",
    type=click.Choice(list(LEARNERS)),
    default="ksvd",
    show_default=True,
    metavar="NAME",
    help=f"{_METHOD_HELP}.",
)
@click.option(
    "--atoms",
    "n_atoms",
    type=click.IntRange(1, MOST_ATOMS),
    metavar="K",
    help="How many atoms to learn.  [default: 1024 for frames at 16 kHz and over; 96 shift-invariant]",
)
@click.option(
    "--frame",
    type=click.IntRange(2, MOST_FRAME),
    metavar="N",
    help="Samples in a waveform atom.  [default: about 16 ms, up to 512; twice that if shift-invariant]",
)
@click.option(
    "--sparsity",
    type=click.IntRange(1),
    metavar="S",
    help="Waveform atoms in each frame's code while learning.  [default: frame / 16, up to 32]",
)
@click.option(
    "--iterations",
    type=click.IntRange(0),
    metavar="N",
    help="Rounds of learning waveform atoms.  [default: a few seconds' worth]",
)
@click.option(
    "--max-coherence",
    type=Number(0, 1, min_open=True),
    metavar="MU",
    help="Hold the waveform atoms' mutual coherence at or under this.",
)
@rate_option
@click.option("--init", metavar="DICT", help="Go on from this dictionary: a file or a built-in name.")
@labels_option("Learn only from the stretches")
@click.option("--label", metavar="TEXT", help="Of those stretches, use only the ones with this text.")
@seed_option
@deep_options
def learn_dict(batch: Gathering, method: str, **options: Any) -> None:
    """Learn a dictionary from recordings.

    The file holds waveform atoms, for encode and coherence, and spectra, for separate, denoise and detect.
    --method chooses how one of the two kinds is learned. Any amount of audio at any rates will do: about
    three minutes are sampled from it. Ctrl-C stops early, and keeps the best dictionary so far.

    --method deep differs: it fits at 48000 Hz, or at the rate of the model that --init names, on up to about
    three hours of audio, and resumes from a checkpoint.
    """
    is_deep = LEARNERS[method].learns == "deep coder"
    taken = [*_SHARED, *_DEEP] if is_deep else [name for name in options if name not in _DEEP]
    for option in click.get_current_context().command.params:
        if option.name not in taken and options.get(str(option.name)) not in (None, ()):
            raise click.UsageError(f"--method {method} takes no {option.opts[0]}")
    chosen = {name: options[name] for name in taken}
    if is_deep:
        learn_deep(batch, **chosen)
    else:
        _learn(batch, method=method, **chosen)


def _learn(
    batch: Gathering, init: str | None, labels: Path | None, label: str | None, **options: Any
) -> None:
    from sparsekit.io.stored.dictionaries import load_dictionary, save_dictionary
    from sparsekit.learn.dictionary import Settings, learn_dictionary

    start = load_dictionary(init) if init else None
    with as_usage_error():
        settings = Settings(init=start, **options)
    spans = _spans(batch, labels, label)
    latest: Progress | None = None
    try:
        with progress_bar("learn-dict", len(spans), batch.quiet) as bar:

            def keep(progress: Progress) -> None:
                nonlocal latest
                latest = progress
                bar.update(len(latest.errors), f"learning, SNR {_snr(latest):.2f} dB", latest.iterations + 1)

            result = learn_dictionary(_reading(batch, spans, bar), settings, keep, batch.threads)
    except KeyboardInterrupt:
        if latest:
            save_dictionary(latest.dictionary, batch.target())
            say(f"stopped: {batch.output} has the best dictionary so far, and --init goes on from it")
        raise
    save_dictionary(result.dictionary, batch.target())
    _report(batch, result)


def _spans(batch: Gathering, labels: Path | None, text: str | None) -> list[Spans | None]:
    if not labels:
        if text is not None:
            raise click.UsageError("--label picks among the stretches of --labels: give that too")
        return [None] * len(batch.recordings)
    return [[mark[:2] for mark in marks] for marks in marked_stretches(batch, labels, text)]


def _reading(batch: Gathering, spans: list[Spans | None], bar: Bar) -> Iterator[tuple[Source, Spans | None]]:
    for done, source in enumerate(batch.recordings):
        bar.update(done, f"reading {source.relative}")
        yield source, spans[done]
    if all(source.failure for source in batch.recordings):
        batch.report({})
        raise click.exceptions.Exit(1)
    bar.update(0, "learning")


def _snr(progress: Progress) -> float:
    return -10 * math.log10(progress.error) if progress.error else math.inf


def _report(batch: Gathering, result: Progress) -> None:
    dictionary = result.dictionary
    count, size = dictionary.require_atoms().shape
    spectra = len(dictionary.spectra.atoms) if dictionary.spectra else 0
    if not (batch.quiet or batch.json):
        say(
            f"{batch.output}: {count} atoms of {size} samples and {spectra} spectra at {dictionary.rate} Hz, "
            f"from {result.seconds_used:.1f} s of {result.seconds_heard:.1f} s; "
            f"SNR {_snr(result):.1f} dB at sparsity {result.sparsity}"
        )
    batch.report(
        {
            "method": dictionary.method,
            "rate": dictionary.rate,
            "atoms": count,
            "frame": size,
            "spectra": spectra,
            "sparsity": result.sparsity,
            "seconds_used": result.seconds_used,
            "snr_db": _snr(result),
            "errors": result.errors,
        }
    )
