"""Matching pursuit with atoms that may start at any sample (Mallat and Zhang, 1993; Smith and Lewicki, 2006).

A threshold falls in sweeps. Each takes every atom that offers more, and then revises those already taken: it
refits their values, swaps one for a close relative that now fits better, and drops those that no longer pay.

Taking an atom changes the offers around it by a row of a table, at a cost of atoms * length. The offers only
suggest where to look, and every value comes from the residual itself, so small changes to them are skipped.
"""

from typing import Any, NamedTuple

import numpy as np

from sparsekit.compiled import kernel
from sparsekit.transforms.shifts import Correlator, shifted_products

_BLOCK = 128  # starts that share a bound on their offers
_RELATIVES = 48
_FALL = 0.7  # of the threshold, from sweep to sweep
_LAST_SWEEPS = 2
_REFITS = 2
# Both are shares of the last threshold.
_NEGLIGIBLE, _KEPT = 0.15, 0.95


class Placed(NamedTuple):
    """One entry for each coefficient."""

    starts: np.ndarray
    atoms: np.ndarray
    values: np.ndarray


class _Tables(NamedTuple):
    shapes: np.ndarray  # (atoms, length), of unit norm
    products: np.ndarray  # as `shifted_products` gives them
    peaks: np.ndarray  # (atoms, atoms): the largest of each pair's products
    relatives: np.ndarray  # (atoms, relatives): where each atom's largest products are, in its flat table


class _State(NamedTuple):
    residual: np.ndarray
    offers: np.ndarray  # (atoms, starts): products with the residual
    bounds: np.ndarray  # (blocks, atoms): no offer in the block is larger
    placed: Placed  # with room for more
    told: np.ndarray  # the values that the offers allow for


NOTHING = Placed(np.zeros(0, np.int64), np.zeros(0, np.int64), np.zeros(0, np.float32))


