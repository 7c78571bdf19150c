from pathlib import Path

import numpy as np
import pytest
import soundfile

import sparsekit
from sparsekit.io.foreign.labels import read_labels
from sparsekit.learn.spectra import learn_spectra


@pytest.fixture
def talkers(samples, tmp_path):
    """The options that name two dictionaries, one with an awkward name."""
    for name, stem in {"english": "mr $x_{ y$", "russian": "russian"}.items():
        spectra = learn_spectra([soundfile.read(samples / f"{name}.flac")[0]], 16000, n_atoms=200)
        sparsekit.save_dictionary(sparsekit.Dictionary(None, 16000, spectra), tmp_path / f"{stem}.npz")
    return "-d", "mr $x_{ y$.npz", "-d", "russian.npz"


def parts_in(folder):
    return {path.stem: soundfile.read(path)[0] for path in sorted(Path(folder).iterdir())}


def test_parts_are_named_for_their_dictionaries_and_add_up_exactly(cli, samples, talkers):
    cli("separate", samples / "mixture.wav", *talkers, "-o", "out", "--plot", "parts.svg")
    parts = parts_in("out/mixture")
    assert list(parts) == ["mr $x_{ y$", "russian"]
    np.testing.assert_array_equal(sum(parts.values()), soundfile.read(samples / "mixture.wav")[0])
    assert "mr $x_{ y$" in Path("parts.svg").read_text()


def test_layers_from_standard_input(cli, samples):
    cli("separate", "-", "-o", "out", stdin=(samples / "noisy.wav").read_bytes())
    assert list(parts_in("out/stdin")) == ["residual", "tonal", "transient"]


def test_blind_separation_of_a_pipe_reports_its_directions(cli, samples):
    voices = np.transpose([soundfile.read(samples / f"mixture-{n}.flac")[0] for n in ("english", "russian")])
    soundfile.write("stereo.wav", voices @ [[0.6, 0.8], [1, 0]], 16000)
    result = cli(
        "separate", "-", "--sources", 2, "-o", "out", "--json", stdin=Path("stereo.wav").read_bytes()
    )
    (record,) = result.records
    assert (record["method"], record["parts"]) == ("panned", ["source1", "source2"])
    np.testing.assert_allclose(
        [each["gains"] for each in record["directions"]], [[1, 0], [0.6, 0.8]], atol=0.01
    )
    assert "source2: gains  0.60  0.80" in cli("separate", "stereo.wav", "--sources", 2, "-o", "out").stderr


def test_wrong_usage_writes_nothing(cli, samples, talkers):
    command = "separate", samples / "mixture.wav", "-o", "out"
    assert "give one" in cli(*command, *talkers, "--sources", 2, status=2).stderr
    assert ".png" in cli(*command, "--plot", "parts.doc", status=2).stderr
    assert "two dictionaries are named" in cli(*command, *talkers, "-d", "./russian.npz", status=1).stderr
    assert not Path("out").exists()


def test_detect_gives_the_same_events_in_every_format(cli, samples, talkers):
    command = "detect", samples / "mixture.wav", *talkers
    (record,) = cli(*command, "-o", "a.txt", "--rttm", "a.rttm", "--plot", "a.png", "--json").records
    events = [(round(e["start"], 6), round(e["end"], 6), e["label"]) for e in record["events"]]
    assert {label for *_, label in events} == {"mr $x_{ y$", "russian", "overlap"}
    assert read_labels("a.txt") == events
    assert cli(*command).stdout == Path("a.txt").read_text()
    assert Path("a.rttm").read_text().splitlines() == [
        f"SPEAKER mixture 1 {start:.3f} {end - start:.3f} <NA> <NA> {label.replace(' ', '_')} <NA> <NA>"
        for start, end, label in events
        if label != "overlap"
    ]


def test_detect_names_the_files_of_a_batch(cli, samples):
    lines = cli("detect", samples / "noisy.wav", samples / "noise.flac", "-j", 1).stdout.splitlines()
    assert {(line.split("\t")[0], line.split("\t")[3]) for line in lines} == {
        (str(samples / "noisy.wav"), "speech")
    }


def test_one_dictionary_says_when_it_is_set_against_a_talker(cli, samples):
    cli("learn-dict", samples / "english.flac", "--iterations", 0, "-o", "voice.npz")
    talker, noise = (
        cli("separate", path, "-d", "voice.npz", "-o", "parts", "--json").records[0]["warnings"]
        for path in (samples / "mixture.wav", samples / "noise.flac")
    )
    assert "mostly speech" in talker[0] and not noise
