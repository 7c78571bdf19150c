import os
import subprocess
import sys

import pytest

CALLEE = "from sparsekit.compiled import kernel\n@kernel\ndef inner():\n    return {}\n"
CALLER = """from sparsekit.compiled import kernel
from toy.callee import inner
@kernel
def outer():
    return inner()
"""
REPORT = "from toy.caller import outer; print(outer(), sum(outer.stats.cache_hits.values()))"


@pytest.fixture
def toy(tmp_path):
    folder = tmp_path / "toy"
    folder.mkdir()
    (folder / "__init__.py").touch()
    (folder / "callee.py").write_text(CALLEE.format(1))
    (folder / "caller.py").write_text(CALLER)
    return folder


def value_and_hits(toy, **variables):
    inherited = {name: text for name, text in os.environ.items() if "CACHE" not in name}
    command = [sys.executable, "-B", "-c", REPORT]
    return subprocess.check_output(command, cwd=toy.parent, env=inherited | variables, text=True).split()


def test_editing_a_callee_in_another_file_recompiles_its_caller(toy):
    assert value_and_hits(toy) == ["1", "0"]
    (toy / "callee.py").write_text(CALLEE.format(2))
    assert value_and_hits(toy) == ["2", "0"]
    assert len(list(toy.glob("__pycache__/caller-*"))) == 1


def test_a_read_only_install_with_no_home_still_caches(toy, tmp_path):
    (toy / "__pycache__").touch()  # a file in the folder's place stops even root
    homeless = {"HOME": str(tmp_path / "nonexistent"), "TMPDIR": str(tmp_path)}
    assert value_and_hits(toy, **homeless) == ["1", "0"]
    assert value_and_hits(toy, **homeless) == ["1", "1"]
    assert not (tmp_path / "nonexistent").exists()


@pytest.mark.parametrize(("suffix", "length"), [("nbi", 0), ("nbi", 30), ("nbc", 0)])
def test_a_cache_that_was_cut_short_is_made_again(toy, suffix, length):
    value_and_hits(toy)
    for path in toy.rglob(f"*.{suffix}"):
        os.truncate(path, length)
    assert [value_and_hits(toy), value_and_hits(toy)] == [["1", "0"], ["1", "1"]]
