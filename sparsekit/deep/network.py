"""Take a deep coder's steps. Fitting and use share this code, and differ only in their `Arithmetic`.

A code is an array of shape (signals, rows, places, atoms).
"""

import itertools
import operator
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np

from sparsekit.models.deep_coder import CUES, Design, Grid, Link, link_name, thresholds_name

_VALUES_AT_ONCE = 1 << 17

type Array = Any  # numpy's or torch's


class Arithmetic(NamedTuple):
    """The operations that numpy and torch spell differently."""

    convolve: Callable[[Array, Array, int], Array]  # a code, a link's matrices, and their spacing in time
    add: Callable[[Array, Array], Array]  # this and the next may overwrite their first argument
    rectify: Callable[[Array], Array]
    constant: Callable[[np.ndarray, Array], Array]  # the first array, in the type of the second


def take_steps(
    design: Design, weights: Mapping[str, Array], cues: Array, arithmetic: Arithmetic
) -> dict[str, Array]:
    """Every code by name, for cues of shape (signals, frames, bands, cues) that fill whole strides."""
    signals, frames = cues.shape[:2]
    codes = {CUES: cues.reshape(signals, frames, design.grids[CUES].places, -1)}
    for number, step in enumerate(design.steps):
        grid = design.grids[step.target]
        heard = [
            _heard(codes[link.source], weights[link_name(number, index)], link, grid, frames, arithmetic)
            for index, link in enumerate(step.links)
        ]
        earlier, offsets = codes.get(step.target), -weights[thresholds_name(number)]
        # The sum starts from a new array with all of the grid's rows, so that it can be made in place.
        heard.sort(key=lambda term: -term.shape[1])
        if heard[0].shape[1] == frames // grid.stride:
            total = arithmetic.add(heard.pop(0), offsets)
            total = total if earlier is None else arithmetic.add(total, earlier)
        else:
            total = earlier + offsets
        for term in heard:
            total = _added(total, term, arithmetic)
        codes[step.target] = total if step.linear else arithmetic.rectify(total)
    return codes


def _heard(
    code: Array, matrices: Array, link: Link, grid: Grid, frames: int, arithmetic: Arithmetic
) -> Array:
    """What one link adds to a code on `grid`. It has fewer rows than that code if the source is slower."""
    signals, rows, places = code.shape[:3]
    if rows > frames // grid.stride:
        rows = frames // grid.stride
        code = code.reshape(signals, rows, -1, *code.shape[2:]).mean(2)
    if link.averaged:
        near = np.abs(np.subtract.outer(np.arange(rows), np.arange(rows))) <= link.averaged
        means = arithmetic.constant(near / near.sum(axis=1, keepdims=True), code)
        code = means @ code.reshape(signals, rows, -1)
    code = code.reshape(signals, rows, min(places, grid.places), -1)
    return arithmetic.convolve(code, matrices, link.spacing).reshape(signals, rows, grid.places, grid.atoms)


def _added(total: Array, term: Array, arithmetic: Arithmetic) -> Array:
    """A term with fewer rows counts for each of the rows that it spans."""
    spans = total.reshape(*term.shape[:2], -1, *term.shape[2:])
    return arithmetic.add(spans, term[:, :, None]).reshape(total.shape)


def _convolve(code: np.ndarray, matrices: np.ndarray, spacing: int) -> np.ndarray:
    """A few rows at a time, all that each hears is laid side by side in the cache, for one product."""
    times, places, inputs, outputs = matrices.shape
    signals, rows, width = code.shape[:3]
    if times == places == 1:
        return code.reshape(-1, inputs) @ matrices[0, 0]
    count = max(1, _VALUES_AT_ONCE // (width * times * places * inputs))
    total = np.empty((signals, rows, width, outputs), np.result_type(code, matrices))
    beside = np.zeros((min(count, rows), width, times, places, inputs), code.dtype)
    for signal, first in itertools.product(range(signals), range(0, rows, count)):
        some = beside[: rows - first]
        for time, place in itertools.product(range(times), range(places)):
            start, higher = first + (time - times // 2) * spacing, place - places // 2
            heard = code[signal, max(0, start) : max(0, start + len(some)), _without(higher)]
            if len(heard) < len(some):
                some[:, :, time, place] = 0
            some[max(0, -start) :][: len(heard), _without(-higher), time, place] = heard
        out = total[signal, first : first + count].reshape(-1, outputs)
        np.matmul(some.reshape(len(out), -1), matrices.reshape(-1, outputs), out=out)
    return total


def _without(count: int) -> slice:
    """All but the first `count` items, or all but the last ones if it is negative."""
    return slice(count, None) if count >= 0 else slice(count)


# numpy's clip with two bounds is three times as fast as its maximum.
NUMPY = Arithmetic(
    _convolve,
    operator.iadd,
    lambda values: values.clip(0, np.inf, out=values),
    lambda values, like: values.astype(like.dtype),
)
