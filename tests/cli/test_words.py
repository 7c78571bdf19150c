import shutil
from pathlib import Path

import numpy as np
import pytest
import soundfile
import soxr

import sparsekit
from sparsekit import SparsekitError
from sparsekit.cli import checkpoints
from sparsekit.io.stored.npz import write_npz

RATE = 16000
STORED = Path(__file__).parent.parent / "data" / "recogniser-v1.npz"
GLIDES = {"up": (500, 1200), "down": (1200, 500), "high": (2500, 2600)}


def song(rng, count):
    """Audio, its words, and the middle of each."""
    words, parts, middles = rng.choice(list(GLIDES), count).tolist(), [], []
    for word in words:
        pitch = np.geomspace(*GLIDES[word], rng.integers(3000, 4500)) * rng.uniform(0.95, 1.05)
        phase = 2 * np.pi * np.cumsum(pitch) / RATE
        parts += [
            np.zeros(rng.integers(1500, 5000)),
            (np.sin(phase) + np.sin(2 * phase) / 2) * np.hanning(len(pitch)) ** 0.3,
        ]
        middles.append((sum(map(len, parts)) - len(pitch) / 2) / RATE)
    audio = np.concatenate([*parts, np.zeros(3000)])
    return 0.3 * audio + rng.normal(0, 0.002, len(audio)), " ".join(words), np.array(middles)


def write_songs(count):
    Path("songs").mkdir()
    for index in range(count):
        audio, text, _ = song(np.random.default_rng(index), 3)
        soundfile.write(f"songs/{index}.wav", audio, RATE)
        Path(f"songs/{index}.txt").write_text(text)


@pytest.fixture(scope="module")
def model():
    pytest.importorskip("torch")
    rng = np.random.default_rng(0)
    clips, texts, _ = zip(*(song(rng, rng.integers(1, 5)) for _ in range(40)), strict=True)
    return sparsekit.learn_words(clips, texts, RATE, steps=120, prune=0.5)


def test_a_learned_model_hears_words_and_only_words(model, tmp_path):
    """One test, so that the model is fitted once however the tests are shared out."""
    rng = np.random.default_rng(99)
    audio, text, middles = song(rng, 150)  # over several stretches
    heard = sparsekit.transcribe(audio, RATE, model, threads=2)
    assert heard == sparsekit.transcribe(audio, RATE, model, threads=1)
    distances = np.abs([(start + end) / 2 for _, start, end in heard.words] - middles[:, None])
    is_same = np.array(text.split())[:, None] == [each.word for each in heard.words]
    is_right = is_same & (distances < 0.25)
    assert min(is_right.any(axis=axis).mean() for axis in (0, 1)) > 0.9
    short = song(rng, 6)[0]
    text = sparsekit.transcribe(short, RATE, model).text
    assert len(text.split()) > 3
    sparsekit.save_recogniser(model, tmp_path / "m.npz")
    for samples, rate in [
        (1e-6 * short, RATE),
        (short + 0.3, RATE),
        (soxr.resample(np.c_[short, -short], RATE, 44100), 44100),
    ]:
        assert sparsekit.transcribe(samples, rate, tmp_path / "m.npz").text == text
    for nothing in (np.zeros(0), np.zeros(1), np.zeros(RATE), rng.normal(size=5 * RATE)):
        assert sparsekit.transcribe(nothing, RATE, model) == ("", [])
    aligned = sparsekit.transcribe(short, RATE, model, align=text.upper() + ".")
    assert (
        aligned.text == text.upper()
        and aligned.words[2][1:] == sparsekit.transcribe(short, RATE, model).words[2][1:]
    )
    zeros = [np.mean(array == 0) for array in model.coder.weights.values() if array.size > 5000]
    assert np.allclose(zeros, 0.5, atol=0.01)


