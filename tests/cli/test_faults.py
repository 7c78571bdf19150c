"""Real processes, with real pipes, signals, limits and Dask workers."""

import json
import os
import pty
import shutil
import signal
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np
import pytest
import soundfile

SPARSEKIT = [sys.executable, "-m", "sparsekit"]
COPY = "sparsekit denoise -q --max-attenuation 0"
# A command whose job stalls halfway through writing, or dies, when its input is so named.
STALLING = """
import os, signal, time
from sparsekit.cli import main, options

def job(entry):
    audio = entry.open_audio()
    with entry.audio_writer(audio.form) as write:
        write(audio.read())
        if entry.input.stem == "dies":
            os.kill(os.getpid(), 9)
        if entry.input.stem.startswith("stalls"):
            try:
                entry.output.with_suffix(".pid").write_text(str(os.getpid()))
                time.sleep(200 * entry.input.stem.endswith("deaf"))
            except KeyboardInterrupt:
                if not entry.input.stem.endswith("deaf"):
                    raise
            for _ in range(2000):
                time.sleep(0.1)
                entry.advance(0.5)
    if entry.input.stem == "dies_late" and not os.path.exists("died"):
        open("died", "w").close()
        os.kill(os.getpid(), 9)

@options.batch_command(writes=options.AUDIO, examples="")
def denoise(batch):
    batch.run(job)

main.Commands.get_command = lambda *args: denoise
if __name__ == "__main__":
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job starts with it ignored
    main.main()
"""


@pytest.fixture
def takes(tmp_path, monkeypatch):
    """Makes the folder `in`, with noise under these stems."""
    monkeypatch.chdir(tmp_path)
    Path("in").mkdir()
    Path("stalling.py").write_text(STALLING)

    def make(*stems):
        for seed, stem in enumerate(stems):
            soundfile.write(f"in/{stem}.wav", np.random.default_rng(seed).normal(0, 0.1, 60_000), 16000)
        return contents("in")

    return make


@pytest.fixture
def start():
    """Starts processes, each in a group of its own that is killed after the test."""
    started = []

    def spawn(*command, **options):
        started.append(subprocess.Popen(command, start_new_session=True, stdin=subprocess.DEVNULL, **options))
        return started[-1]

    yield spawn
    for process in started:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


def contents(folder, pattern="*"):
    return {path.name: path.read_bytes() for path in Path(folder).glob(pattern)}


def wait_for(condition):
    for _ in range(6000):
        if condition():
            return
        time.sleep(0.05)
    pytest.fail("it never happened")


@pytest.mark.parametrize("jobs", [1, 2])
@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM", "SIGKILL"])
def test_after_a_signal_no_output_is_partial_and_the_batch_resumes(takes, start, cli, name, jobs):
    inputs, number = takes("a", "stalls1", "stalls2", "z"), getattr(signal, name)
    process = start(
        sys.executable, "stalling.py", "denoise", "in", "-o", "out", f"-j{jobs}", stderr=subprocess.PIPE
    )
    wait_for(lambda: len(contents("out", "*.pid")) == jobs)
    (os.killpg if name == "SIGINT" else os.kill)(process.pid, number)  # a terminal signals the whole group
    assert process.communicate()[1] == b""  # which also waits for the workers to end
    assert process.returncode == -number
    assert contents("out", "*.wav") == {"a.wav": inputs["a.wav"]}
    assert any(Path("out").glob("*.part")) == (name == "SIGKILL" and jobs == 1)

    for mark in Path("out").glob("*.pid"):
        mark.unlink()
    cli("denoise", "--max-attenuation", 0, "in", "-o", "out", "--skip-existing", "-j1")
    assert contents("out") == contents("in") == inputs


def test_a_worker_that_dies_costs_only_its_own_file(takes, shell):
    takes("a", "dies", "x", "y", "z")
    done = shell("python stalling.py denoise in -o out -j2", status=1)
    assert b"in/dies.wav: its worker was killed" in done.stderr
    assert sorted(contents("out", "*.wav")) == ["a.wav", "x.wav", "y.wav", "z.wav"]


