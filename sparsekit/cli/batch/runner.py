"""The one batch runner. It plans every output first, and then goes on past bad files."""

from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from sparsekit import __version__
from sparsekit.cli.batch import outputs, workers
from sparsekit.cli.batch.entry import Entry, Job, Record, perform
from sparsekit.cli.batch.inputs import Search, read_list
from sparsekit.cli.batch.outputs import Destination
from sparsekit.cli.batch.progress import Bar, progress_bar
from sparsekit.cli.batch.provenance import with_provenance
from sparsekit.cli.batch.tally import Follower, Show, Tally
from sparsekit.cli.batch.video import keeping_video
from sparsekit.cli.messages import explain
from sparsekit.errors import SparsekitError
from sparsekit.io.audio.form import LOSSY_CODECS, AudioForm, output_suffix
from sparsekit.io.outputs import IfExists, Output, exists_error
from sparsekit.io.places import STANDARD_STREAM, is_stream

if TYPE_CHECKING:
    import numpy as np

    from sparsekit.io.audio.reader import AudioFile


@dataclass
class Batch:
    """A command's inputs and shared options. `also_read` are files that its other options name."""

    inputs: Sequence[str]
    suffixes: Collection[str]
    destinations: dict[str, Destination]
    also_read: Sequence[Path] = ()
    settings: Record = field(default_factory=dict)  # the command's own options
    files_from: Path | None = None
    raw: AudioForm | None = None
    format: str | None = None
    subtype: str | None = None
    bitrate: float | None = None
    track: int | None = None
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
        self.records: list[Record] = []  # of every input, once they have run

    @property
    def threads(self) -> int:
        from sparsekit.threads import thread_count

        return thread_count(self.jobs)

    @property
    def if_exists(self) -> IfExists:
        return "replace" if self.force else "keep" if self.skip_existing else "refuse"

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
    def entries(self) -> list[Entry]:
        entries = [self._entry(*found) for found in self.search.found]
        for entry in entries:
            for name, place in self.destinations.items():
                format = self.format if name == "output" else None
                entry.outputs[name] = place.place(entry.relative, self.several, format)
        outputs.refuse_losses(entries, self._protected())
        names = [name for name, place in self.destinations.items() if place.kind == outputs.AUDIO]
        suffixes = (output_suffix(entry.outputs[name], self.format) for entry in entries for name in names)
        if self.bitrate and entries and not any(suffix in LOSSY_CODECS for suffix in suffixes):
            raise click.UsageError("--bitrate is for lossy outputs: write MP3, M4A, Ogg, Opus or a video")
        return entries

    def _entry(self, path: Path, relative: Path) -> Entry:
        shared: dict[str, Any] = {
            name: getattr(self, name)
            for name in ("if_exists", "raw", "format", "subtype", "bitrate", "track")
        }
        return Entry(str(path), path, relative, history=self._history, **shared)

    @cached_property
    def _history(self) -> str:
        # Files' names could say more of a machine than its owner wants published.
        given = (
            f"{name}={value}"
            for name, value in self.settings.items()
            if isinstance(value, int | float) and value
        )
        return " ".join(["sparsekit", __version__, click.get_current_context().info_name or "", *given])

    def _protected(self) -> list[Path]:
        return [*(found.path for found in self.search.found), *self.also_read]

    def _verdict(self, entry: Entry) -> Record | None:
        """The record of an entry that is not to run."""
        made = outputs.existing(entry)
        if made and self.skip_existing:
            # A killed run can leave one of an entry's outputs without the other. That one stays as it is.
            return entry.record("skipped") if len(made) == len(entry.outputs) else self._planned(entry)
        for name in made:
            if outputs.is_in_the_way(entry.outputs[name], self.destinations[name].kind):
                return entry.failure(f"{entry.outputs[name]} is in the way: move it")
            if not self.force:
                return entry.failure(str(exists_error(entry.outputs[name])))
        return self._planned(entry)

    def _planned(self, entry: Entry) -> Record | None:
        return entry.record("skipped", planned=True) if self.dry_run else None

    def run(self, job: Job, show: Show | None = None, *, one_at_a_time: bool = False) -> list[Record]:
        """Call `job` on each input, and return the records of those that succeeded, in the inputs' order.

        `job` returns its figures, and must pickle: a module's function, or a `functools.partial` of one.
        `show` prints a record for people. `one_at_a_time` gives each input all the threads in turn.
        """
        records = [self._verdict(entry) for entry in self.entries]
        if (
            "wav" in self.suffixes
            and (place := self.destinations.get("output"))
            and place.kind == outputs.AUDIO
        ):
            job = partial(keeping_video, job)
        if self.json and "output" in self.destinations:
            job = partial(with_provenance, job, self.settings)
        if self.quiet and "output" in self.destinations:
            show = None
        title = click.get_current_context().info_name or ""
        with progress_bar(title, None, self.quiet or all(records)) as bar:
            follower = Follower(self.entries, records, partial(self._tally.announce, show=show, bar=bar), bar)
            with closing(self._news(job, follower.waiting, one_at_a_time, bar, follower.hear)) as stream:
                for index, news in stream:
                    follower.hear(index, news)
        self._summarise()
        self.records = list(filter(None, records))
        return [record for record in self.records if record["status"] == "ok"]

    def _news(
        self,
        job: Job,
        entries: list[Entry],
        one_at_a_time: bool,
        bar: Bar,
        hear: Callable[[int, float], None],
    ) -> workers.News:
        piped = any(is_stream(path) for entry in entries for path in (entry.input, *entry.outputs.values()))
        if self.scheduler and entries:
            if piped:
                raise click.UsageError("a cluster's workers cannot reach a pipe: name files")
            from sparsekit.cli.batch.cluster import on_cluster

            entries = [replace(entry, threads=self.jobs or 1) for entry in entries]
            yield from on_cluster(job, entries, self.scheduler)
            return
        count = 1 if one_at_a_time or piped else max(1, min(self.threads, len(entries)))
        entries = [replace(entry, threads=self.threads // count) for entry in entries]
        if count > 1:
            yield from workers.in_processes(job, entries, count, bar.lifted)
        else:
            yield from (
                (index, perform(job, entry, partial(hear, index))) for index, entry in enumerate(entries)
            )

    def _summarise(self) -> None:
        for path in self.search.passed_over:
            self._tally.pass_over(path, self.dry_run)
        if not self.quiet and (self.several or self.counts["skipped"]):
            self._tally.summarise(len(self.search.passed_over))


@dataclass
class Gathering(Batch):
    """A batch whose inputs all go into one result."""

    @cached_property
    def entries(self) -> list[Entry]:
        return [self._entry(*found) for found in self.search.found]

    @cached_property
    def outputs(self) -> dict[str, Path]:
        """Where the results go, by name. Ends the command if there is nothing to do."""
        paths = {name: place.place(Path(name), False, None) for name, place in self.destinations.items()}
        whole = Entry(", ".join(self.inputs), Path(), Path(), paths)
        outputs.refuse_losses([whole], self._protected())
        if verdict := self._verdict(whole):
            if verdict["status"] == "failed":
                raise SparsekitError(verdict["error"])
            for entry in self.entries:
                self._tally.announce({**verdict, "input": entry.name})
            self._summarise()
            raise click.exceptions.Exit
        return paths

    @property
    def output(self) -> Path:
        return self.outputs["output"]

    def target(self, name: str = "output") -> Output:
        return Output(self.outputs[name], self.if_exists)

    @cached_property
    def recordings(self) -> list[Source]:
        """Every input that opens. The others are named now."""
        sources = []
        for entry in self.entries:
            try:
                sources.append(Source(entry, entry.open_audio()))
            except (SparsekitError, OSError) as error:
                self._tally.announce(entry.failure(explain(error)))
        if not sources:
            raise click.exceptions.Exit(1)
        return sources

    def report(self, figures: Record) -> None:
        """Close the run: each input's record gets the figures of the whole."""
        written = {name: str(path) for name, path in self.outputs.items()}
        for source in self.recordings:
            self._tally.announce(source.failure or source.entry.record("ok", **written, **figures))
        self._summarise()


class Source:
    """A `Recording` of a gathering. If it turns out to be bad it ends there, and counts as failed."""

    def __init__(self, entry: Entry, file: AudioFile) -> None:
        self.entry, self._file = entry, file
        self.path, self.relative = entry.input, entry.relative
        self.rate, self.channels, self.frames = file.rate, file.channels, file.frames
        self.failure: Record | None = None

    def blocks(self) -> Iterator[np.ndarray]:
        try:
            yield from self._file.blocks()
        except (SparsekitError, OSError) as error:
            self.failure = self.entry.failure(explain(error))
