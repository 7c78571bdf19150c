from pathlib import Path

import numpy as np
import pytest

from sparsekit import SparsekitError, decode
from sparsekit.api.coding import load_code

STORED = Path(__file__).parents[2] / "data"
NAMES = ["code-mdct-v1.npz", "code-packed-v1.npz", "code-frames-v1.npz"]


@pytest.mark.parametrize("name", NAMES)
def test_files_of_version_1_still_decode(name):
    """Each holds a second of a chirp at 8 kHz, with the right channel at half the level."""
    chirp = 0.5 * np.sin(np.arange(8000) ** 2 / 80000)[:, None] * [1, 0.5]
    error = decode(load_code(STORED / name)) - chirp
    assert np.sum(error**2) < 0.011 * np.sum(chirp**2)


def test_a_position_outside_the_dictionary_is_refused(tmp_path):
    arrays = dict(np.load(STORED / NAMES[0]))
    arrays["positions"][-1] = 2**32 - 1
    np.savez(tmp_path / "bad.npz", **arrays)
    with pytest.raises(SparsekitError, match="positions"):
        load_code(tmp_path / "bad.npz")


@pytest.mark.parametrize("name", NAMES)
def test_damaged_contents_are_refused_or_decode_to_finite_audio(tmp_path, name):
    rng, refused = np.random.default_rng(0), 0
    for _ in range(120):
        arrays = dict(np.load(STORED / name))
        member = rng.choice([member for member in arrays if member != "kind"])
        if rng.random() < 0.15:
            arrays[member] = arrays[member].ravel()[: rng.integers(3)]
        else:
            octets = arrays[member].reshape(-1).view(np.uint8)
            octets[rng.integers(len(octets))] = rng.integers(256)
        np.savez(tmp_path / "bad.npz", **arrays)
        try:
            assert np.isfinite(decode(load_code(tmp_path / "bad.npz"))).all()
        except SparsekitError as error:
            refused += 1
            assert "\n" not in str(error)
    assert refused > 40
