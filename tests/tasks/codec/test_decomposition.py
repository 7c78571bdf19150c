import numpy as np
import pytest

from sparsekit.models.code import Code
from sparsekit.models.layouts import MdctUnion
from sparsekit.tasks.codec.decode import Fidelity
from sparsekit.tasks.codec.decomposition import Decomposition, Seconds
from sparsekit.tasks.codec.mdct_pursuit import hard
from sparsekit.transforms.blocks import ArrayRecording

RATE, UNION = 1000, MdctUnion((64, 16), 768)


def begun(length, channels, threads=1):
    samples = np.random.default_rng(length).normal(size=(length, channels)).astype("f4")
    state = Decomposition(recording := ArrayRecording(samples, RATE), UNION, threads)
    state.refine(hard(2.0))
    return recording, state


def decoded_errors(recording, state):
    code = Code(RATE, recording.channels, state.length, UNION, list(state.pieces()), 0.0, "float32")
    return Fidelity(recording, code).measure().errors


@pytest.mark.parametrize("channels", [1, 2])
@pytest.mark.parametrize("length", [1, 499, 768, 1500, 1501, 3072, 12_345])
def test_each_seconds_error_is_that_of_the_decoded_code(length, channels):
    recording, state = begun(length, channels, threads=2)
    assert state.errors_by_second() == pytest.approx(decoded_errors(recording, state), rel=1e-4)
    assert state.error == pytest.approx(state.errors_by_second().sum(), rel=1e-6)


def test_only_the_seconds_that_are_due_change():
    recording, state = begun(6000, 1)
    before = state.errors_by_second()
    state.refine(hard(2.0), seconds=Seconds(np.full(6, 0.1, "f4"), np.arange(6) == 2))
    after = np.array(decoded_errors(recording, state))
    assert after[2] < before[2] / 20
    assert after[[0, 4, 5]] == pytest.approx(before[[0, 4, 5]], rel=1e-4)
