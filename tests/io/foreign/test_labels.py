import pytest

from sparsekit.errors import SparsekitError
from sparsekit.io.foreign.labels import Label, format_labels, read_labels
from sparsekit.io.foreign.raven import format_selections

LABELS = [Label(0.5, 1.25, "wren é call"), Label(2.0, 2.0, "")]


@pytest.mark.parametrize(
    "text",
    [
        format_labels(LABELS),
        "\ufeff0,500000\t1,250000\twren é call\r\n2,000000\t2,000000\t\r\n\r\n",
        "0.5\t1.25\twren é call\n\\\t2000.0\t8000.0\n2\t2\n\\\t-1.000000\t-1.000000\n",
        "  .5 1.25  wren é call \r2 2",
        '"0.5"\t"1.25"\t"wren é call"\n"2"\t"2"\t""\n',
    ],
)
def test_files_as_people_save_them_give_the_same_labels(tmp_path, text):
    (tmp_path / "labels.txt").write_bytes(text.encode())
    assert read_labels(tmp_path / "labels.txt") == LABELS


@pytest.mark.parametrize("line", ["2\t1\tbackwards", "nan\t2", "#N/A\t2", "0:01\t0:02", "1,2,call"])
def test_a_bad_line_is_named(tmp_path, line):
    (tmp_path / "labels.txt").write_text(f"0\t1\tgood\n{line}\n")
    with pytest.raises(SparsekitError, match="line 2"):
        read_labels(tmp_path / "labels.txt")


def test_other_encodings_are_refused(tmp_path):
    (tmp_path / "labels.txt").write_text("0\t1\tcall\n", encoding="utf-16")
    with pytest.raises(SparsekitError, match="UTF-8"):
        read_labels(tmp_path / "labels.txt")


def test_text_cannot_break_a_line():
    assert format_labels([(0, 1, "a\tb\nc")]) == "0.000000\t1.000000\ta b c\n"


def test_a_line_with_one_time_is_a_point(tmp_path):
    (tmp_path / "labels.txt").write_text("1.5\ta wren's call\n2\n")
    assert read_labels(tmp_path / "labels.txt") == [(1.5, 1.5, "a wren's call"), (2, 2, "")]


@pytest.mark.parametrize(
    "retype",
    [
        lambda text: text.replace("\t", ","),
        lambda text: text.replace("\t", ";").replace(".", ","),
        lambda text: text.replace("\t", " \t "),
        lambda text: text.upper(),
    ],
)
def test_a_table_that_a_spreadsheet_saved_again_gives_the_same_labels(tmp_path, retype):
    (tmp_path / "t.txt").write_text(retype(format_selections([(1.5, 2.25, 100, 900, 0.7, "A1")])))
    assert read_labels(tmp_path / "t.txt") == [Label(1.5, 2.25, "A1")]


def test_a_label_is_no_formula_in_a_table():
    assert format_selections([(1, 2, 100, 900, 0.7, "=1+1")]).endswith("\t'=1+1\n")
