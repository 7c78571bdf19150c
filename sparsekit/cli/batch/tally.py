"""What a batch tells while it runs: each input's record in order, the bar, and the closing summary."""

import os
import time
from collections import Counter
from collections.abc import Callable, Collection, Sequence
from pathlib import Path

import click

from sparsekit.cli.batch.entry import Entry, Record
from sparsekit.cli.batch.progress import Bar
from sparsekit.cli.messages import print_json, say
from sparsekit.text import printable

type Show = Callable[[Record], None]
_FILE_COST_BYTES = 50_000  # for the time left: starting on a file takes as long as this much audio
_WORDS = {"planned": "to do", "ok": "done", "skipped": "skipped", "failed": "failed"}


def _print_record(record: Record) -> None:
    print_json({name: value for name, value in record.items() if name != "review"})  # its pictures and clips


class Tally:
    """Prints records, and counts them by status. `outputs` are the keys under which they name outputs."""

    def __init__(self, json: bool, outputs: Collection[str]) -> None:
        self._json, self._outputs, self._began = json, outputs, time.monotonic()
        self.counts: Counter[str] = Counter()

    def announce(self, record: Record, show: Show | None = None, bar: Bar | None = None) -> None:
        status = "planned" if record.get("planned") else record["status"]
        self.counts[status] += 1
        for warning in record["warnings"]:
            say(f"warning: {record['input']}: {warning}")
        if status == "failed":
            say(f"error: {record['input']}: {record['error']}")
        printer = _print_record if self._json else {"planned": self._show_plan, "ok": show}.get(status)
        if printer:
            with (bar or Bar()).lifted():
                printer(record)

    def pass_over(self, path: Path, is_dry_run: bool) -> None:
        """A dry run names every file that is not an input, and --json those that look like media."""
        reason = "it is hidden" if path.name.startswith(".") else "this command does not read its suffix"
        if self._json:
            import mimetypes

            kind = mimetypes.guess_type(path.name)[0] or ""
            # macOS leaves a ._NAME beside each file on a memory card.
            if kind.startswith(("audio/", "video/")) and not path.name.startswith("._"):
                print_json({"input": str(path), "status": "skipped", "warnings": [], "reason": reason})
        elif is_dry_run:
            say(f"{path}: passed over, since {reason}")

    def _show_plan(self, record: Record) -> None:
        click.echo(printable(" -> ".join([record["input"], *(record[name] for name in self._outputs)])))

    def summarise(self, ignored: int) -> None:
        parts = [f"{self.counts[status]} {word}" for status, word in _WORDS.items() if self.counts[status]]
        if ignored:
            parts.append(f"{ignored} ignored (hidden, or another suffix)")
        say(f"{', '.join(parts) or 'nothing to do'} in {time.monotonic() - self._began:.1f} s")


class Follower:
    """Hears from running entries in any order, moves the bar, and passes records on in the inputs' order.

    `records` has None for each entry that is to run, and those are the ones that `hear` counts.
    """

    def __init__(
        self, entries: Sequence[Entry], records: list[Record | None], announce: Show, bar: Bar
    ) -> None:
        self.records, self._announce, self._bar = records, announce, bar
        self._places = [place for place, record in enumerate(records) if record is None]
        self.waiting = [entries[place] for place in self._places]
        sizes = [os.path.getsize(entry.input) if os.path.isfile(entry.input) else 0 for entry in self.waiting]
        self._sizes = [size + _FILE_COST_BYTES for size in sizes]
        self._total, self._done, self._told = sum(self._sizes), 0.0, 0
        self._fractions = [0.0] * len(sizes)
        self._tell()

    def hear(self, index: int, news: float | Record) -> None:
        several = len(self.records) > 1
        fraction = 1.0 if isinstance(news, dict) else news
        # A second pass over one file of many would only make the bar jitter.
        if fraction > self._fractions[index] or not several:
            self._done += (fraction - self._fractions[index]) * self._sizes[index]
            self._fractions[index] = fraction
        if isinstance(news, dict):
            self.records[self._places[index]] = news
            self._tell()
        self._bar.update(self._done, f"{self._told} of {len(self.records)} files" * several, self._total)

    def _tell(self) -> None:
        while self._told < len(self.records) and (record := self.records[self._told]):
            self._told += 1
            self._announce(record)
