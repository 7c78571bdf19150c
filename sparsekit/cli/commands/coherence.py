"""`sparsekit coherence`."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from sparsekit.cli.batch.entry import Entry, Record, save_figure
from sparsekit.cli.batch.inputs import Search
from sparsekit.cli.batch.runner import Batch
from sparsekit.cli.commands.coherence_text import print_csv, print_table
from sparsekit.cli.dictionary_options import atoms_in_option
from sparsekit.cli.messages import say
from sparsekit.cli.options import AUDIO_SUFFIXES, Number, batch_command, side_output
from sparsekit.io.kinds import MATRIX_SUFFIXES

if TYPE_CHECKING:
    from sparsekit.measures.study import Study

GATE_STATUS = 3
EXAMPLES = """
sparsekit coherence voice.npz
sparsekit coherence dirac+dct:64 gabor:64x256 --trials 100    # side by side
sparsekit coherence D.mat --atoms-in columns --plot gram.png
sparsekit coherence voice.npz --on speech/ --against noise.npz
sparsekit coherence voice.npz --time-limit 0 --fail-above 0.99 --json | jq .spark
"""


def _parse_support(ctx: click.Context, param: click.Parameter, text: str | None) -> list[int] | None:
    try:
        return None if text is None else [int(word) for word in text.replace(",", " ").split()]
    except ValueError:
        raise click.BadParameter(f"{text!r} is not a list of atoms, such as 0,5,12") from None


@batch_command(examples=EXAMPLES, reads=MATRIX_SUFFIXES, metavar="DICT...")
@click.option(
    "--time-limit",
    type=Number(0),
    default=10,
    show_default=True,
    metavar="SECONDS",
    help="For each dictionary's searches, --trials and --on. 0 leaves the bounds from coherence and rank.",
)
@click.option(
    "--tolerance",
    type=Number(1e-13, 0.1),
    default=1e-10,
    show_default=True,
    help="Atoms are dependent if their smallest singular value is under this.",
)
@click.option(
    "--max-sparsity",
    type=click.IntRange(2, 32),
    default=8,
    show_default=True,
    metavar="S",
    help="The last restricted isometry constant to give.",
)
@atoms_in_option
@click.option(
    "--set",
    "atom_set",
    type=click.Choice(["waveforms", "spectra"]),
    help="Which atoms of a learned dictionary.  [default: its waveforms, if any]",
)
@click.option("--against", metavar="DICT", help="Also give the cross-coherence with this dictionary.")
@click.option(
    "--support",
    callback=_parse_support,
    metavar="I,J,...",
    help="The exact recovery coefficient of these atoms, counted from 0.",
)
@click.option(
    "--code",
    type=click.Path(exists=True, dir_okay=False),
    help="The same for the frames of this code, from `encode -d`.",
)
@click.option(
    "--trials",
    type=click.IntRange(0, 1_000_000),
    default=0,
    metavar="N",
    help="Try to recover N random codes of each sparsity.",
)
@click.option(
    "--on",
    type=click.Path(exists=True),
    multiple=True,
    metavar="AUDIO",
    help="Measure error against sparsity on this file or folder.",
)
@click.option(
    "--solver",
    "omp",
    type=click.Choice(["omp", "omp-textbook"]),
    default="omp",
    show_default=True,
    help="The rule of OMP for --trials and --on.",
)
@click.option("--seed", type=click.IntRange(0), default=0, metavar="N", help="For --trials and --on.")
@side_output("--plot", kind="png", help="Draw the Gram matrix, its histogram and the Babel function.")
@click.option(
    "--fail-above",
    type=Number(0, 1),
    metavar="MU",
    help=f"Exit with {GATE_STATUS} if a mutual coherence is above this.",
)
@click.option("--csv", is_flag=True, help="Print the main figures as CSV, a row for each dictionary.")
def coherence(
    batch: Batch,
    atoms_in: str | None,
    atom_set: str | None,
    against: str | None,
    code: str | None,
    on: tuple[str, ...],
    fail_above: float | None,
    csv: bool,
    **questions: Any,
) -> None:
    """Report how alike a dictionary's atoms are, its spark, and which codes can be recovered.

    DICT is a file from learn-dict, a built-in name such as gabor:256x1024, `speech` for the denoiser's model,
    or a real or complex matrix in .npy, .npz, .mat or .csv. A figure that could only be bounded is given as
    an interval.
    """
    from sparsekit.io.contents import load_measurable
    from sparsekit.measures.coherence import Questions
    from sparsekit.measures.study import Study

    if csv and batch.json:
        raise click.UsageError("--csv and --json both need standard output: give one")
    other = load_measurable(against, atoms_in) if against else None
    search = Search(AUDIO_SUFFIXES, [])
    search.add_named(on)
    recordings = [found.path.absolute() if batch.scheduler else found.path for found in search.found]
    if on and not recordings:
        raise click.UsageError(f"--on {', '.join(on)} holds no audio")
    code_path = Path(code).absolute() if code else None
    job = partial(_measure, Study(Questions(**questions), atom_set, other), atoms_in, code_path, recordings)
    records = batch.run(job, one_at_a_time=True)
    if records and not batch.json:
        (print_csv if csv else print_table)(records)
    # The margin keeps a coherence that is at the limit, give or take rounding, within it.
    above = [
        each for each in records if fail_above is not None and each["mutual_coherence"] > fail_above + 1e-12
    ]
    for record in above:
        say(f"{record['input']}: mutual coherence {record['mutual_coherence']:.6g} is above {fail_above}")
    if above and not batch.counts["failed"]:
        raise click.exceptions.Exit(GATE_STATUS)


def _measure(
    study: Study, atoms_in: str | None, code: Path | None, recordings: list[Path], entry: Entry
) -> Record:
    from sparsekit.io.audio.reader import AudioFile
    from sparsekit.io.contents import load_measurable
    from sparsekit.io.stored.codes import load_code

    files = (AudioFile(path, once=True, warn=entry.warn) for path in recordings)
    figures, overview = study.of(
        load_measurable(entry.input, atoms_in),
        code=load_code(code)[0] if code else None,
        recordings=files if recordings else None,
        threads=entry.threads,
        warn=entry.warn,
        advance=entry.advance,
    )
    if "plot" in entry.outputs:
        from sparsekit.plots.coherence import plot_coherence

        figure = plot_coherence(entry.name, figures, *overview())
        save_figure(figure, entry.target("plot"))
    return figures
