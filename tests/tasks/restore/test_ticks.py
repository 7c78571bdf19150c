import numpy as np
import pytest

from sparsekit.tasks.restore.ticks import find_ticks

RATE = 44100


@pytest.mark.parametrize("seed", range(3))
def test_a_loud_click_is_found_just_before_a_drum_which_stays(seed):
    rng, times = np.random.default_rng(seed), np.arange(RATE // 2) / RATE
    drum = np.exp(-20 * times) * (0.3 * np.sin(2 * np.pi * 70 * times) + rng.normal(0, 0.01, len(times)))
    clean = np.r_[np.zeros(len(drum)), drum] + rng.normal(0, 0.001, RATE)
    click = np.zeros(RATE)
    click[len(drum) - 150 :][:20] = rng.normal(0, 0.4, 20)
    assert np.linalg.norm(find_ticks(clean, RATE)) < 0.01 * np.linalg.norm(clean)
    assert np.linalg.norm(find_ticks(clean + click, RATE) - click) < 0.2 * np.linalg.norm(click)
