"""A recording's spectrogram over a timeline of its events."""

from collections.abc import Sequence

from matplotlib.figure import Figure

from sparsekit.plots.figures import Spectrogram, new_figure, plain


def events_figure(
    title: str, spectrogram: Spectrogram, labels: Sequence[str], events: Sequence[tuple[float, float, str]]
) -> Figure:
    inches = [3, 0.3 * len(labels) + 0.2]
    figure = new_figure(10, sum(inches) + 0.8)
    above, below = figure.subplots(2, sharex=True, height_ratios=inches)
    spectrogram.draw(above, title)
    above.label_outer()
    for row, label in enumerate(labels):
        spans = [(start, end - start) for start, end, text in events if text == label]
        below.broken_barh(spans, (row - 0.35, 0.7), color=f"C{row}")
    below.set_yticks(range(len(labels)), map(plain, labels))
    below.set(xlabel="Time (s)", ylim=(len(labels) - 0.5, -0.5))
    return figure
