"""Learn atoms that may start at any sample (Smith and Lewicki, 2006), as in convolutional K-SVD.

Each round codes a fresh batch of the audio. Each atom then moves towards the mean of what the residual holds
where it was used, and is centred in its frame, so that it has room to grow both ways.
"""

from collections.abc import Iterator

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import fft

from sparsekit.learn.frames import levelled_excerpts
from sparsekit.learn.waveforms import Learned
from sparsekit.models.rows import unit_rows
from sparsekit.solvers.shift_pursuit import Placed, ShiftPursuit, add_placed
from sparsekit.threads import ordered_map
from sparsekit.transforms.blocks import energy
from sparsekit.transforms.shifts import Correlator
from sparsekit.transforms.tracking import running_mean

USUAL_ATOMS, USUAL_ROUNDS = 96, 80
_PIECE, _BATCH_PIECES = 1 << 15, 10
_ERROR = 0.03  # the share of the energy that a batch's code leaves, unless it would be too dense
_ERROR_POWER = 1.4  # of the threshold, which the error follows
_STEERING = 0.6  # how much of the way to its target the threshold goes, since batches differ
# Very sparse codes at first make each atom take a whole shape, where dense ones would let it be a part.
_FIRST_DENSITY, _THICKENING = 1 / 40, 0.4  # shares of the sparsity, and of the rounds
_MEMORY = 0.8
_DOUBT, _NEIGHBOURS = 0.6, 4
# In this share of the rounds a shape gets an atom if it holds this share of the error.
_REPLACING, _MISSED = 0.7, 0.05


