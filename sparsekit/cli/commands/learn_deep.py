"""`learn-dict --method deep`: fit a model for `denoise --model FILE`."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from sparsekit.cli.batch.progress import progress_bar
from sparsekit.cli.batch.runner import Gathering
from sparsekit.cli.messages import say
from sparsekit.errors import SparsekitError
from sparsekit.io.outputs import Output
from sparsekit.io.places import is_stream

_CHECKPOINT_STEPS = 50


def deep_options(command: Callable[..., Any]) -> Any:
    audio: dict[str, Any] = {"type": click.Path(), "multiple": True, "metavar": "AUDIO"}
    for option in (
        click.option(
            "--steps",
            type=click.IntRange(1, 10**7),
            help="Deep: steps of fitting.  [default: 2000]",
        ),
        click.option(
            "--rooms", **audio, help="Deep: impulse responses, for --dereverb to learn. Repeatable."
        ),
        click.option(
            "--keep", **audio, help="Deep: other sound that must survive, such as music. Repeatable."
        ),
        click.option("--noise", **audio, help="Deep: a file or folder of the noise to remove. Repeatable."),
    ):
        command = option(command)
    return command


def learn_deep(
    batch: Gathering,
    *,
    noise: Sequence[str],
    keep: Sequence[str],
    rooms: Sequence[str],
    steps: int | None,
    rate: int | None,
    seed: int,
    init: str | None,
) -> None:
    if not noise:
        raise click.UsageError("--method deep needs examples of what to remove: give --noise AUDIO")
    if is_stream(batch.output):
        raise click.UsageError("--method deep keeps a checkpoint beside its output: give -o a file")

    from sparsekit.deep.fitting.corpus import gather
    from sparsekit.deep.fitting.fit import USUAL_STEPS, Fit
    from sparsekit.io.stored import deep_coders

    fit = Fit(steps or USUAL_STEPS, rate, seed, deep_coders.load_deep_coder(init) if init else None)
    others = [
        replace(batch, inputs=names, files_from=None) if names else None for names in (noise, keep, rooms)
    ]
    # Planning each part's outputs refuses one that would replace a file of that part.
    corpus = gather([part.recordings if part and part.outputs else None for part in (batch, *others)], seed)
    for part in filter(None, others):
        failures = [f"{one.path}: {one.failure['error']}" for one in part.recordings if one.failure]
        if failures or len(part.recordings) < len(part.entries):
            raise SparsekitError(
                failures[0] if failures else "nothing was fitted: mend or leave out that file"
            )

    path, fingerprint = Path(f"{batch.output}.checkpoint"), fit.fingerprint(corpus)
    resumed = deep_coders.load_checkpoint(path, fingerprint) if path.exists() else None
    if resumed and not batch.quiet:
        say(f"going on from step {resumed.step} in {path}")
    is_ours = bool(resumed)
    with progress_bar("fitting", fit.steps, batch.quiet) as bar:
        for latest in fit.run(corpus, batch.threads, resumed):
            bar.update(latest.step, f"loss {latest.loss:.4f}")
            if latest.step and latest.step % _CHECKPOINT_STEPS == 0:
                deep_coders.save_checkpoint(
                    latest, fingerprint, Output(path, "replace" if is_ours else "refuse")
                )
                is_ours = True
    deep_coders.save_deep_coder(latest.model, batch.target())
    if is_ours:
        path.unlink(missing_ok=True)
    batch.report({"method": "deep", "rate": fit.model_rate, "steps": latest.step, "loss": latest.loss})
