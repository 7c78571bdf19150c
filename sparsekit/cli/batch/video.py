"""Run a job that writes audio on each sound track of a video, and put the results back beside its picture."""

import tempfile
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from sparsekit.cli.batch.entry import Entry, Job, Record
from sparsekit.io.audio.form import VIDEO_CONTAINERS, output_suffix
from sparsekit.io.outputs import new_file

if TYPE_CHECKING:
    import numpy as np

    from sparsekit.io.audio.reader import AudioFile


def keeping_video(job: Job, entry: Entry) -> Record | None:
    """The record and any side outputs are those of the first track that is worked on."""
    suffix = output_suffix(entry.output, entry.format)
    if suffix not in VIDEO_CONTAINERS:
        return job(entry)
    from sparsekit.io.audio.reader import AudioFile
    from sparsekit.io.audio.writer import Storage, stored_form
    from sparsekit.io.media.video import Sound, has_more_than_sound, replace_sound

    first = replace(entry, track=entry.track or 1).open_audio()
    if not first.is_by_ffmpeg or not has_more_than_sound(first.file):
        return job(replace(entry, opened=first))
    records: list[Record] = []
    sounds = {}
    with tempfile.TemporaryDirectory(prefix="sparsekit-") as folder:
        for number in [entry.track] if entry.track else range(1, first.tracks + 1):
            audio = replace(entry, input=first.file, track=number).open_audio() if records else first
            form = stored_form(audio.form, suffix, Storage(None, entry.subtype, entry.bitrate), entry.warn)
            path = Path(folder, f"{number}.wav")
            outputs = {**({} if records else entry.outputs), "output": path}
            records.append(
                job(replace(entry, opened=audio, outputs=outputs, format=None, final_form=form)) or {}
            )
            sounds[number] = Sound(_resampled(AudioFile(path), form.rate), form, audio.start)
        with new_file(entry.target()) as file:
            replace_sound(first.file, sounds, file, VIDEO_CONTAINERS[suffix], entry.warn)
    return {**records[0], "tracks": list(sounds)}


def _resampled(audio: AudioFile, rate: int) -> Iterator[np.ndarray]:
    from sparsekit.io.audio.writer import resampler

    resample = resampler(audio.form, rate)
    yield from map(resample, audio.blocks())
    yield resample(None)
