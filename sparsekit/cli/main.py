"""The `sparsekit` command. It imports only the subcommand that is asked for."""

import gc
import io
import os
import signal
import sys
from importlib import import_module
from pathlib import Path
from typing import Any

import click

from sparsekit import __version__
from sparsekit.cli.batch.workers import Stopped, stop_on_signals
from sparsekit.cli.messages import explain, say
from sparsekit.cli.options import Command

_OBJECTS_BETWEEN_COLLECTIONS = 50_000

GROUPS = {
    "Mend recordings": ("clean", "denoise", "restore", "separate"),
    "Find and name sounds": ("detect", "learn-classes", "classify", "learn-words", "transcribe"),
    "Work with dictionaries and codes": ("learn-dict", "encode", "decode", "coherence"),
    "Look at files": ("info", "compare"),
}
COMMANDS = tuple(name for names in GROUPS.values() for name in names)
EXAMPLES = """
sparsekit clean interviews/ -o done/ --loudness -16 --report report.html
sparsekit denoise noisy.wav -o clean.wav
sparsekit learn-dict recordings/ -o voice.npz
sparsekit coherence voice.npz
eval "$(_SPARSEKIT_COMPLETE=bash_source sparsekit)"    # completion; also zsh_source and fish_source
"""


class Commands(Command, click.Group):
    """Finds `learn-dict` as `learn_dict` in commands/learn_dict.py, and shows errors as one line."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        name = cmd_name.replace("-", "_")
        return (
            getattr(import_module(f"sparsekit.cli.commands.{name}"), name) if cmd_name in COMMANDS else None
        )

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        """By purpose, and in whole sentences, where click would cut them at the margin."""
        for purpose, names in GROUPS.items():
            commands = filter(None, (self.get_command(ctx, name) for name in names))
            with formatter.section(purpose):
                formatter.write_dl(
                    [(f"{each.name:13}", each.get_short_help_str(limit=200)) for each in commands]
                )

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except click.exceptions.Exit:
            raise
        except click.UsageError as error:
            command = (error.ctx or ctx).command_path
            say(f"{command}: {error.format_message().rstrip('.')} (see {command} --help)")
            ctx.exit(2)
        except click.ClickException as error:
            say(f"error: {error.format_message()}")
            ctx.exit(error.exit_code)
        except BrokenPipeError:
            raise _Ended(getattr(signal, "SIGPIPE", signal.SIGTERM)) from None
        except KeyboardInterrupt as interrupt:
            raise _Ended(interrupt.signal if isinstance(interrupt, Stopped) else signal.SIGINT) from None
        except Exception as error:
            say(f"error: {explain(error)}")
            ctx.exit(1)


class _Ended(SystemExit):
    """The run has cleared up after a signal."""

    def __init__(self, number: int) -> None:
        super().__init__(128 + number)
        self.signal = number


@click.group(
    "sparsekit", cls=Commands, examples=EXAMPLES, context_settings={"help_option_names": ["-h", "--help"]}
)
@click.version_option(__version__, message="sparsekit %(version)s")
def sparsekit() -> None:
    """Write audio as a few atoms from a dictionary, to clean, separate, compress and describe it."""


def _fill_closed_streams() -> None:
    """After `2>&-` the next file to be opened would become standard error, and get libraries' messages."""
    for name in ("stdout", "stderr"):
        if getattr(sys, name) is None:
            setattr(sys, name, Path(os.devnull).open("w"))  # noqa: SIM115 (it lasts as long as the process)


def _drop_unwritable_output() -> None:
    """A failed write has been reported. Python would try it again as it exits, and change the status."""
    try:
        sys.stdout.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def main() -> None:
    # We run our own threads. Those of BLAS would spin as numpy loads, and then sit idle.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Plots go to files, and a notebook's backend may not be installed here.
    os.environ.pop("MPLBACKEND", None)
    # Imports make many objects and no garbage, and the collector would search them over and over.
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    _fill_closed_streams()
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    stop_on_signals()
    try:
        sparsekit(prog_name="sparsekit")
    except _Ended as ended:
        # A shell leaves its loop only if its child died of the signal itself.
        signal.signal(ended.signal, signal.SIG_DFL)
        signal.raise_signal(ended.signal)
        raise
    except SystemExit as ending:
        if ending.code:
            _drop_unwritable_output()
        gc.freeze()  # every file is closed, so a last search for garbage would only delay the exit
        raise
