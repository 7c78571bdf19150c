import numpy as np
import pytest

from sparsekit.models.code import Piece
from sparsekit.models.packing import pack, quantise, unpack


@pytest.mark.parametrize("count", [0, 1, 127, 129, 3000])
def test_gaps_and_values_of_any_size_come_back_exactly(count):
    rng = np.random.default_rng(count)
    positions = np.cumsum((2 ** rng.uniform(0, 21, count)).astype(np.int64))
    values = quantise(rng.choice([-0.01, 0.01], count) * 2 ** rng.uniform(0, 20, count), 0.01)
    found = unpack(pack(Piece(positions, values), 0.01), count, 0.01)
    assert np.array_equal(found[0], positions) and np.array_equal(found[1], values)


def test_random_positions_cost_little_more_than_their_entropy():
    rng, density, slots = np.random.default_rng(0), 0.02, 1_000_000
    positions = np.flatnonzero(rng.random(slots) < density)
    words = pack(Piece(positions, quantise(rng.choice([-1.0, 1.0], len(positions)), 1)), 1)
    entropy = -slots * (density * np.log2(density) + (1 - density) * np.log2(1 - density)) + len(positions)
    assert 32 * len(words) < 1.04 * entropy
