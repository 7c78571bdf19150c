"""The reports of `coherence` for people, side by side, and as CSV."""

import csv
import math
import shutil
import sys
import textwrap
from collections.abc import Iterator, Sequence

import click

from sparsekit.cli.batch.entry import Record
from sparsekit.text import printable, spreadsheet_text

_NOTHING = "-"
_LISTED = 6
_BABEL_SHOWN = (2, 4, 8, 16, 32)
_CSV_FIGURES = (
    "dimension",
    "atoms",
    "rank",
    "mutual_coherence",
    "welch_bound",
    "welch_ratio",
    "mean_coherence",
)

type Row = tuple[str, str, str]  # section, label, value


def _some(items: Sequence[object], most: int = _LISTED) -> str:
    shown = ["/".join(map(str, item)) if isinstance(item, list) else str(item) for item in items[:most]]
    return " ".join(shown) + (" ..." if len(items) > most else "") or "none"


def _atoms(count: int) -> str:
    return f"{count} atom{'s' * (count != 1)}"


def _between(lower: float, upper: float) -> str:
    return f"{lower}" if lower == upper else f"{lower} to {upper}"


def _number(value: float | None) -> str:
    if value is None:
        return _NOTHING
    return f"{value:.4f}" if math.isfinite(value) else "none: dependent"


def _coherence_rows(report: Record) -> Iterator[Row]:
    section, (low, high) = "Size", report["frame_bounds"]
    kinds = [kind.replace("_", "-") for kind in ("complex", "shift_invariant", "normalised") if report[kind]]
    yield section, "Atoms", ", ".join([str(report["atoms"]), *kinds])
    yield section, "Dimension", str(report["dimension"])
    yield section, "Rank", str(report["rank"] or _NOTHING)
    yield section, "Frame bounds", f"{low:.4g}, {high:.4g}"
    section = "Coherence: 0 is orthogonal, 1 is identical"
    yield section, "Mutual (the closest pair)", _number(report["mutual_coherence"])
    yield section, "That pair", _some(report["most_coherent_pair"] or [])
    if report["shift_invariant"]:
        yield section, "Between different atoms", _number(report["between_atoms"])
    yield section, "Welch bound (the least possible)", _number(report["welch_bound"])
    yield section, "Mutual over Welch", f"{report['welch_ratio']:.2f}" if report["welch_ratio"] else _NOTHING
    yield section, "Mean over all pairs", _number(report["mean_coherence"])
    cumulative = dict(enumerate(map(_number, report["cumulative_coherence"]), 1))
    for count in _BABEL_SHOWN:
        yield section, f"Cumulative, {_atoms(count)}", cumulative.get(count, _NOTHING)
    yield section, "Zero atoms", _some(report["zero_atoms"])
    yield section, "Duplicates", _some(report["duplicates"], 2)
    yield section, "Near-duplicates (0.99 or more)", _some(report["near_duplicates"], 2)


def _recovery_rows(report: Record) -> Iterator[Row]:
    section, spark = "Spark: the fewest atoms that are dependent", report["spark"]
    yield section, "Tolerance", f"{spark['tolerance']:g}"
    if spark["upper"] is None:
        yield section, "Spark", "none: independent"
    else:
        yield section, "Spark", _between(spark["lower"], spark["upper"]) + ", exact" * spark["exact"]
        yield section, "Lower bound from", spark["lower_from"]
    if spark["witness"]:
        yield section, "Witness", _some(spark["witness"])
        yield section, "Its smallest singular value", f"{spark['smallest_singular_value']:.1e}"
    for constant in report["restricted_isometry"]:
        # An interval is rounded outwards, so that it still holds.
        lower, upper = (
            math.floor(constant["lower"] * 1e4 + 1e-6) / 1e4,
            math.ceil(constant["upper"] * 1e4 - 1e-6) / 1e4,
        )
        value = _number(constant["lower"]) if constant["exact"] else f"{lower:.4f} to {upper:.4f}"
        yield "Restricted isometry constant: lower is better", _atoms(constant["sparsity"]), value
    section, sure = "Guaranteed for every code of up to this many atoms", report["guarantees"]
    yield section, "It is unique", _between(sure["unique"], sure["unique_at_most"])
    yield section, "OMP finds it", str(sure["omp"])
    yield section, "Basis pursuit finds it", str(sure["basis_pursuit"])


