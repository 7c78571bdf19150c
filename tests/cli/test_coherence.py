import csv
import io
import re
from pathlib import Path

import numpy as np
import pytest
import soundfile

QUICK = ("--time-limit", 0)


def test_the_table_sets_dictionaries_side_by_side_and_calls_a_bound_a_bound(cli):
    text = cli("coherence", "dirac+hadamard:16", "dct:8", *QUICK).stdout
    (row,) = (line.split() for line in text.splitlines() if line.startswith("  Spark"))
    assert " ".join(row) == "Spark 5 to 17 none: independent" and "time limit" in " ".join(text.split())


def test_csv_keeps_a_name_as_text_and_the_gate_exits_3(cli):
    np.save("=1+1.npy", [[1, 0], [0, 1], [0.6, 0.8]])
    result = cli("coherence", "=1+1.npy", "--csv", "--fail-above", 0.7, *QUICK, status=3)
    (row,) = csv.DictReader(io.StringIO(result.stdout))
    assert (row["input"], row["mutual_coherence"], row["spark_witness"]) == ("'=1+1.npy", "0.8", "0 1 2")
    cli("coherence", "-", "--fail-above", 0.8, *QUICK, stdin=Path("=1+1.npy").read_bytes())


def test_audio_and_the_supports_of_its_code(cli, samples):
    soundfile.write("a.wav", soundfile.read(samples / "english.flac", 8000, 8000)[0], 16000)
    cli("encode", "a.wav", "-d", "dct:32", "--sparsity", 3, "-o", "code.npz")
    arguments = ("coherence", "dct:32", "--code", "code.npz", "--on", "a.wav", "--plot", "a.png", *QUICK)
    (record,) = cli(*arguments, "--json").records
    assert record["code"]["worst"] == pytest.approx(1, abs=1e-4) and record["code"]["supports"] >= 500
    errors = [row["snr_db"] for row in record["on"]["errors"]]
    assert errors == sorted(errors) and errors[-1] > 20 and record["on"]["omp_rule"] == "order-recursive"
    assert Path("a.png").read_bytes().startswith(b"\x89PNG")
    assert "not made with these" in cli("coherence", "dirac:32", "--code", "code.npz", status=1).stderr


def test_trials_take_complex_atoms_and_keep_to_the_time_limit(cli):
    (record,) = cli("coherence", "dirac+fourier:16", "--trials", 4, "--time-limit", 60, "--json").records
    assert record["trials"]["recovered"][1] == {"sparsity": 2, "omp": 1, "basis_pursuit": 1}
    (record,) = cli("coherence", "dirac+dct:16", "--trials", 4, "--time-limit", 1e-9, "--json").records
    assert len(record["trials"]["recovered"]) == 1


def test_a_plot_s_name_is_checked_before_any_work(cli):
    assert ".png" in cli("coherence", "missing.npz", "--plot", "a.gif", status=2).stderr


def test_the_shipped_model(cli):
    (record,) = cli("coherence", "speech", "--json", *QUICK).records
    assert record["welch_bound"] <= record["mutual_coherence"] <= 1 and record["atoms"] > 8


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("dct:8 --support 1,8", "from 0 to 7"),
        ("dct:8 --against dct:16", "8 samples.* 16"),
        ("dct:8 --set spectra", "only waveform"),
        ("missing.npz", "no such file"),
    ],
)
def test_refusals(cli, arguments, message):
    assert re.search(message, cli("coherence", *arguments.split(), status=1).stderr)


def test_a_table_that_cannot_be_written_is_a_failure(shell):
    done = shell("sparsekit coherence dct:8 --time-limit 0 --csv > /dev/full", status=1)
    assert b"no space left" in done.stderr
