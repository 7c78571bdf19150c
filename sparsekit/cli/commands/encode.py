"""`sparsekit encode`."""

from functools import partial
from typing import TYPE_CHECKING, Any

import click

from sparsekit.cli.batch.entry import Entry, Record
from sparsekit.cli.batch.runner import Batch
from sparsekit.cli.dictionary_options import atoms_in_option
from sparsekit.cli.messages import say
from sparsekit.cli.options import AUDIO, Number, as_usage_error, batch_command, side_output
from sparsekit.solvers.table import SOLVERS

if TYPE_CHECKING:
    from sparsekit.tasks.codec.encoding import Encoding

EXAMPLES = """
sparsekit encode song.wav -o song.npz
sparsekit encode song.wav --snr 20 --effort best --residual left-out.wav -o song.npz
sparsekit encode songs/ --bitrate 64 -o codes/
sparsekit encode talk.wav -d voice.npz --sparsity 8 --features activations.npz -o talk.npz
"""


@batch_command(examples=EXAMPLES, writes="npz")
@click.option(
    "--snr",
    type=Number(0, 100, min_open=True),
    metavar="DB",
    help="Stop at this SNR over the whole recording.  [default: 30, and 10 in each second]",
)
@click.option(
    "--bitrate",
    type=Number(0, min_open=True),
    metavar="KBPS",
    help="Quantise and compress to this many kbit/s.",
)
@click.option(
    "--effort",
    type=click.Choice(["fast", "normal", "best"]),
    help="More effort takes more time, and fewer atoms.  [default: normal]",
)
@click.option(
    "-d",
    "--dictionary",
    metavar="DICT",
    help="Code over this file, or a built-in such as gabor:256x1024.  [default: several MDCTs]",
)
@click.option(
    "--solver",
    type=click.Choice(list(SOLVERS)),
    metavar="NAME",
    help=f"With -d: {', '.join(SOLVERS)}.  [default: omp, or lasso with --penalty]",
)
@click.option("--sparsity", type=click.IntRange(1), metavar="S", help="With -d: the most atoms in a frame.")
@click.option("--penalty", type=Number(0), metavar="L", help="With -d: the weight of the sparsity term.")
@atoms_in_option
@side_output("--residual", kind=AUDIO, help="Also write the audio that the code leaves out.")
@side_output("--features", kind="npz", help="With -d: also write a frames-by-atoms array, with frame times.")
def encode(batch: Batch, dictionary: str | None, atoms_in: str | None, **choices: Any) -> None:
    """Write audio as a few atoms, in a code that `decode` turns back into audio."""
    from sparsekit.tasks.codec.encoding import Encoding

    if dictionary is not None:
        from sparsekit.io.stored.dictionaries import load_dictionary

        choices["dictionary"] = load_dictionary(dictionary, atoms_in=atoms_in)
    elif "features" in batch.destinations:
        raise click.UsageError("--features is for coding over a dictionary: give -d too")
    encoding = Encoding(**choices)
    with as_usage_error():
        encoding.check()
    batch.run(partial(_encode, encoding), _show)


def _encode(encoding: Encoding, entry: Entry) -> Record:
    from sparsekit.io.stored.codes import header_bytes, save_activations, save_code
    from sparsekit.tasks.codec.decode import Fidelity

    # The rounds of the pursuit take the time, and not the reading, so they move the bar.
    advance, entry.advance = entry.advance, (entry.advance if encoding.dictionary else lambda _: None)
    audio = entry.open_audio()
    header = partial(header_bytes, audio.form)
    code = encoding.encode(audio, entry.threads, entry.warn, header, advance)
    fidelity = Fidelity(audio, code, entry.threads)
    if "residual" in entry.outputs:
        with entry.audio_writer(audio.form, "residual") as write:
            for block in fidelity.residual():
                write(block)
    else:
        fidelity.measure()
    if encoding.dictionary and "features" in entry.outputs:
        from sparsekit.tasks.codec.activations import activations

        columns = code.channels * len(encoding.dictionary.require_atoms())
        save_activations(entry.target("features"), columns, activations(code))
    size = save_code(entry.target(), code, audio.form, entry.warn)
    kbps = size * 8 / 1000 * code.rate / code.length if code.length else None
    if encoding.bitrate and kbps and kbps > encoding.bitrate:
        entry.warn(f"at this length the file's header takes it to {kbps:.1f} kbit/s")
    return {
        "coefficients": code.count,
        "samples": code.length * code.channels,
        "snr_db": fidelity.snr,
        "worst_second_snr_db": fidelity.worst_second,
        "bytes": size,
        "kbps": kbps,
    }


def _show(record: Record) -> None:
    figures = f"{record['coefficients']:,} coefficients for {record['samples']:,} samples"
    if record["coefficients"]:
        figures += (
            f", SNR {record['snr_db']:.1f} dB (worst second {record['worst_second_snr_db']:.1f} dB)"
            f", {record['bytes'] / 1000:,.1f} kB"
        )
    say(f"{record['input']}: {figures}")
