"""The decorator that makes a command, and the options and value types that commands share."""

import inspect
import math
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import click

from sparsekit.cli.batch.outputs import AUDIO, FOLDER, Destination
from sparsekit.cli.batch.runner import Batch, Gathering
from sparsekit.errors import SparsekitError
from sparsekit.io.audio.form import AUDIO_SUFFIXES, CONTAINERS, SUBTYPES, AudioForm, raw_form

__all__ = [
    "AUDIO",
    "AUDIO_SUFFIXES",
    "FOLDER",
    "Command",
    "Number",
    "as_usage_error",
    "batch_command",
    "side_output",
]

type Decorator = Callable[[Callable[..., Any]], Any]
_MOST_JOBS = 1024


class Command(click.Command):
    """A command whose help ends in `examples`, which are lines of shell."""

    def __init__(self, *args: Any, examples: str, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.examples = inspect.cleandoc(examples)

    def format_epilog(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Examples"):
            for line in self.examples.splitlines():
                formatter.write(f"  {line}".rstrip() + "\n")


class Number(click.FloatRange):
    """A float in a range. click's own lets NaN and infinity through."""

    name = "number"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> float:
        number = super().convert(value, param, ctx)
        if not math.isfinite(number):
            self.fail(f"{value} is not a finite number", param, ctx)
        return number


@contextmanager
def as_usage_error() -> Iterator[None]:
    """A task's refusal of its settings is the user's mistake on the command line."""
    try:
        yield
    except SparsekitError as error:
        raise click.UsageError(str(error)) from None


def _parse_raw(ctx: click.Context, param: click.Parameter, text: str | None) -> AudioForm | None:
    try:
        return None if text is None else raw_form(text)
    except SparsekitError as error:
        raise click.BadParameter(str(error)) from None


class _Output(click.Path):
    def __init__(self, kind: str) -> None:
        super().__init__(readable=False)
        self.kind = kind

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        return Destination(value, self.kind) if value else self.fail("the name is empty", param, ctx)


def side_output(*names: str, kind: str, help: str, metavar: str = "FILE") -> Decorator:
    """An option that names an output. It goes to `Entry.outputs`, and not to the command's function.

    `kind` is AUDIO, or the suffix that such files get when several go into a folder.
    """
    return click.option(*names, type=_Output(kind), metavar=metavar, help=help)


def _flag(*names: str, help: str) -> click.Option:
    return click.Option(names, is_flag=True, help=help)


JSON_OPTION = _flag("--json", help="Print one JSON object per input, one to a line.")
RAW_OPTION = click.Option(
    ["--raw"],
    metavar="RATE:CHANNELS:FORMAT",
    callback=_parse_raw,
    help="The input is headerless samples, such as 16000:1:s16le.",
)


def _output_option(kind: str, gathers: bool) -> click.Option:
    if kind == FOLDER:
        metavar, help = "DIR", "The folder that gets a folder of parts for each input."
    else:
        several = "" if gathers else ", or a folder for several inputs"
        metavar, help = "OUT", f"The file to write, or - for standard output{several}."
    return click.Option(["-o", "--output"], type=_Output(kind), required=True, metavar=metavar, help=help)


def _shared_options(
    reads_audio: bool, writes: str | None, kinds: Collection[str], gathers: bool
) -> Iterator[click.Option]:
    yield click.Option(
        ["--files-from"],
        type=click.Path(dir_okay=False, allow_dash=True, path_type=Path),
        help="Read the inputs' names from this list, or -: one to a line, or separated by NUL.",
    )
    if reads_audio:
        yield RAW_OPTION
        yield click.Option(
            ["--track"],
            type=click.IntRange(1),
            metavar="N",
            help="Which sound track, from 1.  [default: the first, or each if a video is written]",
        )
    if AUDIO in kinds:
        yield click.Option(
            ["--format"],
            type=click.Choice(sorted(CONTAINERS), case_sensitive=False),
            metavar="SUFFIX",
            help="The output's container, such as wav, flac, m4a, mp3, opus or raw.  [default: by its name]",
        )
    if writes == AUDIO:
        yield click.Option(
            ["--bitrate"],
            type=Number(6, 5000),
            metavar="KBPS",
            help="Of a lossy output, in kbit/s.  [default: the input's, or better]",
        )
    if AUDIO in kinds or FOLDER in kinds:
        yield click.Option(
            ["--subtype"],
            type=click.Choice(SUBTYPES, case_sensitive=False),
            metavar="NAME",
            help=f"The output's sample format: {', '.join(SUBTYPES)}.  [default: the input's]",
        )
    if kinds:
        yield _flag("-f", "--force", help="Replace outputs that exist. An input is never replaced.")
        yield _flag("--skip-existing", help="Leave outputs that exist, to resume a batch.")
    yield _flag("-n", "--dry-run", help="Show what would be read and written, and stop.")
    yield click.Option(
        ["-j", "--jobs"],
        type=click.IntRange(1, _MOST_JOBS),
        metavar="N",
        help="Cores to use.  [default: all]",
    )
    if not gathers:
        yield click.Option(["--scheduler"], metavar="ADDRESS", help="Run on this Dask scheduler's workers.")
    yield JSON_OPTION
    yield _flag("-q", "--quiet", help="No progress or summary: only results, warnings and errors.")


def _named_files(settings: dict[str, Any]) -> list[Path]:
    """Whatever an option names may be read, so it is protected as an input is."""
    values = [item for value in settings.values() for item in (value if type(value) is tuple else [value])]
    return [Path(value) for value in values if isinstance(value, str | Path) and value != "-"]


def batch_command(
    *,
    examples: str,
    reads: Collection[str] = AUDIO_SUFFIXES,
    writes: str | None = None,
    gathers: bool = False,
    metavar: str = "INPUT...",
) -> Decorator:
    """Make a command of a function that takes a `Batch` and then its own options.

    `reads` are the suffixes sought in folders. `writes` is the kind of -o, as for `side_output`, or None for
    a report. With `gathers` all the inputs go into one output, and the function gets a `Gathering`.
    """

    def decorate(function: Callable[..., None]) -> click.Command:
        name = function.__name__.replace("_", "-")
        first: list[click.Parameter] = [_output_option(writes, gathers)] if writes else []
        command = click.command(name, cls=Command, examples=examples, params=first)(function)
        command.params.append(
            click.Argument(["inputs"], nargs=-1, type=click.Path(readable=False), metavar=metavar)
        )
        kinds = {
            str(param.name): param.type.kind for param in command.params if isinstance(param.type, _Output)
        }
        shared = list(_shared_options("wav" in reads, writes, kinds.values(), gathers))

        def run(inputs: tuple[str, ...], **settings: Any) -> None:
            common = {name: settings.pop(name) for name in (str(option.name) for option in shared)}
            if common.get("force") and common["skip_existing"]:
                raise click.UsageError("--force and --skip-existing contradict each other: give one")
            if common["quiet"]:
                import logging

                logging.getLogger("sparsekit").setLevel(logging.ERROR)
            places = {name: place for name in kinds if (place := settings.pop(name))}
            also_read = _named_files({**settings, "list": common["files_from"]})
            batch = (Gathering if gathers else Batch)(inputs, reads, places, also_read, settings, **common)
            # Planning comes first, so that a mistake costs no time.
            _ = batch.outputs if isinstance(batch, Gathering) else batch.entries
            function(batch, **settings)
            if batch.counts["failed"]:
                raise click.exceptions.Exit(1)

        command.params += shared
        command.callback = run
        return command

    return decorate
