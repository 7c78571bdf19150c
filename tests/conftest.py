import json
import os
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest
from click.testing import CliRunner

from sparsekit.cli.main import sparsekit


@pytest.fixture(scope="session")
def samples():
    return Path(__file__).resolve().parent.parent / "data" / "samples"


@pytest.fixture(autouse=find_spec("constriction") is None)
def without_constriction(monkeypatch):
    """Where that package has no build, a test is skipped when it first needs a code at a bitrate."""
    monkeypatch.setattr("sparsekit.models.packing._library", lambda: pytest.skip("needs constriction"))


@pytest.fixture
def cli(tmp_path, monkeypatch):
    """Run a command in this process, from `tmp_path`, and expect the exit `status`.

    The result has `stdout`, `stdout_bytes` and `stderr`, and with --json also `records`.
    """
    monkeypatch.chdir(tmp_path)

    def run(*args, stdin=None, status=0):
        result = CliRunner().invoke(sparsekit, list(map(str, args)), input=stdin, catch_exceptions=False)
        assert result.exit_code == status, result.stderr
        assert "internal error" not in result.stderr
        if "--json" in args:
            result.records = [json.loads(line) for line in result.stdout.splitlines()]
        return result

    return run


@pytest.fixture
def shell(tmp_path):
    """Run a line of bash from `tmp_path`, with `sparsekit` on the path, and expect the exit `status`."""
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"

    def run(line, status=0):
        done = subprocess.run(
            ["bash", "-o", "pipefail", "-c", line],
            cwd=tmp_path,
            env={**os.environ, "PATH": path, "PYTHONUNBUFFERED": ""},
            input=b"",
            capture_output=True,
            timeout=300,
        )
        assert done.returncode == status, done.stderr
        assert b"Traceback" not in done.stderr and b"internal error" not in done.stderr
        return done

    return run
