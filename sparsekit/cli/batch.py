"""The one batch runner. It plans every output first, and then goes on past bad files."""

from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING

import click

from sparsekit.cli import outputs, workers
from sparsekit.cli.inputs import Search, read_list
from sparsekit.cli.messages import explain
from sparsekit.cli.outputs import Destination
from sparsekit.cli.progress import Bar, progress_bar
from sparsekit.cli.tally import Follower, Show, Tally
from sparsekit.cli.task import Job, Record, Task, perform
from sparsekit.errors import SparsekitError
from sparsekit.io.form import AudioForm
from sparsekit.io.places import STANDARD_STREAM, is_stream

if TYPE_CHECKING:
    import numpy as np

    from sparsekit.io.reader import AudioFile


@dataclass
class Batch:
    """A command's inputs and shared options. `also_read` are files that its other options name."""

    inputs: Sequence[str]
    suffixes: Collection[str]
    destinations: dict[str, Destination]
    also_read: Sequence[Path] = ()
    files_from: Path | None = None
    raw: AudioForm | None = None
    format: str | None = None
    subtype: str | None = None
    force: bool = False
    skip_existing: bool = False
    dry_run: bool = False
    jobs: int | None = None
    scheduler: str | None = None
    json: bool = False
    quiet: bool = False

    def __post_init__(self) -> None:
        self._tally = Tally(self.json, self.destinations)
        self.counts = self._tally.counts

    @property
    def threads(self) -> int:
        from sparsekit.threads import thread_count

        return thread_count(self.jobs)

    @cached_property
    def search(self) -> Search:
        if not self.inputs and not self.files_from:
            raise click.UsageError("name an input: a file, a folder, or - for standard input")
        if [*self.inputs, str(self.files_from)].count("-") > 1:
            raise click.UsageError("standard input can be read only once")
        if self.json and any(place.path == STANDARD_STREAM for place in self.destinations.values()):
            raise click.UsageError("--json and - both need standard output: write to a file")
        search = Search(self.suffixes, [place.path for place in self.destinations.values()])
        search.add_named(self.inputs)
        search.add_listed(read_list(self.files_from) if self.files_from else [])
        if not search.found and self.inputs:
            raise SparsekitError(
                f"{', '.join(self.inputs)}: no file there has a suffix that this command reads"
            )
        return search

    @property
    def several(self) -> bool:
        return len(self.inputs) > 1 or self.search.met_folder or self.files_from is not None

    @cached_property
    def tasks(self) -> list[Task]:
        tasks = [self._task(*found) for found in self.search.found]
        for task in tasks:
            for name, place in self.destinations.items():
                format = self.format if name == "output" else None
                task.outputs[name] = place.place(task.relative, self.several, format)
        outputs.refuse_losses(tasks, self._protected())
        return tasks

    def _task(self, path: Path, relative: Path) -> Task:
        return Task(str(path), path, relative, raw=self.raw, format=self.format, subtype=self.subtype)

    def _protected(self) -> list[Path]:
        return [*(found.path for found in self.search.found), *self.also_read]

    def _verdict(self, task: Task) -> Record | None:
        """The record of a task that is not to run."""
        made = outputs.existing(task)
        if made and self.skip_existing:
            task.already_made = made
            return task.record("skipped") if len(made) == len(task.outputs) else self._planned(task)
        for name in made:
            if obstacle := outputs.obstacle(task.outputs[name], self.destinations[name].kind):
                return task.failure(obstacle)
            if not self.force:
                return task.failure(f"{task.outputs[name]} exists: give --force or --skip-existing")
        return self._planned(task)

    def _planned(self, task: Task) -> Record | None:
        return task.record("skipped", planned=True) if self.dry_run else None

    def run(self, job: Job, show: Show | None = None, *, one_at_a_time: bool = False) -> list[Record]:
        """Call `job` on each input, and return the records of those that succeeded, in the inputs' order.

        `job` returns its figures, and must pickle: a module's function, or a `functools.partial` of one.
        `show` prints a record for people. `one_at_a_time` gives each input all the threads in turn.
        """
        records = [self._verdict(task) for task in self.tasks]
        if self.quiet and "output" in self.destinations:
            show = None
        title = click.get_current_context().info_name or ""
        with progress_bar(title, None, self.quiet or all(records)) as bar:
            follower = Follower(self.tasks, records, partial(self._tally.announce, show=show, bar=bar), bar)
            with closing(self._news(job, follower.waiting, one_at_a_time, bar, follower.hear)) as stream:
                for index, news in stream:
                    follower.hear(index, news)
        self._summarise()
        return [record for record in records if record and record["status"] == "ok"]

    def _news(
        self, job: Job, tasks: list[Task], one_at_a_time: bool, bar: Bar, hear: Callable[[int, float], None]
    ) -> workers.News:
        piped = any(is_stream(path) for task in tasks for path in (task.input, *task.outputs.values()))
        if self.scheduler and tasks:
            if piped:
                raise click.UsageError("a cluster's workers cannot reach a pipe: name files")
            yield from workers.on_cluster(
                job, [replace(t, threads=self.jobs or 1) for t in tasks], self.scheduler
            )
            return
        count = 1 if one_at_a_time or piped else max(1, min(self.threads, len(tasks)))
        tasks = [replace(task, threads=self.threads // count) for task in tasks]
        if count > 1:
            yield from workers.in_processes(job, tasks, count, bar.lifted)
        else:
            yield from ((index, perform(job, task, partial(hear, index))) for index, task in enumerate(tasks))

    def _summarise(self) -> None:
        if not self.quiet and (self.several or self.counts["skipped"]):
            self._tally.summarise(self.search.ignored)


@dataclass
class Gathering(Batch):
    """A batch whose inputs all go into one result."""

    @cached_property
    def tasks(self) -> list[Task]:
        return [self._task(*found) for found in self.search.found]

    @cached_property
    def outputs(self) -> dict[str, Path]:
        """Where the results go, by name. Ends the command if there is nothing to do."""
        paths = {name: place.place(Path(name), False, None) for name, place in self.destinations.items()}
        whole = Task(", ".join(self.inputs), Path(), Path(), paths)
        outputs.refuse_losses([whole], self._protected())
        if verdict := self._verdict(whole):
            if verdict["status"] == "failed":
                raise SparsekitError(verdict["error"])
            for task in self.tasks:
                self._tally.announce({**verdict, "input": task.name})
            self._summarise()
            raise click.exceptions.Exit
        return paths

    @property
    def output(self) -> Path:
        return self.outputs["output"]

    @cached_property
    def recordings(self) -> list["Source"]:
        """Every input that opens. The others are named now."""
        sources = []
        for task in self.tasks:
            try:
                sources.append(Source(task, task.open_audio()))
            except (SparsekitError, OSError) as error:
                self._tally.announce(task.failure(explain(error)))
        if not sources:
            raise click.exceptions.Exit(1)
        return sources

    def report(self, figures: Record) -> None:
        """Close the run: each input's record gets the figures of the whole."""
        written = {name: str(path) for name, path in self.outputs.items()}
        for source in self.recordings:
            self._tally.announce(source.failure or source.task.record("ok", **written, **figures))
        self._summarise()


class Source:
    """A `Recording` of a gathering. If it turns out to be bad it ends there, and counts as failed."""

    def __init__(self, task: Task, file: "AudioFile") -> None:
        self.task, self._file = task, file
        self.path, self.relative = task.input, task.relative
        self.rate, self.channels, self.frames = file.rate, file.channels, file.frames
        self.failure: Record | None = None

    def blocks(self) -> Iterator["np.ndarray"]:
        try:
            yield from self._file.blocks()
        except (SparsekitError, OSError) as error:
            self.failure = self.task.failure(explain(error))
