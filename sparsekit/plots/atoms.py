"""Pictures of atoms: a code's in time and frequency, and a dictionary's or a model's as a sorted sheet."""

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from sparsekit.models.code import Code
from sparsekit.models.dictionary import Dictionary
from sparsekit.models.rows import unit_rows
from sparsekit.plots.figures import new_figure, plain, spectrogram_of
from sparsekit.tasks.codec.decode import decode
from sparsekit.tasks.codec.selection import Selection, select

_MOST_ATOMS_DRAWN = 30_000
_MOST_ROWS, _WAVEFORMS = 1024, 24
_SHOWN_DB = 50


def code_figure(code: Code, name: str) -> Figure:
    """The spectrogram of the decoded audio, beside a tile for each atom, coloured by its length."""
    figure = new_figure(14, 5.5)
    left, right = figure.subplots(1, 2, sharex=True, sharey=True)
    spectrogram_of(decode(code), code.rate).draw(left, f"{name}, decoded")
    strongest, count = select(code, Selection(strongest=_MOST_ATOMS_DRAWN)), code.count
    title = f"{count:,} atoms" + f", the {_MOST_ATOMS_DRAWN:,} strongest drawn" * (count > _MOST_ATOMS_DRAWN)
    right.set(xlabel="Time (s)", ylabel="Frequency (Hz)", title=title)
    right.tick_params(labelleft=True)
    if not count:
        return figure
    atoms = np.concatenate([np.stack(piece) for piece in strongest.atoms()], axis=1)
    times, frequencies, sizes, values = atoms[:, np.argsort(np.abs(atoms[3]))]
    # An MDCT's tiles, half the atom's length by one bin, cover the plane once.
    corners = np.array([[-1, -1], [1, -1], [1, 1], [-1, 1]]) * np.c_[sizes / 4, 0.5 / sizes][:, None]
    lengths, kinds = np.unique(code.size_classes(sizes), return_inverse=True)
    palette = colormaps["turbo"](np.linspace(0.95, 0.05, len(lengths)))
    colours = palette[kinds]
    colours[:, 3] = np.clip(1 + 20 * np.log10(np.abs(values / values[-1]) + 1e-30) / _SHOWN_DB, 0.15, 1)
    tiles = corners + np.c_[times, frequencies][:, None]
    right.add_collection(
        PolyCollection(list(tiles), facecolors=colours, edgecolors=colours, linewidths=0.4, rasterized=True),
        autolim=False,
    )
    keys = [
        Patch(color=colour, label=f"{1000 * size:.3g} ms")
        for colour, size in zip(palette, lengths, strict=True)
    ]
    right.legend(handles=keys, title="Length", loc="upper left", bbox_to_anchor=(1, 1))
    right.set_ylim(0, min(code.rate / 2, 1.2 * np.quantile(frequencies + 0.5 / sizes, 0.99)))
    return figure


def dictionary_figure(dictionary: Dictionary, name: str) -> Figure:
    atoms, spectra, rate = dictionary.atoms, dictionary.spectra, dictionary.rate
    count = 2 * (atoms is not None) + (spectra is not None)
    figure = new_figure(1 + 4.5 * count, 7)
    figure.suptitle(plain(name))
    panels = list(figure.subplots(1, count, squeeze=False)[0])
    if atoms is not None:
        atoms = unit_rows(atoms[:: -(-len(atoms) // _MOST_ROWS)].real)[0]
        magnitudes = np.abs(np.fft.rfft(atoms, 2 * atoms.shape[1]))
        _waveforms(panels[0], atoms[np.argsort(magnitudes.argmax(axis=1), kind="stable")], rate)
        frequencies = np.linspace(0, (rate or 1) / 2, magnitudes.shape[1])
        _sheet(panels[1], _decibels(magnitudes), frequencies, "Waveform atoms' spectra", in_hertz=bool(rate))
    if spectra is not None:
        means = spectra.atoms[:: -(-len(spectra.atoms) // _MOST_ROWS)].mean(axis=1)
        _sheet(panels[-1], _decibels(means), spectra.bands.frequencies, "Non-negative spectra")
    return figure


def model_figure(atoms: np.ndarray, frequencies: np.ndarray, name: str) -> Figure:
    """Signed atoms, over bands at these frequencies in Hz."""
    figure = new_figure(8, 7)
    atoms = atoms[:: -(-len(atoms) // _MOST_ROWS)]
    peaks = np.abs(atoms).max(axis=1, keepdims=True)
    _sheet(figure.subplots(), atoms / np.where(peaks > 0, peaks, 1), frequencies, plain(name), signed=True)
    return figure


def _decibels(magnitudes: np.ndarray) -> np.ndarray:
    peaks = magnitudes.max(axis=1, keepdims=True)
    return 20 * np.log10(magnitudes / np.where(peaks > 0, peaks, 1) + 1e-10)


def _waveforms(axes: Axes, atoms: np.ndarray, rate: int | None) -> None:
    shown = np.unique(np.linspace(0, len(atoms) - 1, _WAVEFORMS).astype(int))
    times = np.arange(atoms.shape[1]) * (1000 / rate if rate else 1)
    for row, atom in enumerate(atoms[shown]):
        axes.plot(times, row + 0.45 * atom / (np.abs(atom).max() or 1), linewidth=0.7, color="black")
    axes.set_yticks(range(len(shown)), map(str, shown))
    axes.set(
        xlabel="Time (ms)" if rate else "Time (samples)",
        ylabel="Atom (rank by peak frequency)",
        title=f"{len(shown)} of the waveform atoms",
    )


def _sheet(
    axes: Axes, rows: np.ndarray, places: np.ndarray, title: str, in_hertz: bool = True, signed: bool = False
) -> None:
    order = np.argsort((np.abs(rows) if signed else rows).argmax(axis=1), kind="stable")
    low, high, colours = (-1, 1, "RdBu_r") if signed else (-_SHOWN_DB, 0, "magma")
    mesh = axes.pcolormesh(places, np.arange(len(rows)), rows[order], vmin=low, vmax=high, cmap=colours)
    mesh.set_rasterized(True)
    unit = "Hz" if in_hertz else "cycles per sample"
    axes.set(xlabel=f"Frequency ({unit})", ylabel="Atom (rank by peak)", title=title)
    axes.figure.colorbar(
        mesh, ax=axes, label="Weight (of its peak)" if signed else "Level (dB under its peak)"
    )
