"""Progress bars, which appear only on a terminal."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from sparsekit.text import printable


class Bar:
    """Does nothing unless it is given a rich `Progress` with one task."""

    def __init__(self, progress: Any = None) -> None:
        self._progress = progress

    def update(self, completed: float, note: str = "", total: float | None = None) -> None:
        if self._progress:
            (task,) = self._progress.tasks
            if completed < task.completed:  # a second pass, whose speed the first says nothing about
                self._progress.reset(task.id)
            self._progress.update(task.id, completed=completed, total=total, note=printable(note))

    @contextmanager
    def lifted(self) -> Iterator[None]:
        """Take the bar away while results are printed, or while the process forks."""
        if self._progress:
            self._progress.stop()
        yield
        if self._progress:
            self._progress.start()


@contextmanager
def progress_bar(description: str, total: float | None, quiet: bool = False) -> Iterator[Bar]:
    """A bar with the time left. With no `total` it only shows that work goes on."""
    if quiet or not sys.stderr.isatty():
        yield Bar()
        return
    from rich import progress
    from rich.console import Console

    columns = (
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.TaskProgressColumn(),
        progress.TimeRemainingColumn(),
        progress.TextColumn("{task.fields[note]}", markup=False),
    )
    console = Console(stderr=True, soft_wrap=True, highlight=False)
    shown = progress.Progress(*columns, console=console, transient=True, redirect_stdout=False)
    shown.add_task(printable(description), total=total, note="")
    with shown:
        yield Bar(shown)
