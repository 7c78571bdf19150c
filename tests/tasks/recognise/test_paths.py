from itertools import pairwise

import numpy as np
import pytest
from scipy.special import logsumexp

from sparsekit import SparsekitError
from sparsekit.io.foreign.transcripts import read_lexicon
from sparsekit.tasks.recognise import search
from sparsekit.tasks.recognise.graphs import JUNCTION, NO_WORD, Builder
from sparsekit.tasks.recognise.occupancy import occupancy
from sparsekit.tasks.recognise.search import Search
from sparsekit.tasks.recognise.vocabulary import build_vocabulary, numbered, words_in

LEXICON = {"a": [["A"], ["E", "I"]], "be": [["B", "I"]]}
VOCABULARY = build_vocabulary([["a", "be"], ["be"], ["be", "be", "a"]], LEXICON)


def every_path(graph, outputs, node=0, frame=0, crossed=0):
    """Each path's score and its (word, end) pairs, by trying them all."""
    if frame == len(outputs) and node == graph.end:
        yield 0.0, ()
    for arc in range(graph.firsts[node], graph.firsts[node + 1]):
        target, ended = graph.targets[arc], ((graph.words[arc], frame),) * int(graph.words[arc] != NO_WORD)
        if graph.outputs[target, 0] == JUNCTION:
            heard, rest = 0, every_path(graph, outputs, target, frame, crossed + 1) if crossed < 5 else ()
        elif frame < len(outputs):
            heard, rest = (
                outputs[frame, graph.outputs[target]].sum(),
                every_path(graph, outputs, target, frame + 1),
            )
        else:
            continue
        for score, words in rest:
            yield score + heard + graph.weights[arc], ended + words


def random_outputs(seed, frames):
    return np.random.default_rng(seed).normal(0, 2, (frames, VOCABULARY.outputs)).astype(np.float32)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("words", [None, [], [0, 1]])
def test_occupancy_sums_every_path_and_gives_its_gradient(seed, words):
    builder, outputs = Builder(VOCABULARY), random_outputs(seed, 5)
    graph, shares = (
        builder.any_words() if words is None else builder.transcript(words),
        np.zeros_like(outputs),
    )

    def total(values):
        return logsumexp([score for score, _ in every_path(graph, values.astype(float))])

    assert np.isclose(occupancy(graph, np.exp(outputs), shares), total(outputs), atol=1e-4)
    step = 1e-5 * random_outputs(seed + 9, 5).astype(float)
    assert np.isclose(np.sum(shares * step), total(outputs + step) - total(outputs), rtol=0.01, atol=1e-8)


def test_a_transcript_that_cannot_fit_has_no_path():
    outputs = random_outputs(0, 3)
    assert (
        occupancy(Builder(VOCABULARY).transcript([1, 1]), np.exp(outputs), np.zeros_like(outputs)) == -np.inf
    )


@pytest.mark.parametrize("seed", range(8))
def test_the_search_finds_the_best_path(seed):
    graph, outputs = Builder(VOCABULARY).bigram(1, 0.5), random_outputs(seed, 3)
    finder = Search(graph, 1e9)
    finder.hear(outputs[:1])
    finder.hear(outputs[1:])
    words, is_whole = finder.finish()
    assert is_whole and tuple((word, end) for word, _, end in words) == max(every_path(graph, outputs))[1]


def test_forgetting_lost_paths_changes_nothing(monkeypatch):
    graph, outputs, results = Builder(VOCABULARY).bigram(1, 0), random_outputs(0, 3000), []
    for room in (1 << 16, 1):
        monkeypatch.setattr(search, "_RECORDS", room)
        finder = Search(graph, 30)
        finder.hear(outputs)
        results.append(finder.finish())
    words = results[0][0]
    assert results[0] == results[1] and len(words) > 100
    assert all(one[1] < one[2] <= other[1] for one, other in pairwise(words))


def test_words_as_people_write_them(tmp_path):
    sentence = words_in('Go, "go" - don\u2019t GO... cafe\u0301!\r\n')
    vocabulary = build_vocabulary([sentence, ["go"]], None)
    assert vocabulary.words == ("café", "don't", "go") and numbered(sentence, vocabulary) == [2, 2, 1, 2, 0]
    (path := tmp_path / "lexicon").write_bytes(
        b";;; old\r\nGO  G OW1\r\nGO(2) G AH0 # rare\r\nD\xc9J\xc0 D\r\nma m a3\n"
    )
    assert read_lexicon(path)["GO"] == [["G", "OW"], ["G", "AH"]] and read_lexicon(path)["ma"] == [
        ["m", "a3"]
    ]
    with pytest.raises(SparsekitError, match="lacks café, don't"):
        build_vocabulary([sentence], read_lexicon(path))