def test_a_stored_model_gives_text_labels_and_ctm_without_torch(cli, shell):
    shutil.copy(STORED, "m.npz")
    audio, text, middles = song(np.random.default_rng(7), 4)
    soundfile.write("a take.wav", audio, RATE)
    Path("a take.txt").write_text(text, "utf-8-sig")
    done = shell("PYTHONPROFILEIMPORTTIME=1 sparsekit transcribe - -m m.npz < 'a take.wav'")
    assert (
        done.stdout.decode() == text + "\n" and b"torch" not in done.stderr and b"librosa" not in done.stderr
    )
    (record,) = cli(
        "transcribe", "a take.wav", "-m", "m.npz", "--align", "--json", "-o", "l.txt", "--ctm", "t.ctm"
    ).records
    last = record["words"][-1]
    assert last["start"] - 0.2 < middles[-1] < last["end"] + 0.2
    assert Path("l.txt").read_text().endswith(f"{last['start']:.6f}\t{last['end']:.6f}\t{last['word']}\n")
    assert (
        Path("t.ctm")
        .read_text()
        .endswith(f"a_take 1 {last['start']:.3f} {last['end'] - last['start']:.3f} {last['word']}\n")
    )
    assert (
        "write elsewhere"
        in cli("transcribe", "a take.wav", "-m", "m.npz", "--align", "-o", ".", "--force", status=2).stderr
    )
    assert cli("info", "m.npz", "--json").records[0]["words"] == ["down", "high", "up"]
    for wrong, cause in (
        ("up sideways", "not learned sideways"),
        ("high " * 99, "of its transcript's 99 words fit"),
    ):
        Path("a take.txt").write_text(wrong)
        assert cause in cli("transcribe", "a take.wav", "-m", "m.npz", "--align", status=1).stderr


@pytest.mark.parametrize("name", ["units", "pairs", "pronunciations"])
def test_a_damaged_model_is_refused(tmp_path, name):
    arrays = dict(np.load(STORED))
    arrays[name][0, 0] = 9999
    write_npz(tmp_path / "m.npz", "recogniser", 1, arrays)
    with pytest.raises(SparsekitError, match="damaged"):
        sparsekit.load_recogniser(tmp_path / "m.npz")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (None, "no transcript songs/1.txt"),
        (" . ", "no words for songs/1.wav"),
        ("up " * 200, "1.wav: the transcript is far too long"),
        ("left", "lacks left"),
    ],
)
def test_bad_transcripts_are_named_before_fitting(cli, text, cause):
    pytest.importorskip("torch")
    write_songs(2)
    Path("lexicon.txt").write_text("UP AH1 P\nDOWN D AW1 N\nHIGH HH AY1\n")
    Path("songs/1.txt").unlink() if text is None else Path("songs/1.txt").write_text(text)
    assert cause in cli("learn-words", "songs", "--lexicon", "lexicon.txt", "-o", "m.npz", status=1).stderr
    assert not list(Path().glob("m.npz*"))


def test_an_interrupted_fit_ends_as_an_unbroken_one(cli, monkeypatch):
    fitting = pytest.importorskip("sparsekit.tasks.recognise.fitting")
    write_songs(3)
    monkeypatch.setattr(checkpoints, "_CHECKPOINT_STEPS", 2)
    arguments = "learn-words", "songs", "--steps", 4, "--prune", 0.5, "--noise", "songs/0.wav", "-o"
    cli(*arguments, "whole.npz")
    usual = fitting.fit_words

    def failing(*given, **named):
        for checkpoint in usual(*given, **named):
            if checkpoint.step == 3:
                raise SparsekitError("the power went")
            yield checkpoint

    with monkeypatch.context() as patch:
        patch.setattr(fitting, "fit_words", failing)
        cli(*arguments, "m.npz", status=1)
    assert "from step 2" in cli(*arguments, "m.npz", "--jobs", 1).stderr
    assert (
        Path("m.npz").read_bytes() == Path("whole.npz").read_bytes() and not Path("m.npz.checkpoint").exists()
    )
