import numpy as np
import pytest

from sparsekit.deep import cues
from sparsekit.deep.fitting.design import standard_design
from sparsekit.deep.network import NUMPY, take_steps
from sparsekit.models.deep_coder import CUES, GAINS, PRESENCE, link_name, thresholds_name

DESIGN = standard_design(48000)


@pytest.fixture(scope="module")
def weights():
    rng = np.random.default_rng(0)
    return {
        name: rng.standard_normal(shape) / np.sqrt(np.prod(shape[:-1])) / 2
        for name, shape in DESIGN.shapes().items()
    }


def slow_heard(code, source, target, link, matrices, frame, place):
    """What one link gives the coefficients at this frame and place."""
    stride, shared = max(source.stride, target.stride), min(source.places, target.places)
    span, finer = stride // source.stride, target.places // shared
    rows = len(code) // span

    def row(index):
        near = range(max(0, index - link.averaged), min(rows, index + link.averaged + 1))
        return np.mean([code[each * span : (each + 1) * span].mean(axis=0) for each in near], axis=0)

    total = np.zeros(matrices.shape[-1])
    for time, height in np.ndindex(link.times, link.places):
        at = frame // stride + (time - link.times // 2) * link.spacing
        where = place // finer + height - link.places // 2
        if 0 <= at < rows and 0 <= where < shared:
            total += row(at).reshape(shared, -1)[where] @ matrices[time, height]
    return total.reshape(finer, -1)[place % finer]


def slow_codes(weights, heard):
    codes = {CUES: heard.reshape(len(heard), DESIGN.grids[CUES].places, -1)}
    for number, step in enumerate(DESIGN.steps):
        grid = DESIGN.grids[step.target]
        total = np.zeros((len(heard) // grid.stride, grid.places, grid.atoms)) + codes.get(step.target, 0)
        for row, place in np.ndindex(total.shape[:2]):
            for index, link in enumerate(step.links):
                source, matrices = DESIGN.grids[link.source], weights[link_name(number, index)]
                total[row, place] += slow_heard(
                    codes[link.source], source, grid, link, matrices, row * grid.stride, place
                )
        total -= weights[thresholds_name(number)]
        codes[step.target] = total if step.linear else np.maximum(total, 0)
    return codes


def test_signals_are_coded_apart_and_as_by_the_slow_twin(weights):
    heard = np.random.default_rng(1).standard_normal((3, 40, DESIGN.bands, 8))
    fast, slow = take_steps(DESIGN, weights, heard, NUMPY), slow_codes(weights, heard[1])
    for name in (GAINS, PRESENCE):
        np.testing.assert_allclose(fast[name][1], slow[name], atol=1e-9)


@pytest.mark.parametrize("frame", [256, 259, 263])
def test_a_frame_is_heard_no_further_than_the_stated_reach(weights, frame):
    traits = np.random.default_rng(3).exponential(size=(520, 5 * DESIGN.bands)).astype(np.float32)
    other = traits.copy()
    other[frame] *= 50
    heard = cues.cues(traits, DESIGN)
    moved = np.flatnonzero((heard != cues.cues(other, DESIGN)).any(axis=(1, 2)))
    assert np.abs(moved - frame).max() <= cues.REACH
    other = heard.copy()
    other[frame] += 1
    first, second = (take_steps(DESIGN, weights, each[None], NUMPY)[GAINS][0] for each in (heard, other))
    moved = np.flatnonzero((first != second).any(axis=(1, 2)))
    assert DESIGN.reach // 2 < np.abs(moved - frame).max() <= DESIGN.reach


def test_the_phase_cues_say_where_a_click_lies_in_its_frame():
    turns = np.exp(-2j * np.pi * np.arange(769) * np.array([[0.25], [0.75]])).astype(np.complex64)
    heard = cues.cues(cues.band_traits(turns, DESIGN), DESIGN)
    np.testing.assert_allclose(heard[:, 100, 4:6], [[0, -1], [0, 1]], atol=1e-3)
