"""What the plots share: making and saving a figure, and a spectrogram of a recording of any length."""

import io
import warnings
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
from matplotlib import rc_context, rcdefaults
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import AutoLocator

from sparsekit.errors import SparsekitError
from sparsekit.text import printable
from sparsekit.transforms.stft import Stft

# Each format with the metadata that would stamp the time on it, and so change its bytes on every run.
_FORMATS: dict[str, dict[str, None] | None] = {
    "png": None,
    "svg": {"Date": None},
    "pdf": {"CreationDate": None},
    "jpg": None,
    "jpeg": None,
}
# A user's own settings, such as text.usetex, could break a plot or run their text as TeX.
rcdefaults()

SHOWN_DB = 80
_MOST_COLUMNS = 2048
_FRAME_SECONDS = 0.032
_SAMPLES_AT_ONCE = 1 << 17


def new_figure(width: float = 10, height: float = 6) -> Figure:
    """A figure of this size in inches. It needs no display and no pyplot, so threads can make their own."""
    return Figure(figsize=(width, height), dpi=120, layout="constrained")


def plain(text: object) -> str:
    """Users' text for a title or a legend, safe from mathtext and from what XML cannot hold."""
    return printable(text).replace("$", r"\$")


def figure_format(path: str | Path) -> str:
    """The format that a plot's name asks for. Call it before the work, to refuse a bad name early."""
    suffix = Path(path).suffix.lower().lstrip(".")
    if suffix not in _FORMATS:
        raise SparsekitError(f"cannot draw to {path}: end the plot's name in .png, .svg, .pdf or .jpg")
    return suffix


def render(figure: Figure, name: str | Path) -> bytes:
    """In the format of `name`'s suffix. The same figure gives the same bytes."""
    chosen, file = figure_format(name), io.BytesIO()
    with rc_context({"svg.hashsalt": "sparsekit"}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        figure.savefig(file, format=chosen, metadata=_FORMATS[chosen])
    return file.getvalue()


class Spectrogram:
    """Takes blocks of (samples, channels), and averages neighbouring frames to keep its size bounded."""

    def __init__(self, rate: int) -> None:
        self.rate = rate
        self.length = 0
        self._stft = Stft.lasting(_FRAME_SECONDS, rate)
        self._sums = np.zeros((_MOST_COLUMNS, self._stft.bins))
        self._counts = np.zeros(_MOST_COLUMNS)
        self._frames = 0
        self._frames_per_column = 1
        self._unframed: np.ndarray | None = None

    def add(self, block: np.ndarray) -> None:
        hop = self._stft.hop
        for start in range(0, len(block), _SAMPLES_AT_ONCE):
            before = np.zeros((hop, block.shape[1])) if self._unframed is None else self._unframed
            samples = np.concatenate([before, block[start : start + _SAMPLES_AT_ONCE]])
            whole = len(samples) // hop - 1
            spectrogram = self._stft.forward(samples.T)[:, 1 : 1 + whole]
            self._pool(np.mean(spectrogram.real**2 + spectrogram.imag**2, axis=0))
            self._unframed = samples[whole * hop :]
        self.length += len(block)

    def watch(self, blocks: Iterable[np.ndarray]) -> Iterator[np.ndarray]:
        """Pass blocks on, adding each."""
        for block in blocks:
            self.add(block)
            yield block

    def _pool(self, powers: np.ndarray) -> None:
        while self._frames + len(powers) > _MOST_COLUMNS * self._frames_per_column:
            for table in (self._sums, self._counts):
                table[: _MOST_COLUMNS // 2] = table[::2] + table[1::2]
                table[_MOST_COLUMNS // 2 :] = 0
            self._frames_per_column *= 2
        columns = (self._frames + np.arange(len(powers))) // self._frames_per_column
        np.add.at(self._sums, columns, powers)
        np.add.at(self._counts, columns, 1)
        self._frames += len(powers)

    def decibels(self) -> np.ndarray:
        """(bins, columns), where a full-scale sine has 0 dB."""
        used = max(1, np.count_nonzero(self._counts))
        powers = self._sums[:used] / np.maximum(self._counts[:used, None], 1)
        return 10 * np.log10(powers.T * (np.pi**2 / self._stft.size) + 1e-30)

    def draw(self, axes: Axes, title: object = "", top_db: float | None = None) -> float:
        """Draw with labelled axes and a colour bar. Gives the top of the scale, for other plots to share."""
        from librosa.display import specshow  # it takes two seconds to load

        levels = self.decibels()
        top = float(levels.max()) if top_db is None else top_db
        seconds = max(self.length, 1) / self.rate
        image = specshow(
            levels,
            x_coords=(np.arange(levels.shape[1]) + 0.5) * seconds / levels.shape[1],
            y_coords=np.linspace(0, self.rate / 2, len(levels)),
            y_axis="mel",
            ax=axes,
            cmap="magma",
            vmin=top - SHOWN_DB,
            vmax=top,
        )
        axes.set(xlim=(0, seconds), ylim=(0, self.rate / 2), xticks=[])
        axes.xaxis.set_major_locator(AutoLocator())
        axes.set(xlabel="Time (s)", ylabel="Frequency (Hz)", title=plain(title))
        axes.figure.colorbar(image, ax=axes, label="Level (dBFS)", pad=0.01)
        return top


def spectrogram_of(blocks: Iterable[np.ndarray], rate: int) -> Spectrogram:
    spectrogram = Spectrogram(rate)
    for block in blocks:
        spectrogram.add(block)
    return spectrogram