def _asked_rows(report: Record) -> Iterator[Row]:
    if cross := report.get("against"):
        section = "Against the other dictionary: lower separates better"
        yield section, "Cross-coherence", _number(cross["coherence"])
        yield section, "That pair (this, other)", _some(cross["pair"])
        yield section, "Mean of each atom's best match", _number(cross["mean_best_match"])
    section = "Exact recovery coefficient: recovery is sure above 0"
    if support := report.get("support"):
        yield section, f"Support {_some(support['atoms'])}", _number(support["recovery_coefficient"])
    if code := report.get("code"):
        yield section, "Frames of the code", f"{code['supports']}, {code['share_sure']:.1%} sure"
        yield section, "Median", _number(code["median"])
        yield section, "Worst", _number(code["worst"])
    if trials := report.get("trials"):
        section = f"Recovered in {trials['count']} trials: by OMP ({trials['omp_rule']}), by basis pursuit"
        for row in trials["recovered"]:
            yield section, _atoms(row["sparsity"]), f"{row['omp']:4.0%}, {row['basis_pursuit']:4.0%}"
    if audio := report.get("on"):
        # By samples and not by frames, so that dictionaries with atoms of other lengths can be compared.
        section, size = "SNR on the audio, with one atom for every so many samples", report["dimension"]
        yield (
            section,
            "Coded by",
            "MP, all shifts" if report["shift_invariant"] else f"OMP, {audio['omp_rule']}",
        )
        for row in audio["errors"]:
            samples = (size if size % 2 else size // 2) / row["sparsity"]
            yield section, f"Every {samples:.4g}", f"{row['snr_db']:.1f} dB"


def _meaning(report: Record) -> Iterator[str]:
    mutual, spark, sure = report["mutual_coherence"], report["spark"], report["guarantees"]
    if report["zero_atoms"] or report["duplicates"]:
        yield "It has zero or repeated atoms, so codes are not unique until those are removed."
    elif spark["upper"] is None:
        yield "Its atoms are independent, so every code is unique."
    else:
        likeness = "almost the same" if mutual >= 0.9 else "much alike" if mutual >= 0.5 else "well apart"
        yield f"Its closest atoms are {likeness}."
        yield f"A code of up to {_atoms(sure['unique'])} is sure to be the only one so sparse,"
        yield f"and OMP and basis pursuit are sure to find one of up to {_atoms(sure['omp'])}."
        if report["shift_invariant"]:
            yield "An atom at another start counts as another atom, and may be its own closest."
        elif "trials" not in report:
            yield "That is the worst case: --trials 100 shows the usual one."
    if report["rank"] and report["rank"] < report["dimension"]:
        yield f"It spans only {report['rank']} of the {report['dimension']} dimensions."
    if spark["cut_short"]:
        yield "The time limit cut the search for the spark short, so only its bounds are known."
    if doubtful := spark["doubtful"]:
        value = doubtful["smallest_singular_value"]
        cause = "which can be chance" if value < spark["tolerance"] else "which --tolerance 1e-6 would count"
        yield f"Atoms {_some(doubtful['atoms'])} are within {value:.1e} of dependent, {cause}."


def print_table(reports: list[Record]) -> None:
    width = shutil.get_terminal_size((100, 0)).columns
    names = [printable(report["input"]) for report in reports]
    sections: dict[str, dict[str, list[str]]] = {}
    for place, report in enumerate(reports):
        for section, label, value in (
            *_coherence_rows(report),
            *_recovery_rows(report),
            *_asked_rows(report),
        ):
            sections.setdefault(section, {}).setdefault(label, [_NOTHING] * len(reports))[place] = value
    rows = [["", *names], *([label, *values] for rows in sections.values() for label, values in rows.items())]
    label_width, *widths = (max(map(len, column)) + 3 for column in zip(*rows, strict=True))
    step = max(1, (width - label_width) // max(widths))
    for own in (slice(start, start + step) for start in range(0, len(reports), step)):

        def line(label: str, values: list[str], own: slice = own) -> str:
            cells = map(str.ljust, values[own], widths[own], strict=True)
            return f"  {label:{label_width}}{''.join(cells)}".rstrip()

        click.secho(line("", names), bold=True)
        for section, table in sections.items():
            if any(set(values[own]) != {_NOTHING} for values in table.values()):
                click.secho(section, bold=True)
                click.echo("\n".join(line(label, values) for label, values in table.items()))
        for name, report in zip(names[own], reports[own], strict=True):
            click.echo(
                "\n"
                + textwrap.fill(
                    f"{name}: {' '.join(_meaning(report))}", min(width, 100), break_on_hyphens=False
                )
            )
        click.echo(nl=own.stop < len(reports))


def _flat(report: Record) -> Record:
    """The single numbers of a report, and those of its tables under their sparsities."""
    row = {"input": report["input"], **{name: report[name] for name in _CSV_FIGURES}}
    row["frame_lower"], row["frame_upper"] = report["frame_bounds"]
    for group in ("spark", "guarantees", "against", "support", "code", "trials", "on"):
        for name, value in report.get(group, {}).items():
            if name in ("recovered", "errors"):
                row |= {
                    f"{group}_{key}_{each['sparsity']}": each[key] for each in value for key in list(each)[1:]
                }
            elif name != "doubtful":
                row[f"{group}_{name}"] = " ".join(map(str, value)) if isinstance(value, list) else value
    return row


def print_csv(reports: list[Record]) -> None:
    rows = [_flat(report) for report in reports]
    writer = csv.DictWriter(
        sys.stdout, list({name: None for row in rows for name in row}), lineterminator="\n"
    )
    writer.writeheader()
    writer.writerows({name: _cell(value) for name, value in row.items()} for row in rows)
    sys.stdout.flush()


def _cell(value: object) -> object:
    return spreadsheet_text(printable(value)) if isinstance(value, str) else value
