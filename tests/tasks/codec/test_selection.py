import numpy as np
import pytest

from sparsekit.models.code import Code, Piece
from sparsekit.models.layouts import MdctUnion
from sparsekit.tasks.codec.selection import Selection, select


@pytest.mark.parametrize("count", [0, 1, 77, 299, 300, 1000])
def test_the_strongest_are_those_that_sorting_finds_even_with_ties(count):
    rng = np.random.default_rng(count)
    values = (rng.integers(1, 40, (3, 100)) * rng.choice([-1, 1, 1.0001], (3, 100))).astype("f4")
    code = Code(8000, 1, 300, MdctUnion((4,), 128), [Piece(np.arange(100), row) for row in values])
    kept = np.concatenate([piece.values for piece in select(code, Selection(strongest=count)).pieces])
    assert np.array_equal(np.sort(np.abs(kept))[::-1], np.sort(np.abs(values.ravel()))[::-1][:count])
