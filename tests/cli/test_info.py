from pathlib import Path

import numpy as np
import pytest
import soundfile as sf

CODE = Path(__file__).parent.parent / "data" / "code-mdct-v1.npz"


def test_each_kind_is_described_and_drawn(cli):
    sf.write("$tone$.wav", np.tile([0.5, -0.5], 4000), 8000)
    inputs = "$tone$.wav", CODE, "gabor:16x32", "speech"
    tone, code, dictionary, model = cli("info", *inputs, "--json", "--plot", "plots", "-j", 1).records
    assert (tone["seconds"], tone["rms_dbfs"]) == (1, pytest.approx(-6.02, abs=0.01))
    assert code["coefficients"] == len(np.load(CODE)["values"])
    assert (dictionary["atoms"], dictionary["dimension"], model["rate"]) == (32, 16, 48000)
    assert [path.read_bytes()[1:4] for path in Path("plots").iterdir()] == [b"PNG"] * 4


def test_pipes_and_foreign_matrices(cli):
    sf.write("empty.wav", np.zeros(0), 8000)
    np.save("matrix.npy", np.eye(3)[:2])
    assert "-: code" in cli("info", "-", stdin=CODE.read_bytes()).stdout
    assert "-: recording" in cli("info", "-", stdin=Path("empty.wav").read_bytes()).stdout
    assert cli("info", "matrix.npy", "--atoms-in", "rows", "--json").records[0]["atoms"] == 2
    assert "tmp" not in cli("info", "-", stdin=b"neither", status=1).stderr


def test_a_classifier_gives_its_labels_and_a_sheet(cli):
    path = CODE.with_name("classifier-v1.npz")
    [record] = cli("info", path, "--json", "--plot", "sheet.svg").records
    with np.load(path) as file:
        assert record["labels"] == file["labels"].tolist()
    assert "Frequency (Hz)" in Path("sheet.svg").read_text()
