import csv
import pickle
from pathlib import Path

import numpy as np
import pytest
import soundfile

import sparsekit
from sparsekit import SparsekitError
from sparsekit.io.foreign.labels import Label, read_labels

RATE = 16000
CALLS = (2.0, 9.0, 19.8, 26.0)
HEADER = "Selection\tView\tChannel\tBegin Time (s)\tEnd Time (s)\tLow Freq (Hz)\tHigh Freq (Hz)"


def chirp(low, high, seconds=0.4):
    frequencies = np.geomspace(low, high, round(seconds * RATE))
    return np.sin(2 * np.pi * np.cumsum(frequencies) / RATE) * np.hanning(len(frequencies)) ** 0.3


def field():
    """A rising call among falling ones and steady notes, which are louder and share its band."""
    rng = np.random.default_rng(0)
    audio = rng.normal(0, 0.01, 30 * RATE)
    for time in np.arange(0.5, 29, 0.7):
        top = rng.uniform(2500, 5000)
        if np.abs(time - np.array(CALLS)).min() > 0.5:
            audio[round(time * RATE) :][:6400] += 0.1 * chirp(top, top * rng.choice([0.4, 1]))
    for time, gain in zip(CALLS, (0.06, 0.06, 0.06, 0.012), strict=True):
        audio[round(time * RATE) :][:6400] += gain * chirp(2000, 4000)
    return audio


@pytest.fixture
def survey(cli):
    soundfile.write("dawn.wav", field(), RATE)
    Path("marks.txt").write_text(f"{HEADER}\tSpecies\n1\tSpectrogram 1\t1\t2.0\t2.4\t1900\t4100\twren\n")
    cli(
        "learn-dict",
        "dawn.wav",
        "--labels",
        "marks.txt",
        "--label",
        "Wren",
        "--atoms",
        8,
        "--sparsity",
        2,
        "-o",
        "=wren.npz",
    )


def test_one_example_finds_its_calls_among_others_in_their_band(cli, survey):
    (record,) = cli(
        "detect", "dawn.wav", "-d", "=wren.npz", "--json", "--raven", "out.txt", "--clips", "clips"
    ).records
    events = record["events"]
    assert len(events) in (3, 4) and np.allclose(
        [each["start"] for each in events], CALLS[: len(events)], atol=0.25
    )
    for event in events[:3]:
        assert 1800 < event["low_hz"] < 2500 and 3300 < event["high_hz"] < 4400 and 0.6 < event["score"] <= 1
    rows = list(csv.DictReader(Path("out.txt").read_text().splitlines(), dialect="excel-tab"))
    assert (
        rows[0]["Annotation"] == "'=wren" and abs(float(rows[1]["Low Freq (Hz)"]) - events[1]["low_hz"]) < 0.1
    )
    assert np.allclose(
        [each[:2] for each in read_labels("out.txt")], [[e["start"], e["end"]] for e in events]
    )
    audio = soundfile.read("dawn.wav")[0]
    for event, path in zip(events, sorted(Path("clips/dawn").iterdir()), strict=True):
        assert np.array_equal(
            soundfile.read(path)[0], audio[round(event["start"] * RATE) : round(event["end"] * RATE)]
        )


def test_a_fainter_call_scores_less_and_events_keep_their_scores(survey):
    events = pickle.loads(pickle.dumps(sparsekit.detect(field(), RATE, ["=wren.npz"], threshold=0.35)))
    loud, faint = (
        next(each for each in events if each.start < time + 0.2 < each.end) for time in CALLS[1::2]
    )
    assert loud.score > faint.score and tuple(loud) == (loud.start, loud.end, "=wren")


def test_a_table_as_raven_saves_it(tmp_path):
    rows = [
        f"\ufeff{HEADER}\tBegin File\tFile Offset (s)\tAnnotation",
        "1\tWaveform 1\t1\t1,5\t2,5\t0\t99\ta.wav\t1,5\tgreat tit",
        "1\tSpectrogram 1\t1\t1,5\t2,5\t0\t99\ta.wav\t1,5\tgreat tit",
        "2\tSpectrogram 1\t1\t63\t65\t0\t99\tb.wav\t3",
        "",
    ]
    (path := tmp_path / "table.txt").write_bytes("\r\n".join(rows).encode())
    assert read_labels(path, "a") == [Label(1.5, 2.5, "great tit")] and read_labels(path, "b") == [
        Label(3, 5, "")
    ]
    path.write_text(f"{HEADER}\n1\tSpectrogram 1\t1\t4\n")
    with pytest.raises(SparsekitError, match="line 2"):
        read_labels(path)


def test_classes_are_learned_from_marked_recordings(cli):
    sounds, rng = {"up": chirp(500, 2000), "down": chirp(6000, 3000)}, np.random.default_rng(0)
    Path("in").mkdir()
    for name, file in (("a", "a.txt"), ("b", "b.Table.1.selections.txt")):
        order = rng.permutation([*sounds] * 4)
        audio = np.concatenate([np.pad(sounds[each], (0, 9600)) for each in order])
        soundfile.write(f"in/{name}.wav", audio / 4 + rng.normal(0, 0.01, len(audio)), RATE)
        lines = [f"{second}\t{second + 0.4}\t{each}" for second, each in enumerate(order)]
        Path("in", file).write_text(
            "\n".join(["Begin Time (s)\tEnd Time (s)\tLabel"] * (name == "b") + lines)
        )
    summary = cli("learn-classes", "in", "--labels", "in", "--method", "exemplar", "-o", "m.npz").stderr
    assert "2 labels" in summary and "100.0% on 16" in summary
    assert sparsekit.classify(sounds["down"], RATE, "m.npz").label == "down"
