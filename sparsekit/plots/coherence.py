"""A dictionary's inner products: as a matrix, as a histogram, and summed as the Babel function."""

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from sparsekit.measures.coherence import Report
from sparsekit.plots.figures import new_figure, plain


def plot_coherence(name: str, report: Report, picture: np.ndarray, counts: np.ndarray) -> Figure:
    """`picture` and `counts` are from `measures.gram.overview`."""
    figure = new_figure(14, 4.4)
    figure.suptitle(f"{plain(name)}: {report['atoms']} atoms of dimension {report['dimension']}")
    matrix, histogram, babel = figure.subplots(1, 3)
    mutual, label = report["mutual_coherence"], "Magnitude of inner product"

    end = report["atoms"] - len(report["zero_atoms"]) - 0.5
    image = matrix.imshow(picture, "magma", vmin=0, vmax=max(mutual, 0.01), extent=(-0.5, end, end, -0.5))
    pooled = ", maxima of blocks" if len(picture) < end else ""
    title = (
        "Largest product over all shifts"
        if report["shift_invariant"]
        else f"Gram matrix (no diagonal{pooled})"
    )
    matrix.set(title=title, xlabel="Atom", ylabel="Atom")
    figure.colorbar(image, ax=matrix, label=label)

    histogram.stairs(counts, np.linspace(0, 1, len(counts) + 1), fill=True)
    if not report["shift_invariant"]:
        histogram.axvline(
            report["welch_bound"], color="C2", label=f"Welch bound, {report['welch_bound']:.3f}"
        )
    histogram.axvline(mutual, color="C3", linestyle="--", label=f"Mutual coherence, {mutual:.3f}")
    histogram.set(ylim=(0.5, 30 * max(1, counts.max())), xlim=(-0.01, min(1.02, 0.05 + 1.3 * mutual)))
    histogram.set(title="Pairs of atoms", xlabel=label, ylabel="Pairs", yscale="log")
    histogram.legend(loc="upper right", framealpha=1)

    cumulative = report["cumulative_coherence"]
    babel.plot(range(1, len(cumulative) + 1), cumulative, ".-", label="Cumulative coherence")
    babel.axhline(1, color="C3", linestyle="--", label="Below 1: sure to be independent")
    babel.set(title="Babel function", xlabel="Other atoms", ylabel="Largest sum of inner products", ylim=0)
    babel.legend()
    for axis in (matrix.xaxis, matrix.yaxis, babel.xaxis):
        axis.set_major_locator(MaxNLocator("auto", integer=True))
    return figure