def test_a_worker_that_is_dismissed_while_it_starts_ends_quietly(takes, shell):
    takes("a", "b")
    # The second worker is still in a hook of the fork when the first one's record ends the batch.
    Path("slow_start.py").write_text(
        "import os, time, stalling\n"
        "from sparsekit.cli.batch import workers\n"
        "forks = []\n"
        "os.register_at_fork(before=lambda: forks.append(1))\n"
        "os.register_at_fork(after_in_child=lambda: time.sleep(len(forks) - 1))\n"
        "whole = workers.in_processes\n"
        "def until_a_record(*arguments):\n"
        "    news = whole(*arguments)\n"
        "    yield next(item for item in news if isinstance(item[1], dict))\n"
        "    news.close()\n"
        "workers.in_processes = until_a_record\n"
        "stalling.main.main()\n"
    )
    assert shell("python slow_start.py denoise in -o out -j2 -q").stderr == b""


def test_a_worker_that_misses_the_request_to_stop_is_asked_again(takes, start):
    takes("stalls_deaf", "stalls")
    process = start(sys.executable, "stalling.py", "denoise", "in", "-o", "out", "-j2")
    wait_for(lambda: len(contents("out", "*.pid")) == 2)
    process.terminate()
    assert process.wait(100) == -signal.SIGTERM
    assert sorted(contents("out")) == ["stalls.pid", "stalls_deaf.pid"]


@pytest.mark.parametrize("format", ["wav", "flac"])
def test_running_out_of_room_names_the_cause_and_leaves_nothing(takes, shell, format):
    takes("a")
    done = shell(f"ulimit -f 50; {COPY} in -o out --format {format}", status=1)
    assert f"out/a.{format}: file too large".encode() in done.stderr and not contents("out")


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="there is no /dev/full")
def test_a_full_disk_behind_standard_output(takes, shell):
    takes("a")
    (line,) = shell(f"{COPY} in/a.wav -o - > /dev/full", status=1).stderr.splitlines()
    assert b"no space left" in line


def test_standard_streams(takes, shell):
    wav = takes("a")["a.wav"]
    assert shell(f"echo kept | ({COPY} in/a.wav -o /dev/null && cat)").stdout == b"kept\n"
    endless = f"{COPY} - --raw 16000:1:s16le -o - < /dev/zero | head -c 100"
    assert shell(endless, status=128 + signal.SIGPIPE).stderr == b""
    shell(f"{COPY} - -o in/a.wav --force < in/a.wav", status=2)
    shell(f"{COPY} <(cat in/a.wav) -o - > patched.wav; {COPY} - -o - < in/a.wav >> appended.wav")
    for name in ("patched.wav", "appended.wav"):
        assert Path(name).read_bytes().endswith(wav[44:]) and soundfile.info(name).frames == 60_000
    assert Path("patched.wav").read_bytes()[-120_008:-120_000] == wav[36:44]  # the true length


@pytest.mark.skipif(not shutil.which("sox") or not shutil.which("ffmpeg"), reason="sox or ffmpeg is missing")
def test_between_ffmpeg_and_sox(takes, shell):
    wav = takes("a")["a.wav"]
    sox = "sox -V1 -t raw -r 16k -e signed -b 16 - -t wav -"
    line = f"ffmpeg -v error -i in/a.wav -f wav - | {COPY} - -o - | sox -V1 -t wav - -t raw - | {sox}"
    done = shell(f"{line} | {COPY} - -o - | ffmpeg -v fatal -i - -f s16le -")
    assert done.stdout == wav[44:] and done.stderr == b""


def test_an_odd_environment_does_not_matter(takes, shell):
    wav = takes("a")["a.wav"]
    assert shell("sparsekit denoise --max-attenuation 0 in/a.wav -o - 2>&-").stdout == wav
    Path("matplotlibrc").write_text("text.usetex: True")
    shell("MPLBACKEND=module://not_installed.backend sparsekit info dct:8 --plot plot.png")
    assert Path("plot.png").read_bytes().startswith(b"\x89PNG")


