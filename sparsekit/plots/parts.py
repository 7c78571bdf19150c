"""The spectrograms of a mixture and its parts, on one scale."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np
from matplotlib.figure import Figure

from sparsekit.plots.figures import Spectrogram, new_figure

_PANEL_INCHES = 2.2


class PartsPlot:
    """Takes blocks as they pass, in bounded memory."""

    def __init__(self, mixture: str, names: Sequence[str], rate: int) -> None:
        self._titles = [mixture, *names]
        self._spectrograms = [Spectrogram(rate) for _ in self._titles]

    def add(self, parts: Sequence[np.ndarray] | np.ndarray) -> None:
        """A block of each part, as (samples, channels)."""
        for spectrogram, audio in zip(self._spectrograms, [np.sum(parts, axis=0), *parts], strict=True):
            spectrogram.add(audio)

    def watch(self, blocks: Iterable[np.ndarray]) -> Iterator[np.ndarray]:
        """Pass blocks of (parts, samples, channels) on, adding each."""
        for block in blocks:
            self.add(block)
            yield block

    def figure(self) -> Figure:
        figure = new_figure(10, _PANEL_INCHES * len(self._titles))
        top_db = None
        panels = figure.subplots(len(self._titles), sharex=True)
        for axes, spectrogram, title in zip(panels, self._spectrograms, self._titles, strict=True):
            top_db = spectrogram.draw(axes, title, top_db)
            axes.label_outer()
        return figure
