"""Sparse approximation over a union of MDCTs, by thresholding one orthonormal basis at a time.

The dictionary is that of Ravelli, Richard and Daudet. A visit to a basis adds its atoms back to the residual,
and keeps whatever is then over a threshold, so it takes and revises thousands of atoms at once. This is block
coordinate relaxation (Sardy, Bruce and Tseng), and the caller lowers the threshold from round to round.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from sparsekit.models.layouts import MdctUnion
from sparsekit.transforms.mdct import add_atoms, among, analyse


class Focus(NamedTuple):
    """For each frame of one basis. It suits only a `hard` rule."""

    scales: np.ndarray  # its share of the threshold
    is_due: np.ndarray  # the other frames keep their atoms as they are


class Rule(NamedTuple):
    """A visit moves coefficients by `stride` times their correlations, and keeps those over `threshold`."""

    threshold: float
    shrink: Callable[[np.ndarray], np.ndarray]
    stride: float = 1.0


def garrote(threshold: float) -> Rule:
    """Leave part of each atom in the residual, where a better basis can still claim it.

    Hard thresholds keep early mistakes for good, and need a tenth more atoms. The long stride is successive
    over-relaxation, which is no longer stable at 1.8.
    """
    return Rule(threshold, lambda values: values - threshold * (threshold / values), stride=1.5)


def hard(threshold: float) -> Rule:
    return Rule(threshold, lambda values: values)


class Layer(NamedTuple):
    """The atoms of one basis in one channel, and the largest coefficient that each frame last offered."""

    positions: np.ndarray
    values: np.ndarray
    peaks: np.ndarray


def empty_layers(union: MdctUnion, span: int) -> list[Layer]:
    none = np.zeros(0, np.int32), np.zeros(0, np.float32)
    return [Layer(*none, np.full(span // hop, np.inf, np.float32)) for hop in union.hops]


def pursue(
    union: MdctUnion,
    residual: np.ndarray,
    layers: list[Layer],
    rule: Rule,
    thorough: bool = False,
    focus: Callable[[int, int], Focus] | None = None,
) -> list[Layer]:
    """One round over one channel's window, whose residual is changed in place.

    It costs two FFTs for each frame that has atoms. Unless `thorough`, a frame without any is passed over
    until the threshold falls to what it last offered. `focus` takes a hop and a number of frames.
    """
    visited = []
    for hop, layer in zip(union.hops, layers, strict=True):
        rows = union.rows(residual, hop)
        if focus:
            visited.append(_visit_some(rows, layer, rule, focus(hop, len(layer.peaks))))
        else:
            due = (layer.peaks > rule.threshold / rule.stride) | thorough
            due[layer.positions // hop] = True
            visited.append(_visit(rows, layer, rule, due))
    return visited


def _visit_some(rows: np.ndarray, layer: Layer, rule: Rule, focus: Focus) -> Layer:
    moves = focus.is_due[layer.positions // rows.shape[1]]
    before = Layer(layer.positions[moves], layer.values[moves], layer.peaks)
    after = _visit(rows, before, rule, focus.is_due, focus.scales)
    positions = np.concatenate([layer.positions[~moves], after.positions])
    order = np.argsort(positions, kind="stable")
    return Layer(positions[order], np.concatenate([layer.values[~moves], after.values])[order], layer.peaks)


def _visit(
    rows: np.ndarray, layer: Layer, rule: Rule, due: np.ndarray, scales: np.ndarray | None = None
) -> Layer:
    """The `due` frames include all that have atoms."""
    hop, bar = rows.shape[1], rule.threshold / rule.stride
    frames = np.flatnonzero(due)
    if not len(frames):
        return layer
    offers = analyse(rows, frames).ravel()
    offers[among(due, layer.positions, hop)] += layer.values / rule.stride
    sizes = np.abs(offers if scales is None else offers / scales[frames].repeat(hop))
    # Sizes order as their bits do, and the integer maximum is the quicker.
    layer.peaks[frames] = np.maximum.reduceat(sizes.view(np.int32), np.arange(0, len(sizes), hop)).view("f4")
    taken = np.flatnonzero(sizes > bar)
    values = rule.shrink(offers[taken] * rule.stride)
    positions = (frames[taken // hop] * hop + (taken & (hop - 1))).astype(np.int32)
    add_atoms(rows, np.concatenate([layer.positions, positions]), np.concatenate([layer.values, -values]))
    return Layer(positions, values, layer.peaks)
