import errno
from pathlib import Path

import pytest

from sparsekit import SparsekitError
from sparsekit.io.outputs import Output, new_file, new_folder


def tree(folder):
    return {str(path.relative_to(folder)): path.read_text() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture(params=["links", "no links"])
def folder(request, tmp_path, monkeypatch):
    def refuse(*_):
        raise OSError(errno.EPERM, "as on FAT")

    if request.param == "no links":
        monkeypatch.setattr(Path, "hardlink_to", refuse)
    return tmp_path


def test_a_file_that_appears_meanwhile_is_refused_kept_or_replaced(folder):
    path = folder / "out"
    with pytest.raises(SparsekitError, match="exists"), new_file(Output(path, "refuse")) as file:
        file.write(b"ours")
        path.write_text("theirs")
    for if_exists, left in (("keep", "theirs"), ("replace", "ours")):
        with new_file(Output(path, if_exists)) as file:
            file.write(b"ours")
        assert tree(folder) == {"out": left} and list(folder.iterdir()) == [path]


def test_of_two_rivals_the_first_to_finish_wins(folder):
    output = Output(folder / "out", "refuse")
    with pytest.raises(SparsekitError, match="exists"), new_file(output) as slow:
        slow.write(b"slow")
        with new_file(output) as quick:
            quick.write(b"quick")
    assert tree(folder) == {"out": "quick"}


def test_a_folder_that_appears_meanwhile_loses_nothing(tmp_path):
    path = tmp_path / "song"
    with pytest.raises(SparsekitError, match="exists"), new_folder(Output(path, "refuse")) as draft:
        (draft / "part").write_text("ours")
        path.mkdir()
        for name in ("part", "notes", ".hidden"):
            (path / name).write_text("theirs")
    for if_exists, left in (("keep", "theirs"), ("replace", "ours")):
        with new_folder(Output(path, if_exists)) as draft:
            (draft / "part").write_text("ours")
        assert tree(tmp_path) == {"song/part": left, "song/notes": "theirs", "song/.hidden": "theirs"}
