"""`sparsekit denoise`."""

from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import click

from sparsekit.cli.attenuation import attenuation_option
from sparsekit.cli.batch.entry import Entry, Record, save_figure
from sparsekit.cli.batch.runner import Batch
from sparsekit.cli.messages import say
from sparsekit.cli.options import AUDIO, Number, as_usage_error, batch_command, side_output
from sparsekit.cli.ranges import Range
from sparsekit.tasks.denoise import FILE_ATTENUATION, METHODS, SHORTEST_DELAY

if TYPE_CHECKING:
    from sparsekit.tasks.denoise.settings import Settings
    from sparsekit.transforms.blocks import Recording

EXAMPLES = """
sparsekit denoise noisy.wav -o clean.wav
sparsekit denoise interviews/ -o cleaned/ --max-attenuation 15
sparsekit denoise tape.flac --noise-range 0:0.5 -o clean.flac --residual hiss.flac
sparsekit denoise lecture.wav --dereverb --plot lecture.png -o dry.wav
sparsekit denoise take.wav -d voice.npz -o clean.wav
ffmpeg -i call.m4a -f wav - | sparsekit denoise - -o clean.wav
"""


@batch_command(writes=AUDIO, examples=EXAMPLES)
@click.option(
    "--model",
    type=click.Path(readable=False),
    default="auto",
    is_eager=True,  # the default attenuation depends on it
    show_default=True,
    metavar="auto|speech|general|FILE",
    help="speech keeps only voices. general takes only steady noise and hum from any sound. "
    "auto keeps voices and music, and far from any speech is general. "
    "FILE is from learn-dict --method deep, "
    f"and makes {FILE_ATTENUATION:g} the default of --max-attenuation.",
)
@click.option(
    "-d", "--dictionary", type=click.Path(), metavar="DICT", help="Keep what this dictionary explains."
)
@click.option(
    "--method",
    type=click.Choice(METHODS),
    help="With -d: use its spectra, or OMP over its waveform atoms.  [default: spectra, if it has them]",
)
@attenuation_option
@click.option(
    "--noise", type=click.Path(dir_okay=False, path_type=Path), help="A recording of the noise alone."
)
@click.option(
    "--noise-range", type=Range(), metavar="START:END", help="Seconds in which only the noise sounds."
)
@click.option("--dereverb", is_flag=True, help="Also take a room's late echoes out of speech.")
@click.option(
    "--delay",
    type=Number(SHORTEST_DELAY),
    metavar="SECONDS",
    help="For a pipe that stays open: the output trails the input by no more than this.",
)
@side_output("--residual", kind=AUDIO, metavar="OUT", help="Also write what was removed.")
@side_output(
    "--plot", kind="png", help="Also draw the spectrograms before and after, and of what was removed."
)
def denoise(
    batch: Batch,
    model: str,
    dictionary: str | None,
    method: str | None,
    max_attenuation: float,
    noise: Path | None,
    noise_range: tuple[float, float] | None,
    dereverb: bool,
    delay: float | None,
) -> None:
    """Remove noise from speech, music or any other sound.

    It needs no noise profile and no pause. The output keeps the input's length, level, format and tags.
    With both --noise and --noise-range, the range is taken from the noise file.
    """
    from sparsekit.io.audio.reader import AudioFile
    from sparsekit.io.stored.deep_coders import load_denoiser
    from sparsekit.tasks.denoise.settings import Settings
    from sparsekit.tasks.denoise.stream import noise_example
    from sparsekit.transforms.blocks import ArrayRecording

    has_noise, deep_coder, chosen = bool(noise or noise_range), load_denoiser(model), None
    if dictionary:
        from sparsekit.io.stored.dictionaries import load_dictionary

        chosen = load_dictionary(dictionary)
    with as_usage_error():
        settings = Settings(model, deep_coder, max_attenuation, chosen, method, has_noise, dereverb, delay)
    shared = None
    if noise:
        file = AudioFile(noise, warn=lambda text: say(f"warning: {noise}: {text}"))
        shared, noise_range = ArrayRecording(noise_example(file, file, noise_range), file.rate), None
    batch.run(partial(_job, settings=settings, noise=shared, span=noise_range), show=_show)


def _job(
    entry: Entry, settings: Settings, noise: Recording | None, span: tuple[float, float] | None
) -> Record:
    from sparsekit.tasks.denoise.stream import Denoising, noise_example

    audio = entry.open_audio(once=not span)
    example = noise_example(noise or audio, audio, span) if noise or span else None
    if not settings.max_attenuation:
        entry.history = ""
    denoising = Denoising(audio, settings, example, entry.threads)
    plot = None
    if "plot" in entry.outputs:
        from sparsekit.plots.parts import PartsPlot

        plot = PartsPlot(entry.relative.name, ["After", "Removed"], audio.rate)
    with ExitStack() as stack:
        names = [name for name in ("output", "residual") if name in entry.outputs]
        writers = [stack.enter_context(entry.audio_writer(audio.form, name)) for name in names]
        for blocks in denoising:
            for write, block in zip(writers, blocks, strict=False):
                write(block)
            if plot:
                plot.add(blocks)
    if plot:
        save_figure(plot.figure(), entry.target("plot"))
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
