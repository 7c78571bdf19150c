"""One input's share of a batch, and all that a command's job needs to read and write it."""

import tempfile
from collections.abc import Callable, Iterable, Sequence
from contextlib import AbstractContextManager, ExitStack
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from sparsekit.cli.messages import explain
from sparsekit.io.form import AudioForm
from sparsekit.io.places import STANDARD_STREAM

if TYPE_CHECKING:
    import numpy as np

    from sparsekit.io.reader import AudioFile

Record = dict[str, Any]
Job = Callable[["Task"], Record | None]


def _ignore(fraction: float) -> None:
    pass


@dataclass
class Task:
    """`name` is the input as the user gave it, and `relative` its place in the layout of the outputs.

    `outputs` has "output" for -o, and the name of each side output that was asked for.
    """

    name: str
    input: Path
    relative: Path
    outputs: dict[str, Path] = field(default_factory=dict)
    already_made: tuple[str, ...] = ()
    threads: int = 1
    raw: AudioForm | None = None
    format: str | None = None
    subtype: str | None = None
    warnings: list[str] = field(default_factory=list)
    advance: Callable[[float], None] = _ignore

    @property
    def output(self) -> Path:
        return self.outputs["output"]

    def warn(self, message: str) -> None:
        if message not in self.warnings:
            self.warnings.append(message)

    def open_audio(self, *, once: bool = False) -> "AudioFile":
        """The input as a `Recording`. `once` promises a single pass, which lets a pipe stream."""
        from sparsekit.io.reader import AudioFile

        return AudioFile(self.input, raw=self.raw, once=once, warn=self.warn, advance=self.advance)

    def audio_writer(
        self, form: AudioForm, output: str = "output"
    ) -> AbstractContextManager[Callable[["np.ndarray"], None]]:
        from sparsekit.io.writer import audio_writer

        format = self.format if output == "output" else None
        return audio_writer(self.outputs[output], form, format=format, subtype=self.subtype, warn=self.warn)

    def write_audio(self, blocks: Iterable["np.ndarray"], form: AudioForm) -> None:
        with self.audio_writer(form) as write:
            for block in blocks:
                write(block)

    def write_parts(self, names: Sequence[str], blocks: Iterable[Any], form: AudioForm) -> None:
        """Write the output folder from blocks of shape (parts, samples, channels)."""
        from sparsekit.io.parts import write_parts

        if floats := write_parts(self.output, names, blocks, form, self.subtype):
            self.warn(f"written as float, so as not to clip: {', '.join(floats)}")

    def record(self, status: str, **figures: Any) -> Record:
        outputs = {name: str(path) for name, path in self.outputs.items() if status != "failed"}
        return {"input": self.name, "status": status, "warnings": self.warnings, **outputs, **figures}

    def failure(self, message: str) -> Record:
        return self.record("failed", error=message.removeprefix(f"{self.input}: "))

    def anchored(self) -> "Task":
        """The same task for a process in another working folder."""
        outputs = {name: path.absolute() for name, path in self.outputs.items()}
        return replace(self, input=self.input.absolute(), outputs=outputs)


def perform(job: Job, task: Task, advance: Callable[[float], None] = _ignore) -> Record:
    """Run one job, wherever that is. A failure becomes part of the record."""
    try:
        with ExitStack() as stack:
            outputs = dict(task.outputs)
            # A killed run can leave one of a task's outputs without the other. That one stays as it is.
            for name in task.already_made:
                outputs[name] = Path(stack.enter_context(tempfile.TemporaryDirectory()), outputs[name].name)
            return task.record("ok", **(job(replace(task, outputs=outputs, advance=advance)) or {}))
    except Exception as error:
        if isinstance(error, BrokenPipeError) and STANDARD_STREAM in task.outputs.values():
            raise
        return task.failure(explain(error))
