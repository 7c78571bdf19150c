"""One input's share of a batch, and all that a command's job needs to read and write it."""

import gc
from collections.abc import Callable, Iterable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from sparsekit.cli.messages import explain
from sparsekit.io.audio.form import AudioForm
from sparsekit.io.outputs import IfExists, Output, new_file
from sparsekit.io.places import STANDARD_STREAM

if TYPE_CHECKING:
    import numpy as np
    from matplotlib.figure import Figure

    from sparsekit.io.audio.reader import AudioFile

type Record = dict[str, Any]
type Job = Callable[[Entry], Record | None]


def _ignore(fraction: float) -> None:
    pass


@dataclass
class Entry:
    """`name` is the input as the user gave it, and `relative` its place in the layout of the outputs.

    `outputs` has "output" for -o, and the name of each side output that was asked for.
    """

    name: str
    input: Path
    relative: Path
    outputs: dict[str, Path] = field(default_factory=dict)
    if_exists: IfExists = "refuse"
    threads: int = 1
    raw: AudioForm | None = None
    format: str | None = None
    subtype: str | None = None
    bitrate: float | None = None
    track: int | None = None
    history: str = ""  # the command and its settings. A job that changes nothing clears it.
    opened: AudioFile | None = None  # the input, if it has been opened for the job already
    final_form: AudioForm | None = None  # of a video's track, for which the output is only a draft
    warnings: list[str] = field(default_factory=list)
    advance: Callable[[float], None] = _ignore

    @property
    def output(self) -> Path:
        return self.outputs["output"]

    def target(self, name: str = "output") -> Output:
        return Output(self.outputs[name], self.if_exists)

    def write_text(self, name: str, text: str) -> None:
        with new_file(self.target(name)) as file:
            file.write(text.encode())

    def warn(self, message: str) -> None:
        if message not in self.warnings:
            self.warnings.append(message)

    def open_audio(self, *, once: bool = False) -> AudioFile:
        """The input as a `Recording`. `once` promises a single pass, which lets a pipe stream."""
        from sparsekit.io.audio.reader import AudioFile

        return self.opened or AudioFile(
            self.input, raw=self.raw, track=self.track, once=once, warn=self.warn, advance=self.advance
        )

    def audio_writer(
        self, form: AudioForm, output: str = "output"
    ) -> AbstractContextManager[Callable[[np.ndarray], None]]:
        from sparsekit.io.audio.writer import Storage, audio_writer

        if self.final_form and output == "output":
            bare = AudioForm(form.rate, form.channels)
            return audio_writer(self.target(), bare, Storage(subtype="FLOAT"), self.warn)
        format = self.format if output == "output" else None
        return audio_writer(
            self.target(output), form, Storage(format, self.subtype, self.bitrate, self.history), self.warn
        )

    def write_audio(self, blocks: Iterable[np.ndarray], form: AudioForm) -> None:
        with self.audio_writer(form) as write:
            for block in blocks:
                write(block)

    def write_parts(self, names: Sequence[str], blocks: Iterable[Any], form: AudioForm) -> None:
        """Write the output folder from blocks of shape (parts, samples, channels)."""
        from sparsekit.io.audio.parts import write_parts

        write_parts(self.target(), names, blocks, form, self.subtype, self.warn)

    def record(self, status: str, **figures: Any) -> Record:
        outputs = {name: str(path) for name, path in self.outputs.items() if status != "failed"}
        return {"input": self.name, "status": status, "warnings": self.warnings, **outputs, **figures}

    def failure(self, message: str) -> Record:
        return self.record("failed", error=message.removeprefix(f"{self.input}: "))

    def anchored(self) -> Entry:
        """The same entry for a process in another working folder."""
        outputs = {name: path.absolute() for name, path in self.outputs.items()}
        # What is not a file here may be a name, such as `speech`, that means the same anywhere.
        return replace(
            self, input=self.input.absolute() if self.input.exists() else self.input, outputs=outputs
        )


def perform(job: Job, entry: Entry, advance: Callable[[float], None] = _ignore) -> Record:
    """Run one job, wherever that is. A failure becomes part of the record."""
    try:
        working = replace(entry, outputs=dict(entry.outputs), advance=advance)
        figures = job(working) or {}
        return working.record("ok", **figures)
    except Exception as error:
        if isinstance(error, BrokenPipeError) and (
            STANDARD_STREAM in entry.outputs.values() or not entry.outputs
        ):
            raise
        return entry.failure(explain(error))
    finally:
        gc.collect(0)  # `main` makes collections rare, and a file's garbage may hold arrays or a whole figure


def save_figure(figure: Figure, output: Output) -> None:
    from sparsekit.plots.figures import render

    with new_file(output) as file:
        file.write(render(figure, output.path))
