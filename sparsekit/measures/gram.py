"""The inner products between unit atoms, a tile at a time, so that the Gram matrix is never held."""

import itertools
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from sparsekit.threads import ordered_map

NEIGHBOURS = 32
NEAR_DUPLICATE = 0.99
MOST_PAIRS = 100
# Large enough for BLAS to run at full speed, and small enough to be scanned while still in the cache.
TILE = 1024


class Survey(NamedTuple):
    nearest: np.ndarray  # (atoms, up to NEIGHBOURS): each atom's largest products with others, falling
    mean: float
    closest: list[tuple[int, int]]  # the most coherent pair, then up to MOST_PAIRS near-duplicates in all
    close_count: int  # of pairs at NEAR_DUPLICATE or more

    @property
    def cumulative(self) -> np.ndarray:
        """Tropp's Babel function, from one atom on."""
        return self.nearest.cumsum(axis=1, dtype=float).max(axis=0)


def _corners(count: int) -> Iterator[tuple[int, int]]:
    starts = range(0, count, TILE)
    return itertools.chain(zip(starts, starts, strict=True), itertools.combinations(starts, 2))


def _products(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    tile = first @ (second.conj() if np.iscomplexobj(second) else second).T
    return np.abs(tile, out=None if np.iscomplexobj(tile) else tile)


def _tile(atoms: np.ndarray, row: int, column: int) -> np.ndarray:
    """Magnitudes, with 0 for an atom's product with itself."""
    tile = _products(atoms[row : row + TILE], atoms[column : column + TILE])
    if row == column:
        np.fill_diagonal(tile, 0)
    return tile


def _largest(values: np.ndarray, count: int) -> np.ndarray:
    """The `count` largest of each row, with the least of them first."""
    return values if values.shape[1] < count else np.partition(values, -count, axis=1)[:, -count:]


def _contenders(tile: np.ndarray, floors: np.ndarray, axis: int) -> np.ndarray:
    """For each row (axis 0) or column, the values above its floor, padded with zeros."""
    above = tile > np.expand_dims(floors, 1 - axis)
    if np.count_nonzero(above) > 2 * NEIGHBOURS * len(floors):
        return _largest(np.ascontiguousarray(tile.T if axis else tile), NEIGHBOURS)
    places = np.flatnonzero(above)
    owners = np.divmod(places, tile.shape[1])[axis].astype(np.uint16)
    order = np.argsort(owners, kind="stable")
    counts = np.bincount(owners, minlength=len(floors))
    table = np.zeros((len(floors), counts.max()), tile.dtype)
    table[np.arange(counts.max()) < counts[:, None]] = tile.ravel()[places[order]]
    return table


def _closest(tile: np.ndarray, row: int, column: int) -> tuple[list[tuple[float, int, int]], int]:
    """A tile's best pairs as (-product, atom, later atom), and how many are near-duplicates."""
    if row == column:
        tile = np.where(np.tri(len(tile), dtype=bool), -1, tile)
    values, best = tile.ravel(), tile.argmax()
    close = np.flatnonzero(values >= NEAR_DUPLICATE) if values[best] >= NEAR_DUPLICATE else np.empty(0, int)
    places = close[np.argsort(-values[close], kind="stable")[:MOST_PAIRS]] if len(close) else [best]
    width = tile.shape[1]
    return [(-values[at], row + int(at) // width, column + int(at) % width) for at in places], len(close)


def survey(atoms: np.ndarray, threads: int | None) -> Survey:
    """One pass over the upper half of the Gram matrix of unit atoms, in their own precision."""
    count = len(atoms)
    nearest = np.zeros((count, min(NEIGHBOURS, count - 1)), atoms.real.dtype)
    if count == 1:
        return Survey(nearest, 0.0, [], 0)
    # Only products above the least that an atom has kept can matter. A stale floor only lets more through.
    floors = np.zeros(count, nearest.dtype)

    def scan(corner: tuple[int, int]) -> tuple:
        tile = _tile(atoms, *corner)
        sides = enumerate(dict.fromkeys(corner))
        found = {start: _contenders(tile, floors[start : start + TILE].copy(), axis) for axis, start in sides}
        total = len(found) * (tile @ np.ones(tile.shape[1], tile.dtype)).sum(dtype=float)
        return found, total, *_closest(tile, *corner)

    total, close_count = 0.0, 0
    pairs: list[tuple[float, int, int]] = []
    for found, tile_total, tile_pairs, tile_count in ordered_map(scan, _corners(count), threads):
        for start, values in found.items():
            own = slice(start, start + TILE)
            nearest[own] = _largest(np.hstack([nearest[own], values]), nearest.shape[1])
            floors[own] = nearest[own, 0]
        total, close_count = total + tile_total, close_count + tile_count
        pairs = sorted(pairs + tile_pairs)[: max(1, min(MOST_PAIRS, close_count))]
    falling = np.minimum(np.sort(nearest, axis=1)[:, ::-1], 1)
    return Survey(falling, float(total) / (count * (count - 1)), [pair[1:] for pair in pairs], close_count)


def best_matches(atoms: np.ndarray, others: np.ndarray, threads: int | None) -> tuple[np.ndarray, np.ndarray]:
    """For each atom, its largest product with any of `others`, and which of them gives it."""
    step = max(1, 4 * TILE**2 // len(others))

    def match(start: int) -> tuple[np.ndarray, np.ndarray]:
        products = _products(atoms[start : start + step], others)
        return products.max(axis=1), products.argmax(axis=1)

    values, partners = zip(*ordered_map(match, range(0, len(atoms), step), threads), strict=True)
    return np.minimum(np.concatenate(values), 1), np.concatenate(partners)


def overview(atoms: np.ndarray, threads: int | None, pixels: int = 512) -> tuple[np.ndarray, np.ndarray]:
    """For a plot: the Gram matrix shrunk by taking maxima, and the pairs counted in even bins from 0 to 1."""
    pool = 1 << (-(-len(atoms) // pixels) - 1).bit_length()
    picture = np.zeros((-(-len(atoms) // pool),) * 2)

    def scan(corner: tuple[int, int]) -> np.ndarray:
        tile = np.minimum(_tile(atoms, *corner), 1)
        pairs = tile[np.triu_indices(len(tile), 1)] if corner[0] == corner[1] else tile
        for axis in (0, 1):
            tile = np.maximum.reduceat(tile, np.arange(0, tile.shape[axis], pool), axis)
        rows, columns = (slice(start // pool, (start + TILE) // pool) for start in corner)
        picture[rows, columns], picture[columns, rows] = tile, tile.T
        return np.histogram(pairs, 200, (0, 1))[0]

    return picture, np.sum(list(ordered_map(scan, _corners(len(atoms)), threads)), axis=0)
