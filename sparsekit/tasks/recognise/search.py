"""The best path through a graph, by passing tokens within a beam (Young, Russell and Thornton, 1989).

A token keeps only the words behind it, so memory grows with the words that are said, and not with the frames.
"""

from typing import NamedTuple

import numpy as np

from sparsekit.compiled import kernel
from sparsekit.tasks.recognise.graphs import JUNCTION, NO_WORD, Graph

_NO_RECORD = -1
_LOST = -1e30
_RECORDS = 1 << 16


class _Tokens(NamedTuple):
    """One for each node. The first counts[0] of `nodes` have any."""

    scores: np.ndarray
    records: np.ndarray  # of the last word that ended
    began: np.ndarray  # the frame at which the token left its last junction
    nodes: np.ndarray
    counts: np.ndarray


def _no_tokens(count: int) -> _Tokens:
    records, began, nodes = np.zeros((3, count), np.int64)
    return _Tokens(np.full(count, _LOST), records, began, nodes, np.zeros(1, np.int64))


class Search:
    """Takes the coder's outputs a stretch at a time."""

    def __init__(self, graph: Graph, beam: float) -> None:
        self._graph, self._beam, self._frame = graph, beam, 0
        self._now, self._next = _no_tokens(len(graph.outputs)), _no_tokens(len(graph.outputs))
        # Rows of a word, its first frame, the frame after its last, and the record before it.
        self._records, self._count = np.zeros((0, 4), np.int64), 0
        _offer(self._now, 0, 0.0, _NO_RECORD, 0)
        _cross_junctions(graph, self._now)

    def hear(self, outputs: np.ndarray) -> None:
        while len(outputs):
            self._make_room()
            done, self._count = _advance(
                self._graph,
                outputs,
                self._frame,
                self._beam,
                self._now,
                self._next,
                self._records,
                self._count,
            )
            if done % 2:
                self._now, self._next = self._next, self._now
            outputs, self._frame = outputs[done:], self._frame + done

    def _make_room(self) -> None:
        """When the records are nearly full, drop those that no token leads back to."""
        needed = 2 * int(np.count_nonzero(self._graph.words != NO_WORD))
        if self._count + needed < len(self._records):
            return
        nodes = self._now.nodes[: self._now.counts[0]]
        is_kept = np.zeros(self._count + 1, bool)  # the last stands for no record
        is_kept[self._now.records[nodes]] = True
        _mark_earlier(self._records, is_kept)
        places, kept = np.cumsum(is_kept) - 1, self._records[: self._count][is_kept[:-1]]
        places[_NO_RECORD] = _NO_RECORD
        kept[:, 3], self._now.records[nodes] = places[kept[:, 3]], places[self._now.records[nodes]]
        self._records, self._count = np.pad(kept, ((0, _RECORDS + needed + len(kept)), (0, 0))), len(kept)

    def finish(self) -> tuple[list[list[int]], bool]:
        """Each word with its first frame and its end, and whether the path came to the graph's end."""
        is_whole = bool(self._now.scores[self._graph.end] > _LOST)
        record, words = self._now.records[self._graph.end if is_whole else self._now.scores.argmax()], []
        while record != _NO_RECORD:
            *word, record = self._records[record].tolist()
            words.append(word)
        return words[::-1], is_whole


@kernel
def _mark_earlier(records: np.ndarray, is_kept: np.ndarray) -> None:
    for record in range(len(is_kept) - 2, -1, -1):
        is_kept[records[record, 3]] |= is_kept[record]


@kernel
def _offer(tokens: _Tokens, node: int, score: float, record: int, began: int) -> bool:
    if score <= tokens.scores[node]:
        return False
    if tokens.scores[node] == _LOST:
        tokens.nodes[tokens.counts[0]] = node
        tokens.counts[0] += 1
    tokens.scores[node], tokens.records[node], tokens.began[node] = score, record, began
    return True


@kernel
def _advance(
    graph: Graph,
    outputs: np.ndarray,
    first: int,
    beam: float,
    now: _Tokens,
    following: _Tokens,
    records: np.ndarray,
    count: int,
) -> tuple[int, int]:
    """Gives the frames that it took before the records grew full, and their new number."""
    needed = np.count_nonzero(graph.words != NO_WORD)
    for frame in range(len(outputs)):
        if count + needed > len(records):
            return frame, count
        _take_frame(graph, outputs[frame], first + frame, beam, now, following)
        now, following = following, now
        for node in now.nodes[: now.counts[0]]:
            for arc in range(graph.firsts[node], graph.firsts[node + 1]):
                target, word = graph.targets[arc], graph.words[arc]
                record = now.records[node] if word == NO_WORD else count
                is_junction = graph.outputs[target, 0] == JUNCTION
                if is_junction and _offer(now, target, now.scores[node], record, 0) and word != NO_WORD:
                    records[count] = word, now.began[node], first + frame + 1, now.records[node]
                    count += 1
        _cross_junctions(graph, now)
    return len(outputs), count


@kernel
def _take_frame(
    graph: Graph, outputs: np.ndarray, frame: int, beam: float, now: _Tokens, into: _Tokens
) -> None:
    """Move each token within the beam into the states that it leads to, and leave `now` empty."""
    nodes = now.nodes[: now.counts[0]]
    best = now.scores[nodes].max()
    for node in nodes:
        score, now.scores[node] = now.scores[node] - best, _LOST
        began = frame if graph.outputs[node, 0] == JUNCTION else now.began[node]
        for arc in range(graph.firsts[node], graph.firsts[node + 1] if score > -beam else 0):
            target = graph.targets[arc]
            if graph.outputs[target, 0] != JUNCTION:
                heard = outputs[graph.outputs[target, 0]] + outputs[graph.outputs[target, 1]]
                _offer(into, target, score + graph.weights[arc] + heard, now.records[node], began)
    now.counts[0] = 0


@kernel
def _cross_junctions(graph: Graph, tokens: _Tokens) -> None:
    """Pass tokens from junction to junction. Every loop of them costs, so this ends."""
    waiting = [node for node in tokens.nodes[: tokens.counts[0]] if graph.outputs[node, 0] == JUNCTION]
    while waiting:
        bettered = set(waiting[:0])
        for node in waiting:
            for arc in range(graph.firsts[node], graph.firsts[node + 1]):
                target, score = graph.targets[arc], tokens.scores[node] + graph.weights[arc]
                if graph.outputs[target, 0] == JUNCTION and _offer(
                    tokens, target, score, tokens.records[node], 0
                ):
                    bettered.add(target)
        waiting = sorted(bettered)
