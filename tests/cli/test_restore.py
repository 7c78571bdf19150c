from pathlib import Path

import numpy as np
import pytest
import soundfile
import soundfile as sf

CLEAN = sum(np.sin(2 * np.pi * hertz * np.arange(6000) / 8000) for hertz in (221, 277, 663)) * 0.45


@pytest.fixture
def takes(tmp_path):
    (tmp_path / "in").mkdir()
    for name, audio in {
        "loud": CLEAN.clip(-1, 1),
        "lowered": CLEAN.clip(-1, 1) / 2,
        "sound": CLEAN / 2,
    }.items():
        sf.write(tmp_path / "in" / f"{name}.flac", audio, 8000)


def test_only_output_that_would_clip_becomes_float_wav_and_the_batch_resumes(cli, takes):
    loud, lowered, sound = cli("restore", "in", "-o", "out", "--json", "-j", 1).records
    assert sorted(path.name for path in Path("out").iterdir()) == ["loud.wav", "lowered.flac", "sound.flac"]
    assert loud["output"] == "out/loud.wav" and "float" in loud["warnings"][0]
    assert np.allclose(sf.read("out/loud.wav")[0][99:-99], CLEAN[99:-99], atol=0.02)
    assert lowered["clipped_samples"] == np.count_nonzero(np.abs(sf.read("in/lowered.flac")[0]) == 0.5)
    assert lowered["clip_levels"] == [[-0.5, 0.5]] and not lowered["warnings"]
    assert sound["clipped_samples"] == 0
    assert np.array_equal(sf.read("out/sound.flac")[0], sf.read("in/sound.flac")[0])
    again = cli("restore", "in", "-o", "out", "--json", "--skip-existing").records
    assert [record["status"] for record in again] == ["skipped"] * 3


def test_the_new_name_never_takes_another_files_place(cli, takes):
    sf.write("in/loud.wav", CLEAN / 2, 8000)
    assert "--gain" in cli("restore", "in", "-o", "out", "-j", 1, "--force", status=1).stderr
    assert np.array_equal(sf.read("out/loud.wav")[0], sf.read("in/loud.wav")[0])


@pytest.mark.parametrize("output", [["out.flac"], ["out.wav", "--subtype", "PCM_16"]])
def test_a_format_that_cannot_hold_the_peaks_gets_a_remedy_that_works(cli, takes, output):
    remedy = cli("restore", "in/loud.flac", "-o", *output, status=1).stderr.split()[-2:]
    assert not Path(output[0]).exists()
    assert "clipped:" not in cli("restore", "in/loud.flac", "-o", *output, *remedy).stderr
    assert 0.98 < np.abs(sf.read(output[0])[0]).max() <= 1


def test_changes_are_listed_as_labels_that_can_be_given_back(cli):
    damaged = CLEAN / 2
    damaged[2000:2040] = 0
    damaged[4000] += 0.4
    sf.write("take.wav", damaged, 8000, "FLOAT")
    report = cli(
        "restore", "take.wav", "--clicks", "--dropouts", "--changes", "found.txt", "-o", "a.wav"
    ).stderr
    assert "1 dropout, 1 click" in report and "dropout at 0.2500 s, 5.0 ms" in report
    cli("restore", "take.wav", "--labels", "found.txt", "-o", "b.wav")
    for name in ("a.wav", "b.wav"):
        assert np.allclose(sf.read(name)[0], CLEAN / 2, atol=0.02)


@pytest.mark.parametrize("option", ["--force", "--skip-existing"])
def test_only_its_own_float_output_is_taken_for_an_earlier_result(cli, option):
    Path("in").mkdir()
    Path("out").mkdir()
    tone = np.sin(np.arange(8000) / 9) * np.hanning(8000)
    soundfile.write("in/take.flac", tone / 2, 8000)
    soundfile.write("in/loud.flac", (1.5 * tone).clip(-1, 1), 8000)
    soundfile.write("out/take.wav", tone, 8000, "FLOAT")
    theirs = Path("out/take.wav").read_bytes()
    cli("restore", "in", "-o", "out", option)
    again = cli("restore", "in", "-o", "out", option, "--changes", "lists", "--json").records
    assert [record["output"] for record in again] == ["out/loud.wav", "out/take.flac"]
    assert Path("out/take.wav").read_bytes() == theirs and not Path("out/loud.flac").exists()


def test_changes_keep_their_channel_through_labels_and_back(cli):
    clean = np.sin(np.arange(16000) / 7)[:, None] * np.hanning(16000)[:, None] * [0.5, 0.8]
    damaged = clean.clip(-0.7, 0.7)
    damaged[3000:3040, 0] = 0
    soundfile.write("a.wav", damaged, 8000, "FLOAT")
    cli("restore", "a.wav", "--dropouts", "--changes", "a.txt", "--residual", "taken.wav", "-o", "b.wav")
    assert [line.split("\t")[2] for line in Path("a.txt").read_text().splitlines()] == [
        "dropout (channel 1)",
        "clipping (channel 2)",
    ]
    cli("restore", "a.wav", "--labels", "a.txt", "-o", "c.wav")
    first, second, taken = (soundfile.read(name)[0] for name in ("b.wav", "c.wav", "taken.wav"))
    np.testing.assert_allclose(second, first, atol=1e-5)
    np.testing.assert_allclose(first + taken, damaged, atol=1e-6)