class ShiftPursuit:
    """Holds the tables of unit atoms, which take 8 * atoms² * length bytes. Threads may share it."""

    def __init__(self, atoms: np.ndarray) -> None:
        shapes = np.ascontiguousarray(atoms, np.float32)
        products = shifted_products(shapes, shapes)
        self._tables, self._correlate = _Tables(shapes, products, *_closest(products)), Correlator(shapes)

    @property
    def peaks(self) -> np.ndarray:
        return self._tables.peaks

    def code(
        self, signal: np.ndarray, threshold: float, begun: Placed = NOTHING
    ) -> tuple[Placed, np.ndarray]:
        """The atoms of a signal that are worth `threshold`, in order of their starts, and the residual."""
        # The kernel's squares must stay in range.
        residual = (signal / np.float64(threshold)).astype(np.float32)
        room, count = max(2 * len(signal), len(begun.values)), len(begun.values)
        placed = Placed(*(np.pad(each, (0, room - count)) for each in begun))
        placed.values[:count] /= np.float64(threshold)
        add_placed(residual, self._tables.shapes, placed.starts[:count], placed.atoms, -placed.values)
        offers = self._correlate(residual, 1)
        bounds = np.full((-(-offers.shape[1] // _BLOCK), len(offers)), np.inf, np.float32)
        count = _pursue(self._tables, _State(residual, offers, bounds, placed, placed.values.copy()), count)
        places, slots = np.unique(
            placed.starts[:count] * len(offers) + placed.atoms[:count], return_inverse=True
        )
        values = (np.bincount(slots, placed.values[:count]) * threshold).astype(np.float32)
        return Placed(*np.divmod(places, len(offers)), values), residual * np.float64(threshold)


@kernel
def _closest(products: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    count, _, lags = products.shape
    peaks, relatives = np.zeros((count, count), np.float32), np.zeros((count, _RELATIVES), np.int64)
    for atom in range(count):
        sizes, weakest = np.zeros(_RELATIVES, np.float32), np.intp(0)
        for other in range(count):
            row = products[atom, other]
            peaks[atom, other] = _largest(row)
            if peaks[atom, other] > sizes[weakest]:
                for lag in range(lags):
                    if abs(row[lag]) > sizes[weakest]:
                        sizes[weakest], relatives[atom, weakest] = abs(row[lag]), other * lags + lag
                        weakest = sizes.argmin()
    return peaks, relatives


@kernel
def _largest(values: np.ndarray) -> Any:
    # Sizes order as their bits do, and only the integer maximum is vectorised.
    bits, top = values.view(np.int32), np.int32(0)
    for index in range(len(bits)):
        top = max(top, np.int32(bits[index] & 0x7FFFFFFF))
    return np.int32(top).view(np.float32)


@kernel
def _product(first: np.ndarray, second: np.ndarray) -> Any:
    total = np.float32(0)
    for index in range(len(first)):
        total += first[index] * second[index]
    return total


@kernel
def _add(target: np.ndarray, scale: float, source: np.ndarray) -> None:
    single = np.float32(scale)
    for index in range(len(source)):
        target[index] += single * source[index]


@kernel
def add_placed(
    signal: np.ndarray, shapes: np.ndarray, starts: np.ndarray, atoms: np.ndarray, values: np.ndarray
) -> None:
    for index, start in enumerate(starts):
        _add(signal[start:], values[index], shapes[atoms[index]])


@kernel
def _pursue(tables: _Tables, state: _State, count: int) -> int:
    """The last threshold is 1. Gives the number of atoms placed."""
    threshold = abs(_best_offer(state, 0, len(state.bounds), 1.0)[0])
    sweeps_left = _LAST_SWEEPS
    while sweeps_left:
        threshold = max(1.0, threshold * _FALL)
        sweeps_left -= threshold == 1
        count = _revise(tables, state, _take(tables, state, count, threshold), threshold)
    return count


@kernel
def _best_offer(state: _State, first: int, end: int, least: float) -> tuple[float, int, int]:
    """The largest offer over `least` in these blocks, with its atom and start. The atom is -1 if none is."""
    best, atom, place = least, -1, 0
    for block in range(first, min(end, len(state.bounds))):
        bounds = state.bounds[block]
        if _largest(bounds) <= best:
            continue
        for other in range(len(bounds)):
            if bounds[other] > best:
                bounds[other] = _largest(state.offers[other, block * _BLOCK : (block + 1) * _BLOCK])
                if bounds[other] > best:
                    best, atom, place = bounds[other], other, block * _BLOCK
    while atom >= 0 and abs(state.offers[atom, place]) < best:
        place += 1
    return best, atom, place


@kernel
def _take(tables: _Tables, state: _State, count: int, threshold: float) -> int:
    """From left to right, take the best offer within an atom's length, while one is over the threshold."""
    ahead, placed = tables.shapes.shape[1] // _BLOCK + 2, state.placed
    for block in range(len(state.bounds)):
        while count < len(placed.values) and _best_offer(state, block, block + 1, threshold)[1] >= 0:
            _, atom, start = _best_offer(state, block, block + ahead, threshold)
            value = state.offers[atom, start] = _product(tables.shapes[atom], state.residual[start:])
            if abs(value) > _KEPT * threshold:
                placed.starts[count], placed.atoms[count], placed.values[count] = start, atom, value
                _add(state.residual[start:], -value, tables.shapes[atom])
                _tell(tables, state, atom, start, value)
                state.told[count] = value
                count += 1
    return count


@kernel
def _tell(tables: _Tables, state: _State, atom: int, start: int, change: float) -> None:
    """Renew the offers around an atom whose value has grown by `change`."""
    reach = tables.shapes.shape[1] - 1
    first, end = max(0, start - reach), min(start + reach + 1, state.offers.shape[1])
    for other, peak in enumerate(tables.peaks[atom]):
        most = abs(change) * peak
        if most > _NEGLIGIBLE:
            products = tables.products[atom, other, first - start + reach : end - start + reach]
            _add(state.offers[other, first:], -change, products)
            for block in range(first // _BLOCK, (end - 1) // _BLOCK + 1):
                state.bounds[block, other] += most


@kernel
def _revise(tables: _Tables, state: _State, count: int, threshold: float) -> int:
    starts, atoms, values = state.placed
    order = np.argsort(starts[:count], kind="mergesort")
    for _ in range(_REFITS):
        for index in order:
            shape, residual = tables.shapes[atoms[index]], state.residual[starts[index] :]
            change = _product(shape, residual)
            _add(residual, -change, shape)
            values[index] += change
    for index in order:
        _reconsider(tables, state, index, threshold)
    kept = np.flatnonzero(values[:count])
    for column in (starts, atoms):
        column[: len(kept)] = column[kept]
    for numbers in (values, state.told):
        numbers[: len(kept)] = numbers[kept]
    return len(kept)


@kernel
def _reconsider(tables: _Tables, state: _State, index: int, threshold: float) -> None:
    """Put one atom back, and take the best of it and its relatives, or none if that is too weak."""
    starts, atoms, values = state.placed
    atom, start, told, lags = atoms[index], starts[index], state.told[index], tables.products.shape[2]
    _add(state.residual[start:], values[index], tables.shapes[atom])
    value = _product(tables.shapes[atom], state.residual[start:])
    for relative in tables.relatives[atom]:
        other, lag = divmod(relative, lags)
        place = start + lag - lags // 2
        if 0 <= place < state.offers.shape[1]:
            offer = state.offers[other, place] + told * tables.products[atom, other, lag]
            if abs(offer) > abs(value):
                offer = _product(tables.shapes[other], state.residual[place:])
                if abs(offer) > abs(value):
                    value, atoms[index], starts[index] = offer, other, place
    values[index] = value = value if abs(value) > _KEPT else 0.0
    _add(state.residual[starts[index] :], -value, tables.shapes[atoms[index]])
    if not value or (atoms[index], starts[index]) != (atom, start):
        _tell(tables, state, atom, start, -told)
        told = 0.0
    # A small change waits until it has added up to one that matters.
    if abs(value - told) > 2 * _NEGLIGIBLE * threshold or not told:
        _tell(tables, state, atoms[index], starts[index], value - told)
        told = value
    state.told[index] = told
