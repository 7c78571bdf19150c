"""Quantise a piece's values, and range-code them with their positions.

Each gap between positions, and each magnitude, is split into its octave and the bits below its leading one.
Octaves are coded with probabilities learned on the way, given the gaps just before: atoms come in clusters,
and are larger inside them. The other bits and the signs are as good as random, and are coded as such.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from sparsekit.errors import SparsekitError
from sparsekit.models.code import Piece

# Small values are the more common, so the mean of those between two levels lies below the middle.
_CENTROID = 0.45
_OCTAVES = 32
# The atoms are cut into lanes of this length that advance together, so that a step is one call for them all.
_LANE = 128
# Each symbol seen counts this much more than the guess that all are equally likely.
_EVIDENCE = 16
_CHUNK_BITS = 16  # the most that the coder takes in one uniform symbol

# Given a model, its parameters, and the symbols if they are known: writes or reads them, and gives them back.
type Exchange = Callable[[object, np.ndarray, np.ndarray], np.ndarray]


def _library() -> Any:
    try:
        import constriction
    except ImportError:
        raise SparsekitError(
            "codes at a bitrate need the package constriction, which has builds up to Python 3.14, "
            "and none for Linux on Arm: use --snr, or a Python that has one"
        ) from None
    return constriction.stream


def quantise(values: np.ndarray, step: float) -> np.ndarray:
    """Move values of at least one step to the middle of the step that they lie in."""
    return _values(_levels(values, step), values < 0, step)


def _levels(values: np.ndarray, step: float) -> np.ndarray:
    return np.maximum(np.abs(values, dtype=float) / step, 1).astype(np.int64)


def _values(levels: np.ndarray, negative: np.ndarray, step: float) -> np.ndarray:
    return ((levels + _CENTROID) * np.where(negative, -step, step)).astype(np.float32)


def pack(piece: Piece, step: float) -> np.ndarray:
    """A quantised piece as 32-bit words."""
    encoder = _library().queue.RangeEncoder()

    def write(model: object, parameters: np.ndarray, symbols: np.ndarray) -> np.ndarray:
        encoder.encode(symbols.astype(np.int32), model, parameters)
        return symbols

    gaps = np.diff(piece.positions, prepend=-1)
    _transcribe(write, np.stack([gaps, _levels(piece.values, step)]), piece.values < 0)
    return encoder.get_compressed()


def unpack(words: np.ndarray, count: int, step: float) -> tuple[np.ndarray, np.ndarray]:
    """The positions and values of `count` atoms. Damaged words may give positions that are out of range."""
    decoder = _library().queue.RangeDecoder(words)

    def read(model: object, parameters: np.ndarray, _: np.ndarray) -> np.ndarray:
        try:
            return decoder.decode(model, parameters)
        except AssertionError:
            raise SparsekitError("the code's packed atoms are damaged: encode the audio again") from None

    (gaps, levels), negative = _transcribe(read, np.ones((2, count), np.int64), np.zeros(count, bool))
    return np.cumsum(gaps) - 1, _values(levels, negative, step)


def _transcribe(exchange: Exchange, numbers: np.ndarray, signs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The symbols' order and models, for both directions. `numbers` are the gaps and the levels."""
    uniform = _library().model.Uniform()
    octaves = np.frexp(numbers)[1].astype(np.int64) - 1
    _exchange_octaves(exchange, *octaves)
    rest, numbers = numbers - (1 << octaves), 1 << octaves
    for shift in range(0, _OCTAVES, _CHUNK_BITS):
        wide = octaves > shift
        sizes = 1 << np.minimum(octaves[wide] - shift, _CHUNK_BITS)
        chunks = exchange(uniform, sizes.astype(np.int32), (rest[wide] >> shift) % sizes)
        numbers[wide] += chunks.astype(np.int64) << shift
    return numbers, exchange(uniform, np.full(len(signs), 2, np.int32), signs).astype(bool)


def _exchange_octaves(exchange: Exchange, gaps: np.ndarray, levels: np.ndarray) -> None:
    categorical = _library().model.Categorical(perfect=False)
    # Running means of each lane's octaves, in sixteenths: whole numbers give every machine the same contexts.
    sparseness, loudness = np.zeros((2, -(-len(gaps) // _LANE)), np.int64)
    gap_counts, level_counts = np.ones((2, 64, _OCTAVES))

    def learn(counts: np.ndarray, contexts: np.ndarray, symbols: np.ndarray) -> None:
        symbols[:] = exchange(categorical, counts[contexts], symbols)
        np.add.at(counts, (contexts, symbols), _EVIDENCE)

    for offset in range(min(_LANE, len(gaps))):
        gap, level = gaps[offset::_LANE], levels[offset::_LANE]
        sparseness, loudness = sparseness[: len(gap)], loudness[: len(gap)]
        loud = np.minimum(loudness // 8, 15)
        learn(gap_counts, np.minimum(sparseness // 12, 15) * 4 + np.minimum(loud, 3), gap)
        learn(level_counts, loud * 4 + np.minimum((gap + 1) // 2, 3), level)
        sparseness += (16 * gap - sparseness) // 4
        loudness += (16 * level - loudness) // 2
