"""The rules that every command inherits, tried through `denoise`, which at depth 0 copies."""

import os
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
import soundfile

from sparsekit.cli.main import COMMANDS
from sparsekit.io.foreign.rttm import format_rttm

AUDIO = np.random.default_rng(0).integers(-9000, 9000, 4000).astype(np.int16)
COPY = ("denoise", "--max-attenuation", 0)


def make(*names):
    for name in names:
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        soundfile.write(os.fsencode(name), AUDIO, 16000, format=name.rpartition(".")[2])


def files(folder):
    return sorted(str(path.relative_to(folder)) for path in Path(folder).rglob("*") if path.is_file())


@pytest.mark.parametrize("jobs", [1, 2])
def test_a_folder_keeps_its_layout_and_bad_files_stop_no_others(cli, jobs):
    make("in/a/x.wav", "in/b/x.WAV", "in/c.flac", "in/d.ogg", "in/.hidden.wav", "elsewhere/y.wav")
    for name in ("in/e.m4a", "in/notes.txt"):
        Path(name).write_text("not audio")
    Path("in/link.wav").symlink_to("../elsewhere/y.wav")
    Path("in/loop").symlink_to(".")
    result = cli(*COPY, "in", "-o", "out", "--json", "-j", jobs, status=1)
    assert files("out") == ["a/x.wav", "b/x.WAV", "c.flac", "d.wav", "link.wav"]
    assert [record["status"] for record in result.records] == ["ok"] * 4 + ["failed", "ok", "skipped"]
    assert "in/e.m4a: it is damaged" in result.stderr and "5 done, 1 failed, 2 ignored" in result.stderr


def test_several_folders_and_listed_files_keep_their_names(cli):
    make("a/x.wav", "b/x.wav", "b/line\nbreak.wav")
    cli(*COPY, "a", "b", "-o", "named", "--format", "flac")
    assert files("named") == ["a/x.flac", "b/line\nbreak.flac", "b/x.flac"]
    cli(*COPY, "--files-from", "-", "-o", "listed", stdin=b"./a/x.wav\0b/line\nbreak.wav\0")
    assert files("listed") == ["a/x.wav", "b/line\nbreak.wav"]
    cli(*COPY, "--files-from", "-", "-o", "windows", stdin=b"\xef\xbb\xbfa/x.wav\r\n\r\nb/x.wav\r\n")
    assert files("windows") == ["a/x.wav", "b/x.wav"]


def test_awkward_names(cli):
    names = ["-dash.wav", "[red] $x.wav", "a b.flac", os.fsdecode(b"\xff.flac"), "n" * 251 + ".wav"]
    make(*names)
    assert [each["input"] for each in cli(*COPY, "-o", "out", "--json", "--", *names).records] == names
    assert files("out") == sorted(names)


def test_an_output_folder_inside_the_input_is_not_read_back(cli):
    make("in/x.wav")
    for _ in range(2):
        cli(*COPY, "in", "-o", "in/clean", "--force")
    assert files("in") == ["clean/x.wav", "x.wav"]


def test_a_dry_run_shows_the_plan_and_writes_nothing(cli):
    make("in/x.ogg", "in/y.wav", "out/y.wav")
    result = cli(*COPY, "in", "-o", "out", "--dry-run", "--skip-existing")
    assert result.stdout == "in/x.ogg -> out/x.wav\n" and "1 to do, 1 skipped" in result.stderr
    assert files("out") == ["y.wav"]


def test_outputs_are_replaced_only_with_force_and_a_resumed_run_fills_in_the_rest(cli):
    make("x.wav")
    Path("old.wav").write_text("old")
    assert "--force" in cli(*COPY, "x.wav", "-o", "old.wav", status=1).stderr
    cli(*COPY, "x.wav", "-o", "new.wav", "--residual", "old.wav", status=1)
    cli(*COPY, "x.wav", "-o", "new.wav", "--residual", "old.wav", "--skip-existing")
    assert Path("old.wav").read_text() == "old" and Path("new.wav").read_bytes() == Path("x.wav").read_bytes()
    cli(*COPY, "x.wav", "-o", "old.wav", "--force")
    assert Path("old.wav").read_bytes() == Path("x.wav").read_bytes()


