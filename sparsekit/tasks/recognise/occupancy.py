"""The forward-backward algorithm: how likely each output is at each frame, over all the paths of a graph."""

import numpy as np

from sparsekit.compiled import kernel
from sparsekit.tasks.recognise.graphs import JUNCTION, Graph


@kernel
def occupancy(graph: Graph, odds: np.ndarray, shares: np.ndarray) -> float:
    """Fills (frames, outputs) `shares`, and gives the logarithm of all paths' total, or -inf with no path.

    `odds` are the exponentials of the coder's outputs. No arc may join two junctions. It costs frames * arcs.
    """
    frames, nodes = len(odds), len(graph.outputs)
    factors, ahead, scales = np.exp(graph.weights), np.zeros((frames + 1, nodes)), np.ones(frames + 1)
    is_state = graph.outputs[:, 0] != JUNCTION
    ahead[0, 0] = 1
    for frame in range(1, frames + 1):
        now = ahead[frame]
        _spread(graph, factors, ahead[frame - 1], now, is_state, True)
        _score(graph, odds[frame - 1], now)
        scales[frame] = now.sum() + 1e-300
        now /= scales[frame]
        _spread(graph, factors, now, now, is_state, False)
    total = ahead[frames, graph.end]
    if not total > 1e-280:
        return -np.inf

    behind = np.zeros(nodes)
    behind[graph.end] = 1 / total
    for frame in range(frames, 0, -1):
        behind += _gathered(graph, factors, behind, is_state, False)
        for node in np.flatnonzero(is_state):
            for output in graph.outputs[node]:
                shares[frame - 1, output] += ahead[frame, node] * behind[node]
        _score(graph, odds[frame - 1], behind)
        # A node that no path has reached could otherwise grow without bound.
        behind = _gathered(graph, factors, behind * (ahead[frame] > 1e-280) / scales[frame], is_state, True)
    return np.log(scales).sum() + np.log(total)


@kernel
def _score(graph: Graph, odds: np.ndarray, values: np.ndarray) -> None:
    for node in range(len(values)):
        if graph.outputs[node, 0] != JUNCTION:
            values[node] *= odds[graph.outputs[node, 0]] * odds[graph.outputs[node, 1]]


@kernel
def _spread(
    graph: Graph,
    factors: np.ndarray,
    values: np.ndarray,
    into: np.ndarray,
    is_state: np.ndarray,
    to_states: bool,
) -> None:
    """Along the arcs that lead to states, or else along those that lead to junctions."""
    for node in range(len(values)):
        for arc in range(graph.firsts[node], graph.firsts[node + 1]):
            if is_state[graph.targets[arc]] == to_states:
                into[graph.targets[arc]] += factors[arc] * values[node]


@kernel
def _gathered(
    graph: Graph, factors: np.ndarray, values: np.ndarray, is_state: np.ndarray, to_states: bool
) -> np.ndarray:
    """As `_spread`, against the arcs."""
    totals = np.zeros(len(values))
    for node in range(len(values)):
        for arc in range(graph.firsts[node], graph.firsts[node + 1]):
            if is_state[graph.targets[arc]] == to_states:
                totals[node] += factors[arc] * values[graph.targets[arc]]
    return totals
