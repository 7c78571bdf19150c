from pathlib import Path

import numpy as np
import pytest

from sparsekit import SparsekitError
from sparsekit.io.deep_coders import KIND, SPEECH_MODEL, load_deep_coder
from sparsekit.io.npz import write_npz
from sparsekit.models.deep_coder import forward


def test_a_version_1_file_gives_the_gains_that_it_always_did():
    coder = load_deep_coder(Path(__file__).parent.parent / "data" / "deep-coder-v1.npz")
    cues = np.sin(np.arange(16 * 640, dtype=np.float32)).reshape(16, 1, 160, 4)
    assert coder.rate == 32000
    assert forward(coder.weights, cues).gain_logits[5, 0, ::40] == pytest.approx(
        [0.0164, 0.034, -0.0002, -0.0034], abs=1e-3
    )


def test_the_shipped_model_is_small():
    assert load_deep_coder("speech").rate == 16000
    assert SPEECH_MODEL.stat().st_size < 3e6


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"atoms": np.zeros((3, 3))}, "shape"),
        ({"presence": np.full((128, 2), 1e30)}, "weights over"),
        ({"presence": np.full((128, 2), np.nan)}, "NaN"),
        ({"rate": 0}, "rate"),
    ],
)
def test_a_damaged_model_is_refused(tmp_path, change, message):
    write_npz(tmp_path / "bad.npz", KIND, 1, {**load_deep_coder("speech").weights, "rate": 16000, **change})
    with pytest.raises(SparsekitError, match=message):
        load_deep_coder(tmp_path / "bad.npz")