def test_a_terminal_gets_a_bar_and_no_binary(takes):
    takes("[red]", "b")
    ours, theirs = pty.openpty()
    terminal = {"stdout": theirs, "stderr": theirs, "env": {**os.environ, "TERM": "xterm"}}
    assert subprocess.call([*SPARSEKIT, "denoise", "in/b.wav", "-o", "-"], **terminal) == 2
    assert b"garble" in os.read(ours, 4096)
    process = subprocess.Popen([*SPARSEKIT, "compare", "in/b.wav", "in", "-j2"], **terminal)
    os.close(theirs)
    shown = b""
    with suppress(OSError):
        while data := os.read(ours, 4096):
            shown += data
    assert process.wait() == 0 and b"100%" in shown and b"in/[red].wav: SNR" in shown and b"2 done" in shown


@pytest.fixture
def cluster(takes, start, tmp_path):
    """Starts a scheduler and workers with these options. Gives a client, and the workers' processes."""
    distributed = pytest.importorskip("distributed")
    Path("elsewhere").mkdir()
    dask, local = [sys.executable, "-m", "dask"], ["--host", "127.0.0.1", "--no-dashboard"]
    local += ["--dashboard-address", "127.0.0.1:0", "--scheduler-file", tmp_path / "scheduler.json"]
    env = {**os.environ, "DASK_DISTRIBUTED__SCHEDULER__ALLOWED_FAILURES": "0"}

    @contextmanager
    def running(count, *options, strict=False):
        start(*dask, "scheduler", "--port", "0", *local, env=env if strict else None)
        wait_for(lambda: b"}" in contents(".", "*.json").get("scheduler.json", b"")[-1:])
        workers = [start(*dask, "worker", *options, *local, cwd="elsewhere") for _ in range(count)]
        address = json.loads(Path("scheduler.json").read_text())["address"]
        with distributed.Client(address, set_as_default=False) as client:
            client.wait_for_workers(count)
            yield client, workers

    return running


def test_a_cluster_that_loses_a_worker_gives_the_local_outputs(takes, start, cli, cluster):
    takes(*range(12))
    with cluster(2, "--no-nanny", "--nthreads", "1") as (client, workers):
        batch = start(*SPARSEKIT, "denoise", "in", "-o", "cluster", "--scheduler", client.scheduler.address)

        def both_are_busy():
            return all(len(keys) and "perform" in str(keys) for keys in client.processing().values())

        wait_for(both_are_busy)
        workers[0].kill()
        assert batch.wait(300) == 0
    cli("denoise", "in", "-o", "local", "-j1")
    assert contents("cluster") == contents("local") and len(contents("local")) == 12


def test_a_cluster_blames_only_the_bad_file_and_stops_when_told(takes, start, shell, cli, cluster):
    takes("dies", "dies_late", "good", "stalls")
    with cluster(1, "--nthreads", "1", strict=True) as (client, _):
        there = ["--scheduler", client.scheduler.address]
        shell(f"python stalling.py denoise in/dies.wav in/good.wav -o out {' '.join(there)}", status=1)
        assert list(contents("out", "*.wav")) == ["good.wav"]
        shell(f"python stalling.py denoise in/dies_late.wav -o late.wav {' '.join(there)}")
        assert Path("elsewhere/died").exists() and Path("late.wav").exists()

        batch = start(sys.executable, "stalling.py", "denoise", "in/stalls.wav", "-o", "stop/", *there)
        wait_for(lambda: contents("stop", "*.pid"))
        batch.terminate()
        assert batch.wait(100) == -signal.SIGTERM
        assert [path.name for path in Path("stop").iterdir()] == ["stalls.pid"]

        assert cli("info", "speech", "--json", *there).records[0]["kind"] == "deep-coder"
        client.run(lambda: setattr(__import__("sparsekit"), "__version__", "0.0.1"))
        assert "sparsekit 0.0.1" in cli("info", "speech", *there, status=1).stderr
