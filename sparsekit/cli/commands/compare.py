"""`sparsekit compare`."""

import math
from functools import partial

import click

from sparsekit.cli.batch.entry import Entry, Record
from sparsekit.cli.batch.inputs import Search, as_path
from sparsekit.cli.batch.runner import Batch
from sparsekit.cli.options import AUDIO_SUFFIXES, batch_command
from sparsekit.errors import SparsekitError
from sparsekit.text import printable

EXAMPLES = """
sparsekit compare clean.wav denoised.wav
sparsekit compare clean.wav noisy.wav denoised.wav    # before and after
sparsekit compare clean/ denoised/ --json             # pairs files by name
sparsekit denoise noisy.wav -o - | sparsekit compare clean.wav -
"""


@batch_command(examples=EXAMPLES, metavar="ESTIMATE...")
@click.argument("reference", type=click.Path(exists=True, allow_dash=True))
@click.option(
    "--align", is_flag=True, help="Take out each estimate's delay, and trim both to what they share."
)
def compare(batch: Batch, reference: str, align: bool) -> None:
    """Measure recordings against a reference: SNR, SI-SDR and segmental SNR.

    All three are in dB, and higher is closer. SI-SDR forgives a change of level. Segmental SNR is the mean
    over 30 ms segments, each held between -10 and 35 dB, so quiet passages count as much as loud ones.

    If REFERENCE is a folder, each estimate is paired with the file of the same name in it, whatever its
    suffix. A pair must have the same rate and channels, and without --align the same length.
    """
    from sparsekit.io.places import is_stream

    piped = is_stream(as_path(reference))
    if piped and (len(batch.entries) > 1 or batch.scheduler or reference == batch.entries[0].name):
        raise click.UsageError("a piped reference can be read only once: save it to a file")
    search = Search(AUDIO_SUFFIXES, [])
    search.add_named([reference])
    references: dict[str, list[str]] = {}
    for path, relative in search.found:
        key = str(relative.with_suffix("")) if search.met_folder else ""
        references.setdefault(key, []).append(str(path.absolute() if batch.scheduler else path))
    batch.run(partial(_measure, references=references, align=align), _show, one_at_a_time=piped)


def _measure(entry: Entry, references: dict[str, list[str]], align: bool) -> Record:
    from sparsekit.io.audio.reader import AudioFile
    from sparsekit.measures import signals

    estimate = entry.open_audio(once=True)
    stem = entry.relative.with_suffix("")
    names = references.get("") or references.get(str(stem), [])
    if len(names) != 1:
        raise SparsekitError(f"the reference folder has {len(names)} recordings named {stem}: it needs one")
    reference = AudioFile(
        names[0], raw=entry.raw, once=True, warn=lambda text: entry.warn(f"{names[0]}: {text}")
    )
    comparison = signals.compare(reference, estimate, align)
    if math.isnan(comparison.snr_db):
        entry.warn("the reference is silent, so there is nothing to measure against")
    return {"reference": names[0], **comparison._asdict(), "identical": comparison.snr_db == math.inf}


def _show(record: Record) -> None:
    figures = "SNR {snr_db:.2f} dB, SI-SDR {si_sdr_db:.2f} dB, segmental SNR {segmental_snr_db:.2f} dB"
    text = "the same samples as the reference" if record["identical"] else figures.format(**record)
    click.echo(f"{printable(record['input'])}: {text}")