def learn_shifted(
    excerpts: list[np.ndarray],
    count: int,
    size: int,
    *,
    sparsity: int,
    iterations: int,
    rng: np.random.Generator,
    init: np.ndarray | None = None,
    threads: int | None = None,
) -> Iterator[tuple[Learned, float]]:
    """Yields each round's `count` atoms of `size` samples, and how many its code took in each `size` samples.

    The threshold is steered to hold the error steady, with up to `sparsity` atoms. So what learning lowers is
    their number.
    """
    audio = np.concatenate(levelled_excerpts(excerpts, size // 4), dtype=np.float32)
    pieces = [np.pad(each, size) for each in np.array_split(audio, -(-len(audio) // _PIECE)) if each.any()]
    atoms = _first_atoms(audio, count, size, rng) if init is None else unit_rows(init)[0].astype(np.float32)
    errors: list[float] = []
    uses, threshold = np.zeros(count), size**0.5 / 8
    for turn, batch in zip(range(iterations + 1), _batches(pieces, rng), strict=False):
        pursuit, progress = ShiftPursuit(atoms), turn / max(iterations, 1)
        placed, residual = _code(pursuit, batch, threshold, threads)
        errors.append(energy(residual) / sum(map(energy, batch)))
        density = (len(placed.values) + 1) * size / (len(residual) - 2 * size * len(batch))
        yield Learned(atoms, list(errors), errors[-1]), density

        allowed = sparsity * _FIRST_DENSITY ** max(0, 1 - progress / _THICKENING if init is None else 0)
        change = max((_ERROR / max(errors[-1], 1e-9)) ** (1 / _ERROR_POWER), density / allowed)
        threshold *= np.clip(change**_STEERING, 0.3, 3)
        # Late rounds remember more, so that the atoms come to rest on all the audio and not the last batch.
        atoms, uses = atoms.copy(), uses * _MEMORY * progress
        _improve(atoms, placed, residual, uses)
        if progress < _REPLACING:
            _replace_weakest(atoms, pursuit.peaks, residual, uses, threshold)


def _batches(pieces: list[np.ndarray], rng: np.random.Generator) -> Iterator[list[np.ndarray]]:
    while True:
        for batch in np.array_split(rng.permutation(len(pieces)), max(1, len(pieces) // _BATCH_PIECES)):
            yield [pieces[index] for index in batch]


def _first_atoms(audio: np.ndarray, count: int, size: int, rng: np.random.Generator) -> np.ndarray:
    """Short and long tones that glide a little, crowded where the audio has power."""
    frames = sliding_window_view(np.pad(audio, size), size)[:: max(size, len(audio) // 2000)]
    density = np.mean(np.abs(np.fft.rfft(frames * np.hanning(size + 2)[1:-1])) ** 2, axis=0) ** 0.5
    shares = np.r_[0, np.cumsum(density + 1e-9)]
    cycles = np.interp(
        (np.arange(count) + 0.5) / count, shares / shares[-1], np.linspace(0, 0.5, len(shares))
    )
    times = np.arange(size) - size / 2
    widths = size / 4 * 0.5 ** np.resize([0, 1, 0, 2, 0.5, 3.5], count)[:, None]
    glides = rng.normal(0, 0.03, (count, 1)) * times**2 / size
    phases = cycles[:, None] * (times + glides) + rng.random((count, 1))
    return unit_rows(np.exp(-((times / widths) ** 2) / 2) * np.cos(2 * np.pi * phases))[0].astype(np.float32)


def _code(
    pursuit: ShiftPursuit, batch: list[np.ndarray], threshold: float, threads: int | None
) -> tuple[Placed, np.ndarray]:
    """The code and the residual of the pieces, laid end to end."""
    codes, residuals = zip(
        *ordered_map(lambda piece: pursuit.code(piece, threshold), batch, threads), strict=True
    )
    firsts = np.cumsum([0, *map(len, batch[:-1])])
    moved = [code._replace(starts=code.starts + first) for code, first in zip(codes, firsts, strict=True)]
    return Placed(*map(np.concatenate, zip(*moved, strict=True))), np.concatenate(residuals, dtype=np.float32)


def _improve(atoms: np.ndarray, placed: Placed, residual: np.ndarray, uses: np.ndarray) -> None:
    """Move each atom in turn, and keep the residual and each atom's summed squared values up to date."""
    size = atoms.shape[1]
    windows = sliding_window_view(residual, size)
    for index, atom in enumerate(atoms):
        own = placed.atoms == index
        if not own.any():
            continue
        starts, values = placed.starts[own], placed.values[own]
        uses[index] += values @ values
        step = (_agreed(values[:, None] * windows[starts]) / uses[index]).astype(np.float32)
        add_placed(residual, step[None], starts, np.zeros_like(starts), -values)
        atom[:] = _centred(atom + step)


def _agreed(pulls: np.ndarray) -> np.ndarray:
    """The sum of the rows, less at frequencies where it is no more than rows of chance would add up to.

    An atom with few uses would otherwise learn their noise by heart.
    """
    spectra = fft.rfft(pulls)
    total, chance = spectra.sum(axis=0), np.sum(np.abs(spectra) ** 2, axis=0)
    power, chance = (running_mean(each, _NEIGHBOURS) for each in (np.abs(total) ** 2, chance))
    return fft.irfft(total * np.maximum(1 - _DOUBT * chance / (power + 1e-30), 0), pulls.shape[1])


def _centred(atom: np.ndarray) -> np.ndarray:
    """At unit norm, and moved towards the middle if its energy lies well to one side."""
    size, power = len(atom), atom**2
    offset = power @ np.arange(size) / power.sum() - size / 2
    shift = int(np.sign(offset)) * (1 + size // 64) if abs(offset) > size / 16 else 0
    moved = np.pad(atom, size)[size + shift : 2 * size + shift]
    return moved / np.linalg.norm(moved)


def _replace_weakest(
    atoms: np.ndarray, peaks: np.ndarray, residual: np.ndarray, uses: np.ndarray, threshold: float
) -> None:
    """If what is coded worst comes again and again, it replaces the atom that is easiest to spare."""
    size = atoms.shape[1]
    powers = running_mean(residual**2, size // 4)[size // 2 : -size]
    shape = residual[powers.argmax() :][:size] * np.hanning(size + 2)[1:-1] ** 0.5
    shape = unit_rows(shape[None].astype(np.float32))[0]
    offers = Correlator(shape)(residual, 0)[0] ** 2
    gains = np.sort(np.maximum.reduceat(offers, np.arange(0, len(offers), 2 * size)))[:-2]  # less its own
    losses = uses * (1 - (peaks - np.diag(peaks.diagonal())).max(axis=1) ** 2)
    weakest = losses.argmin()
    if gains[gains > threshold**2 / 2].sum() > max(_MISSED * energy(residual), losses[weakest] / 2):
        atoms[weakest], uses[weakest] = shape[0], 0
