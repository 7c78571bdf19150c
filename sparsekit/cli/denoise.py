"""`sparsekit denoise`."""

from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import click

from sparsekit.cli.batch import Batch
from sparsekit.cli.messages import say
from sparsekit.cli.options import AUDIO, Number, batch_command, side_output
from sparsekit.cli.ranges import Range
from sparsekit.cli.task import Record, Task
from sparsekit.tasks.denoise import DEFAULT_ATTENUATION, METHODS

if TYPE_CHECKING:
    from sparsekit.tasks.denoise.stream import Settings
    from sparsekit.transforms.blocks import Recording

EXAMPLES = """
sparsekit denoise noisy.wav -o clean.wav
sparsekit denoise interviews/ -o cleaned/ --max-attenuation 15
sparsekit denoise tape.flac --noise-range 0:0.5 -o clean.flac --residual hiss.flac
sparsekit denoise take.wav -d voice.npz -o clean.wav
ffmpeg -i call.m4a -f wav - | sparsekit denoise - -o clean.wav
"""


@batch_command(writes=AUDIO, examples=EXAMPLES)
@click.option(
    "--model",
    type=click.Path(dir_okay=False),
    default="auto",
    show_default=True,
    metavar="auto|speech|general|FILE",
    help="speech keeps only voices. general takes only steady noise and hum from any sound. "
    "auto picks between them from moment to moment. FILE is from learn-dict --method deep.",
)
@click.option(
    "-d", "--dictionary", type=click.Path(), metavar="DICT", help="Keep what this dictionary explains."
)
@click.option(
    "--method",
    type=click.Choice(METHODS),
    help="With -d: use its spectra, or OMP over its waveform atoms.  [default: spectra, if it has them]",
)
@click.option(
    "--max-attenuation",
    type=Number(0),
    default=DEFAULT_ATTENUATION,
    show_default=True,
    metavar="DB",
    help="The most that any noise is turned down. 0 changes nothing.",
)
@click.option(
    "--noise", type=click.Path(dir_okay=False, path_type=Path), help="A recording of the noise alone."
)
@click.option(
    "--noise-range", type=Range(), metavar="START:END", help="Seconds in which only the noise sounds."
)
@side_output("--residual", kind=AUDIO, metavar="OUT", help="Also write what was removed.")
def denoise(
    batch: Batch,
    model: str,
    dictionary: str | None,
    method: str | None,
    max_attenuation: float,
    noise: Path | None,
    noise_range: tuple[float, float] | None,
) -> None:
    """Remove noise from speech, music or any other sound.

    It needs no noise profile and no pause. The output keeps the input's length, level, format and tags.
    With both --noise and --noise-range, the range is taken from the noise file.
    """
    from sparsekit.api.denoising import conflict, load_settings
    from sparsekit.io.reader import AudioFile
    from sparsekit.tasks.denoise.stream import noise_example
    from sparsekit.transforms.blocks import ArrayRecording

    has_noise = bool(noise or noise_range)
    if problem := conflict(model, bool(dictionary), method, has_noise):
        raise click.UsageError(problem)
    settings = load_settings(model, dictionary, method, max_attenuation, has_noise)
    shared = None
    if noise:
        file = AudioFile(noise)
        shared, noise_range = ArrayRecording(noise_example(file, file, noise_range), file.rate), None
    batch.run(partial(_job, settings=settings, noise=shared, span=noise_range), show=_show)


def _job(
    task: Task, settings: "Settings", noise: "Recording | None", span: tuple[float, float] | None
) -> Record:
    from sparsekit.tasks.denoise.stream import Denoising, noise_example

    audio = task.open_audio(once=not span)
    example = noise_example(noise or audio, audio, span) if noise or span else None
    denoising = Denoising(audio, settings, example, task.threads)
    with ExitStack() as stack:
        names = [name for name in ("output", "residual") if name in task.outputs]
        writers = [stack.enter_context(task.audio_writer(audio.form, name)) for name in names]
        for blocks in denoising:
            for write, block in zip(writers, blocks, strict=False):
                write(block)
    return denoising.figures


def _show(record: Record) -> None:
    model = record["model"]
    if model == "speech+general":
        model = f"speech for {record['speech_share']:.0%} of the time, else general"
    active = f", {record['active_share']:.0%} of atoms active" if "active_share" in record else ""
    removed = "{quiet_removed_db:.0f} dB removed in the quiet parts, {removed_db:.1f} dB in all".format(
        **record
    )
    say(f"{record['input']}: {removed} (model: {model}{active})")
