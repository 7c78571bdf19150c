import numpy as np
import pytest

from sparsekit.models import deep_coder, deep_inputs
from sparsekit.models.deep_coder import PLACES, forward, shapes
from sparsekit.models.deep_inputs import BANDS, CUES, cues


@pytest.fixture(scope="module")
def weights():
    rng = np.random.default_rng(0)
    return {
        name: rng.standard_normal(shape) / np.sqrt(np.prod(shape[:-1])) / 2
        for name, shape in shapes().items()
    }


def slow_gains(weights, cues):
    """One signal, a coefficient's frame and place at a time."""

    def linked(code, matrices, links):
        frames, places, _ = code.shape
        total = np.zeros((frames, places, matrices.shape[-1]))
        for frame, place in np.ndindex(frames, places):
            for matrix, (time, height) in zip(matrices, links, strict=True):
                if 0 <= place - height < places:
                    total[frame, place] += code[(frame - time) % frames, place - height] @ matrix
        return total

    def refine(code, stage, steps):
        for step, links in enumerate(steps):
            change = linked(code, weights[f"{stage}{step}_links"], links)
            code = np.maximum(code + change - weights[f"{stage}{step}_thresholds"], 0)
        return code

    frames = len(cues)
    patches = linked(cues.reshape(frames, PLACES, -1), weights["patch_analysis"], [(0, 0), (1, 0), (-1, 0)])
    patches = refine(np.maximum(patches - weights["patch_thresholds"], 0), "early", deep_coder.EARLY_LINKS)
    wide = (patches[::2] + patches[1::2]).reshape(frames // 2, 1, -1) @ weights["wide_analysis"]
    wide = refine(np.maximum(wide - weights["wide_thresholds"], 0), "wide", deep_coder.WIDE_LINKS)
    wide = wide[:, 0].repeat(2, axis=0)
    patches = refine(
        patches + (wide @ weights["steering"]).reshape(patches.shape), "late", deep_coder.LATE_LINKS
    )
    return (patches @ weights["patch_atoms"]).reshape(frames, BANDS) + wide @ weights["atoms"]


def test_forward_equals_its_slow_twin(weights):
    heard = np.random.default_rng(1).standard_normal((20, 1, BANDS, CUES))
    np.testing.assert_allclose(
        forward(weights, heard).gain_logits[:, 0], slow_gains(weights, heard[:, 0]), atol=1e-9
    )


def test_signals_coded_together_do_not_hear_each_other(weights):
    heard = np.random.default_rng(2).standard_normal((20, 3, BANDS, CUES))
    alone = forward(weights, heard[:, 1:2]).gain_logits
    np.testing.assert_allclose(forward(weights, heard).gain_logits[:, 1:2], alone, atol=1e-9)


@pytest.mark.parametrize("frame", [200, 201, 202, 203])
def test_a_frame_is_heard_no_further_than_the_stated_reach(weights, frame):
    power = np.random.default_rng(3).exponential(size=(400, 1, BANDS)).astype(np.float32)
    other = power.copy()
    other[frame] *= 50
    moved = np.flatnonzero((cues(power) != cues(other)).any(axis=(1, 2, 3)))
    assert np.abs(moved - frame).max() <= deep_inputs.REACH
    heard, other = cues(power), cues(power)
    other[frame] += 1
    moved = np.flatnonzero(
        (forward(weights, heard).gain_logits != forward(weights, other).gain_logits).any(axis=(1, 2))
    )
    assert np.abs(moved - frame).max() <= deep_coder.REACH
