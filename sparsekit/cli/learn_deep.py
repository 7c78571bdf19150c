"""`learn-dict --method deep`: fit a model for `denoise --model FILE`."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import click

from sparsekit.cli.batch import Gathering
from sparsekit.cli.messages import say
from sparsekit.cli.progress import progress_bar
from sparsekit.errors import SparsekitError
from sparsekit.io.places import is_stream

DEFAULT_STEPS = 2000
DEFAULT_RATE = 16_000
_CHECKPOINT_STEPS = 50


def deep_options(command: Callable[..., Any]) -> Any:
    audio: dict[str, Any] = {"type": click.Path(), "multiple": True, "metavar": "AUDIO"}
    for option in (
        click.option(
            "--steps",
            type=click.IntRange(1, 10**7),
            help=f"Deep: steps of fitting.  [default: {DEFAULT_STEPS}]",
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
    steps: int | None,
    rate: int | None,
    seed: int,
    init: str | None,
) -> None:
    if not noise:
        raise click.UsageError("--method deep needs examples of what to remove: give --noise AUDIO")
    if is_stream(batch.output):
        raise click.UsageError("--method deep keeps a checkpoint beside its output: give -o a file")
    if not find_spec("torch"):
        raise SparsekitError("--method deep needs torch: install sparsekit with its `train` extra")

    from sparsekit.io import deep_coders
    from sparsekit.learn import deep
    from sparsekit.models.deep_coder import DeepCoder

    first = deep_coders.load_deep_coder(init) if init else None
    steps, rate = steps or DEFAULT_STEPS, rate or (first.rate if first else DEFAULT_RATE)
    others = [replace(batch, inputs=names, files_from=None) for names in (noise, keep) if names]
    # Planning each part's outputs refuses one that would replace a file of that part.
    corpus = deep.gather([part.recordings for part in (batch, *others) if part.outputs], rate, seed)
    for part in others:
        failures = [f"{one.path}: {one.failure['error']}" for one in part.recordings if one.failure]
        if failures or len(part.recordings) < len(part.tasks):
            raise SparsekitError(
                failures[0] if failures else "nothing was fitted: mend or leave out that file"
            )

    checkpoint = Path(f"{batch.output}.checkpoint")
    fingerprint = f"{rate} {seed} {corpus.digest()}"
    if checkpoint.exists():
        fitting = deep_coders.load_checkpoint(checkpoint, fingerprint)
        if not batch.quiet:
            say(f"going on from step {fitting.step} in {checkpoint}")
    else:
        fitting = deep.start(seed, first)
    with progress_bar("fitting", steps, batch.quiet) as bar:
        for fitting in deep.fit(corpus, rate, fitting, steps=steps, seed=seed, threads=batch.threads):  # noqa: B020
            bar.update(fitting.step, f"loss {fitting.loss:.4f}")
            if fitting.step % _CHECKPOINT_STEPS == 0:
                deep_coders.save_checkpoint(fitting, fingerprint, checkpoint)
    deep_coders.save_deep_coder(DeepCoder(fitting.weights, rate), batch.output)
    checkpoint.unlink(missing_ok=True)
    batch.report({"method": "deep", "rate": rate, "steps": fitting.step, "loss": fitting.loss})
