import json
from pathlib import Path

import numpy as np
import pytest
import soundfile

import sparsekit
from sparsekit import SparsekitError
from sparsekit.io.stored.deep_coders import SPEECH_MODEL, load_deep_coder

DATA = Path(__file__).parents[2] / "data"


def test_only_the_built_in_models_turn_noise_down_by_50_db(cli):
    soundfile.write("a.wav", np.zeros(100), 16000)
    for model, depth in (("speech", 50), (DATA / "deep-coder-v1.npz", 40)):
        (record,) = cli("denoise", "a.wav", "--model", model, "-o", f"{depth}.wav", "--json").records
        assert record["settings"]["max_attenuation"] == depth


@pytest.mark.parametrize("version", [1, 2])
def test_a_stored_model_gives_what_it_always_did(samples, version):
    noisy = soundfile.read(samples / "noisy.wav")[0][:20001]
    clean = sparsekit.denoise(noisy, 32000, model=DATA / f"deep-coder-v{version}.npz")
    assert clean[::4000] == pytest.approx(
        [-0.0079856, 0.0085574, -0.0703758, -0.0436231, 0.0248668, 0.0090659], abs=2e-6
    )


def test_the_shipped_model_is_small_and_full_band():
    assert load_deep_coder("speech").rate == 48000
    assert SPEECH_MODEL.stat().st_size < 6e6


def changed(design, path, value):
    fields = part = json.loads(design)
    for key in path[:-1]:
        part = part[key]
    part[path[-1]] = value
    return json.dumps(fields)


@pytest.mark.parametrize(
    ("name", "change", "message"),
    [
        ("step0_link0", lambda old: np.zeros((3, 3)), "shape"),
        ("step0_link0", lambda old: np.full(old.shape, 1e300), "weights over"),
        ("step0_link0", lambda old: np.full(old.shape, np.nan), "NaN"),
        ("rate", lambda old: 0, "rate"),
        ("design", lambda old: "[]", "design is damaged"),
        *(
            (
                "design",
                lambda old, path=path, value=value: changed(str(old), path, value),
                "design is damaged",
            )
            for path, value in [
                (("frame",), 10**9),
                (("band_widths",), [1, 2]),
                (("grids", "wide", "stride"), 3),
                (("grids", "wide", "atoms"), 1.5),
                (("steps", 0, "links", 0, "source"), "wide"),
                (("steps", 1, "links", 0, "times"), 2),
                (("steps", 2, "links", 0, "spacing"), 8000),
                (("steps", 3, "links"), []),
            ]
        ),
    ],
)
def test_a_damaged_model_is_refused(tmp_path, name, change, message):
    with np.load(DATA / "deep-coder-v2.npz") as stored:
        arrays = {**stored, name: change(stored[name])}
    np.savez(tmp_path / "bad.npz", **arrays)
    with pytest.raises(SparsekitError, match=message):
        load_deep_coder(tmp_path / "bad.npz")
