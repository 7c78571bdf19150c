import numpy as np
import pytest

from sparsekit.transforms.resolutions import Resolutions
from sparsekit.transforms.tracking import pooled, running, running_mean


@pytest.mark.parametrize("length", [1, 2, 7, 40])
@pytest.mark.parametrize("reach", [0, 1, 3, 4, 11])
def test_running_statistics_equal_those_of_each_window(length, reach):
    values = np.random.default_rng(length).standard_normal((length, 3))
    padded = np.pad(values, ((reach, reach), (0, 0)), "symmetric")
    windows = np.array([padded[first : first + 2 * reach + 1] for first in range(length)])
    np.testing.assert_array_equal(running(np.minimum, values, reach), windows.min(axis=1))
    np.testing.assert_allclose(running_mean(values, reach), windows.mean(axis=1), atol=1e-12)


def test_a_loud_passage_leaves_no_rounding_in_a_quiet_one():
    values = np.r_[np.full(50, 1e12), np.full(50, 1e-12)].astype(np.float32)
    np.testing.assert_allclose(running_mean(values, 5)[60:], 1e-12, rtol=1e-6)


def test_a_short_last_group_is_filled_from_its_own_rows():
    assert pooled(np.array([1.0, 3, 5, 7, 9]), 2).tolist() == [2, 6, 9]


@pytest.mark.parametrize("hop", [1, 175, 256, 700])
def test_every_resolution_lines_up_with_the_longest(hop):
    hops = [Resolutions(64 * hop, hop).lasting(seconds).hop for seconds in (0.001, 0.016, 0.128, 2)]
    assert hops == sorted(hops) and all(hops[-1] % each == 0 for each in hops)
