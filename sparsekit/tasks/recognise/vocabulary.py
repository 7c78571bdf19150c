"""From transcripts, and perhaps a lexicon, to the units that a recogniser learns."""

import re
import unicodedata
from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import pairwise

import numpy as np

from sparsekit.errors import SparsekitError
from sparsekit.models.recogniser import ANY_CONTEXT, FIRST_FREE_OUTPUT, Vocabulary

MOST_WORDS, _MOST_PHONES = 10_000, 3000
_FEWEST_UNITS = 3  # of a word that is spelled, since one short unit would be heard everywhere
_FEWEST_USES, _MOST_CONTEXTS = 4, 1000  # for a phone between two neighbours to get outputs of its own
_PUNCTUATION = re.compile(r"""^[.,;:!?"'()¿¡«»“”„…—–-]+|[.,;:!?"'()«»“”…—–。、，？！-]+$""")

type Lexicon = Mapping[str, Sequence[Sequence[str]]]


def words_in(text: str) -> list[str]:
    """Without the punctuation around them."""
    plain = unicodedata.normalize("NFC", text).replace("\N{RIGHT SINGLE QUOTATION MARK}", "'")
    return list(filter(None, (_PUNCTUATION.sub("", word) for word in plain.split())))


def key_of(word: str) -> str:
    """Words with one key are one word."""
    return unicodedata.normalize("NFC", word).casefold()


def listed(names: Sequence[str], most: int = 10) -> str:
    return ", ".join(names[:most]) + (f" and {len(names) - most} more" if len(names) > most else "")


def build_vocabulary(sentences: Sequence[Sequence[str]], lexicon: Lexicon | None) -> Vocabulary:
    """Of the words in `sentences`, each as it is most often written. With no lexicon, letters are phones."""
    spellings = Counter(word for sentence in sentences for word in sentence)
    written = {key_of(word): word for word, _ in reversed(spellings.most_common())}
    keys, uses = sorted(written), Counter(map(key_of, spellings.elements()))
    if len(keys) > MOST_WORDS:
        raise SparsekitError(
            f"the transcripts have {len(keys)} different words, and the most is {MOST_WORDS}"
        )
    known: dict[str, list[tuple[str, ...]]] = {}
    for word, given in (lexicon or {}).items():
        known.setdefault(key_of(word), []).extend(tuple(way) for way in given if len(way))
    if lexicon is not None and (missing := [written[key] for key in keys if not known.get(key)]):
        raise SparsekitError(f"the lexicon lacks {listed(missing)}: add them, or mend the transcripts")
    ways = [
        (number, way)
        for number, key in enumerate(keys)
        for way in dict.fromkeys(known[key] if lexicon is not None else [_spelled(key)])
    ]
    contexts = [list(zip(("", *way), way, (*way[1:], ""), strict=False)) for _, way in ways]
    counts: Counter[tuple[str, str, str]] = Counter()
    for (number, _), own in zip(ways, contexts, strict=True):
        counts.update(dict.fromkeys(own, uses[keys[number]]))
    common = [context for context, count in counts.most_common(_MOST_CONTEXTS) if count >= _FEWEST_USES]
    phones = sorted({phone for _, way in ways for phone in way})
    if len(phones) > _MOST_PHONES:
        raise SparsekitError(
            f"{len(phones)} different phones or letters are over {_MOST_PHONES}: give a lexicon"
        )
    outputs = {name: FIRST_FREE_OUTPUT + 2 * index for index, name in enumerate([*phones, *common])}
    units = [(outputs[each[1]], outputs.get(each, ANY_CONTEXT)) for own in contexts for each in own]

    numbers, edge = {key: number for number, key in enumerate(keys)}, len(keys)
    pairs = Counter(
        pair
        for each in sentences
        for pair in pairwise([edge, *(numbers[key_of(word)] for word in each), edge])
    )
    return Vocabulary(
        tuple(written[key] for key in keys),
        np.array([(number, len(way)) for number, way in ways]),
        np.array(units),
        np.array([(*pair, count) for pair, count in sorted(pairs.items())]),
    )


def _spelled(word: str) -> tuple[str, ...]:
    parts = -(-_FEWEST_UNITS // len(word))
    return (
        tuple(word) if parts == 1 else tuple(f"{letter} {part}" for letter in word for part in range(parts))
    )


def numbered(words: Sequence[str], vocabulary: Vocabulary) -> list[int]:
    numbers = {key_of(word): number for number, word in enumerate(vocabulary.words)}
    if unknown := [word for word in dict.fromkeys(words) if key_of(word) not in numbers]:
        raise SparsekitError(
            f"the model has not learned {listed(unknown)}: mend the transcript, or learn again"
        )
    return [numbers[key_of(word)] for word in words]