@pytest.mark.parametrize(
    "arguments",
    [
        "in/x.wav -o soft.wav --force",
        "in/x.wav -o hard.wav --force",
        "in -o in --force",
        "in/x.wav -o y.wav --residual in/x.wav --force",
        "other/x.wav --noise in/x.wav -o in/x.wav --force",
        "in/x.wav other/x.wav -o out",
        "other -o out",
        "in/x.wav -o y.wav --residual y.wav",
        "in -o hard.wav",
        "in -o -",
        "in/x.wav -o - --json",
        "in/x.wav -o y.wma",
        "in/x.wav -o y.wav --format flac",
        "in/x.wav -o y.wav --raw 16000:1:s17",
        "in/x.wav -o y.wav --max-attenuation nan",
        "- - -o out",
        "-o y.wav",
    ],
)
def test_a_plan_that_loses_or_confuses_is_refused_in_one_line_before_any_work(cli, arguments):
    make("in/x.wav", "other/x.wav", "other/x.ogg")
    Path("soft.wav").symlink_to("in/x.wav")
    Path("hard.wav").hardlink_to("in/x.wav")
    before = {name: Path(name).read_bytes() for name in files(".")}
    assert cli("denoise", *arguments.split(), status=2).stderr.count("\n") == 1
    assert {name: Path(name).read_bytes() for name in files(".")} == before


def test_force_replaces_only_the_parts_that_it_writes(cli):
    make("song.wav", "song/own.wav", "song/tonal.wav")
    Path("song/.notes").write_text("mine")
    before = Path("song/own.wav").read_bytes()
    cli("separate", "song.wav", "-o", ".", status=1)
    assert Path("song/tonal.wav").read_bytes() == before
    cli("separate", "song.wav", "-o", ".", "--force")
    assert Path("song/own.wav").read_bytes() == before != Path("song/tonal.wav").read_bytes()
    assert Path("song/.notes").read_text() == "mine" and Path("song/transient.wav").exists()


def test_one_output_may_not_lie_inside_another(cli):
    make("in/song.wav", "in/song/verse.wav")
    assert "inside the output" in cli("separate", "in", "-o", "parts", status=2).stderr
    assert not Path("parts").exists()


def test_a_folder_may_have_the_name_of_a_model(cli):
    make("speech/take.wav")
    cli("denoise", "speech", "--model", "speech", "-o", "auto")
    cli("denoise", "speech/take.wav", "-o", "take.wav")


def test_control_characters_in_a_name_stay_text(cli):
    make("a\x1b[2J.wav")
    np.save("=b\x1b.npy", np.eye(3))
    cli("info", "a\x1b[2J.wav", "--plot", "plot.svg")
    ElementTree.parse("plot.svg")
    assert "'=b\\x1b.npy" in cli("coherence", "=b\x1b.npy", "--atoms-in", "rows", "--csv").stdout
    assert "\x1b" not in format_rttm("a\x1b", [(0, 1, "b\x1b")])


def test_headerless_samples_stream_in_and_out(cli):
    result = cli(*COPY, "-", "--raw", "16000:1:s16le", "-o", "-", "--format", "raw", stdin=AUDIO.tobytes())
    assert result.stdout_bytes == AUDIO.tobytes()


@pytest.mark.parametrize("command", COMMANDS)
def test_help_has_examples(cli, command):
    assert f"sparsekit {command} " in cli(command, "--help").stdout.partition("Examples:")[2]


def test_help_and_completion_import_no_numpy(shell):
    for line in ("sparsekit --help", "sparsekit --version"):
        imported = shell(f"PYTHONPROFILEIMPORTTIME=1 {line}").stderr
        assert b"click" in imported and b"numpy" not in imported and b"rich" not in imported
    completion = (
        "COMP_WORDS='sparsekit denoise --sk' COMP_CWORD=2 _SPARSEKIT_COMPLETE=bash_complete sparsekit"
    )
    assert shell(completion).stdout == b"plain,--skip-existing\n"


def test_compare_pairs_folders_by_name(cli):
    make("reference/a.flac", "estimate/a.wav", "estimate/b.wav")
    first, second = cli("compare", "reference", "estimate", "--json", "-j", 1, status=1).records
    assert first["identical"] and first["snr_db"] is None and "0 recordings named b" in second["error"]
