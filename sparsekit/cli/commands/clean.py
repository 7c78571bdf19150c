"""`sparsekit clean`."""

import os
import tempfile
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import click

from sparsekit.cli.attenuation import attenuation_option
from sparsekit.cli.batch.entry import Entry, Record
from sparsekit.cli.batch.runner import Batch
from sparsekit.cli.messages import say
from sparsekit.cli.options import AUDIO, Number, as_usage_error, batch_command
from sparsekit.io.audio.form import LOSSY_CODECS, AudioForm, output_suffix
from sparsekit.io.outputs import Output, exists_error, new_file

if TYPE_CHECKING:
    import numpy as np

    from sparsekit.io.audio.reader import AudioFile
    from sparsekit.tasks.clean.cleaning import Cleaning, Wishes

EXAMPLES = """
sparsekit clean interview.m4a -o interview.wav
sparsekit clean talk.mp4 --dereverb --loudness -16 -o publishable.mp4
sparsekit clean tapes/ -o cleaned/ --report report.html --json > log.jsonl
"""
_MOMENTS, _MANY_FILES = 3, 100  # in a larger batch each file gets one moment, so that the page stays small
_CLIP_RATE, _CLIP_KBPS = 32000, 48


@batch_command(writes=AUDIO, examples=EXAMPLES)
@click.option(
    "--loudness", type=Number(-70, -5), metavar="LUFS", help="Meet this loudness, under a true peak of -1 dB."
)
@click.option("--dereverb", is_flag=True, help="Also take a room's late echoes out of speech.")
@attenuation_option
@click.option(
    "--report",
    type=click.Path(dir_okay=False, readable=False, path_type=Path),
    metavar="PAGE.html",
    help="Also write one page on which to check all the results.",
)
def clean(
    batch: Batch, loudness: float | None, dereverb: bool, max_attenuation: float, report: Path | None
) -> None:
    """Make recordings and videos publishable, by mending only what each suffers from.

    In this order it rebuilds clipped peaks, and takes out crackle, hum, rumble and noise. Peaks that would
    pass full scale get room by themselves.
    """
    from sparsekit.io.stored.deep_coders import load_deep_coder
    from sparsekit.tasks.clean.cleaning import Wishes

    with as_usage_error():
        wishes = Wishes(load_deep_coder("speech"), loudness, dereverb, max_attenuation)
    if report:
        _check_report(report, batch)
    moments = 0 if not report else _MOMENTS if len(batch.entries) <= _MANY_FILES else 1
    batch.run(partial(_clean, wishes, moments), _show)
    if report and not batch.dry_run:
        from sparsekit.plots.report import report_page

        with new_file(Output(report, "replace" if batch.force else "refuse")) as file:
            file.write(report_page(batch.records).encode())


def _check_report(report: Path, batch: Batch) -> None:
    if report.suffix.lower() not in (".html", ".htm"):
        raise click.UsageError(f"{report} would be a web page: end its name in .html")
    if os.path.realpath(report) in {os.path.realpath(entry.input) for entry in batch.entries}:
        raise click.UsageError(f"{report} would replace an input: write elsewhere")
    if os.path.lexists(report) and not batch.force:
        if batch.skip_existing:
            raise click.UsageError(f"{report} is the report of an earlier run: give this one another name")
        raise exists_error(report)


def _clean(wishes: Wishes, moments: int, entry: Entry) -> Record:
    from sparsekit.tasks.clean.cleaning import Cleaning

    audio = entry.open_audio()
    is_lossy = bool(entry.final_form) or output_suffix(entry.output, entry.format) in LOSSY_CODECS
    cleaning = Cleaning(audio, wishes, entry.threads, entry.warn, is_lossy)
    entry.write_audio(cleaning.blocks(), audio.form)
    figures = cleaning.figures
    return figures | _review(audio, cleaning, wishes, moments, entry) if moments else figures


def _review(audio: AudioFile, cleaning: Cleaning, wishes: Wishes, count: int, entry: Entry) -> Record:
    from sparsekit.plots.figures import spectrogram_of
    from sparsekit.plots.report import thumbnails
    from sparsekit.tasks.clean.review import doubts, moments
    from sparsekit.tasks.clean.survey import Survey

    before, after = (
        each.figures(wishes.speech_model, entry.threads) for each in (cleaning.survey, Survey(cleaning))
    )
    louder = (block * cleaning.level.gain for block in audio.blocks())
    spectrograms = [spectrogram_of(blocks, audio.rate) for blocks in (louder, cleaning.blocks())]
    review = {
        "pictures": thumbnails([each.decibels() for each in spectrograms], audio.rate),
        "moments": [(start, _clips(clips, audio.rate)) for start, *clips in moments(audio, cleaning, count)],
    }
    extent = {"rate": audio.rate, "seconds": spectrograms[0].length / audio.rate}
    return {
        **extent,
        "before": before,
        "after": after,
        "doubts": doubts(cleaning.figures, before, after),
        "review": review,
    }


def _clips(signals: list[np.ndarray], rate: int) -> list[bytes]:
    """As MP3, which every browser plays. Both are turned down alike if either would clip."""
    import soxr

    from sparsekit.io.audio.writer import Storage, audio_writer

    peak, clips = max(1, *(abs(signal).max() for signal in signals)), []
    with tempfile.TemporaryDirectory(prefix="sparsekit-") as folder:
        for signal in signals:
            path = Path(folder, "clip.mp3")
            with audio_writer(path, AudioForm(_CLIP_RATE, 1), Storage(bitrate=_CLIP_KBPS)) as write:
                write(soxr.resample(signal / peak, rate, _CLIP_RATE)[:, None])
                write(signal[:1, None] * 0)  # MP3 cannot be empty
            clips.append(path.read_bytes())
    return clips


def _show(record: Record) -> None:
    words = {
        "declip": f"rebuilt {record['clipped_samples']:,} clipped samples",
        "declick": f"took out {record['clicks']:,} clicks",
        "hum": f"took out hum at {record['hum_hz'] or 0:.1f} Hz",
        "rumble": "took out rumble",
        "noise": f"removed {record['quiet_removed_db']:.0f} dB of noise in the quiet parts",
        "dereverb": "took out late echoes",
        "level": f"changed the level by {record['gain_db']:+.1f} dB",
    }
    say(f"{record['input']}: {'; '.join(words[step] for step in record['done']) or 'needed nothing'}")
