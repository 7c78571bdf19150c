import numba
import numpy as np
import pytest

from sparsekit.solvers import lanes
from sparsekit.solvers.lanes import WIDTH


@numba.njit
def exercise(values, others, out):
    left, right = lanes.load(values, WIDTH), lanes.load(others, 0)
    lanes.store(out, 0, (left + right) * left - lanes.filled(values, 2) * right)
    lanes.store(out, WIDTH, lanes.if_above(left, right, left, lanes.filled(values, -7)))
    return lanes.largest(left * left)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_lanes_work_as_numpy_does(dtype):
    rng = np.random.default_rng(0)
    for _ in range(20):
        values, others, out = lanes.aligned((3, 2 * WIDTH), np.dtype(dtype))
        values[:], others[:] = rng.integers(-50, 50, (2, 2 * WIDTH))
        left, right = values[WIDTH:], others[:WIDTH]
        assert exercise(values, others, out) == np.max(left**2)
        np.testing.assert_array_equal(out[:WIDTH], (left + right) * left - 2 * right)
        np.testing.assert_array_equal(out[WIDTH:], np.where(left > right, left, -7))


@pytest.mark.parametrize("rows", [1, 3, 50])
def test_aligned_arrays_start_on_a_cache_line(rows):
    assert lanes.aligned((rows, WIDTH), np.dtype("f4")).ctypes.data % 64 == 0
