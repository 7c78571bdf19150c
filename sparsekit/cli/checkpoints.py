"""Run a long fit with progress, and with a checkpoint beside its output from which it can go on."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import click

from sparsekit.cli.batch.progress import progress_bar
from sparsekit.cli.batch.runner import Gathering
from sparsekit.cli.messages import say
from sparsekit.io.outputs import Output
from sparsekit.io.places import is_stream

if TYPE_CHECKING:
    from sparsekit.models.deep_coder import Checkpoint, Design

_CHECKPOINT_STEPS = 50


def require_file(batch: Gathering) -> None:
    if is_stream(batch.output):
        raise click.UsageError("a fit keeps a checkpoint beside its output: give -o a file")


@contextmanager
def fitted(
    batch: Gathering,
    run: Callable[[Checkpoint | None], Iterator[Checkpoint]],
    steps: int,
    fingerprint: str,
    design: Design,
) -> Iterator[Checkpoint]:
    """Gives the end of the fit. The checkpoint is removed once the caller has saved that."""
    from sparsekit.io.stored.deep_coders import load_checkpoint, save_checkpoint

    path = Path(f"{batch.output}.checkpoint")
    resumed = load_checkpoint(path, fingerprint, design) if path.exists() else None
    if resumed and not batch.quiet:
        say(f"going on from step {resumed.step} in {path}")
    is_ours = bool(resumed)
    with progress_bar("fitting", steps, batch.quiet) as bar:
        for latest in run(resumed):
            bar.update(latest.step, f"loss {latest.loss:.4f}")
            if latest.step and latest.step % _CHECKPOINT_STEPS == 0:
                save_checkpoint(latest, fingerprint, Output(path, "replace" if is_ours else "refuse"))
                is_ours = True
    yield latest
    if is_ours:
        path.unlink(missing_ok=True)
