"""`learn-dict --method deep`: fit a model for `denoise --model FILE`."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import click

from sparsekit.cli.batch.runner import Gathering
from sparsekit.cli.checkpoints import fitted, require_file
from sparsekit.errors import SparsekitError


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
    require_file(batch)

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

    run = partial(fit.run, corpus, batch.threads)
    with fitted(batch, run, fit.steps, fit.fingerprint(corpus), fit.design) as latest:
        deep_coders.save_deep_coder(latest.model, batch.target())
    batch.report({"method": "deep", "rate": fit.model_rate, "steps": latest.step, "loss": latest.loss})
