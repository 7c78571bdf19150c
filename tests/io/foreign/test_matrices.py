import numpy as np
import pytest
from scipy import io, sparse
from scipy.io import savemat

from sparsekit.errors import SparsekitError
from sparsekit.io.foreign.matrices import read_matrix

ATOMS = np.random.default_rng(0).standard_normal((5, 3))
ATOMS /= np.linalg.norm(ATOMS, axis=1, keepdims=True)
LINES = [",".join(map(repr, row)) for row in ATOMS.tolist()]
PLAIN = "\n".join(LINES) + "\n"
GERMAN = PLAIN.replace(",", ";").replace(".", ",")
TEXTS = {
    "plain": PLAIN,
    "header": "a,b,c\n" + PLAIN,
    "Excel": "\ufeff" + ("Größe, roh;b;c\n" + GERMAN + ";;\n").replace("\n", "\r\n"),
    "Excel with its hint": "sep=;\n" + GERMAN,
    "old Mac": PLAIN.replace("\n", "\r"),
    "tabs and decimal commas": GERMAN.replace(";", "\t"),
    "numpy": "# atoms\n" + PLAIN.replace(",", " "),
    "MATLAB -ascii": "".join(f"   {line.replace(',', '   ')}\n" for line in LINES),
    "pandas": ",0,1,2\n" + "".join(f"{number},{line}\n" for number, line in enumerate(LINES)),
    "pandas with no index": "0,1,2\n" + PLAIN,
    "R": '"","V1","V2","V3"\n' + "".join(f'"{number}",{line}\n' for number, line in enumerate(LINES, 1)),
    "named rows": "".join(f"atom {number},{line}\n" for number, line in enumerate(LINES)),
    "quoted decimal commas": "".join('"' + line.replace(";", '","') + '"\n' for line in GERMAN.split()),
    "trailing commas": PLAIN.replace("\n", ",\n") + "\n\n",
}


@pytest.mark.parametrize("name", TEXTS)
def test_text_as_programs_save_it(tmp_path, name):
    (tmp_path / "a.csv").write_bytes(TEXTS[name].encode())
    assert np.array_equal(read_matrix(tmp_path / "a.csv"), ATOMS)


def test_complex_text(tmp_path):
    np.savetxt(tmp_path / "numpy.csv", ATOMS * (0.6 - 0.8j), delimiter=",")
    assert np.allclose(read_matrix(tmp_path / "numpy.csv"), ATOMS * (0.6 - 0.8j))
    (tmp_path / "matlab.csv").write_text("1+0i,0-1i,0.6\n0,0,0+0.8i\n")
    assert read_matrix(tmp_path / "matlab.csv").tolist() == [[1, 0], [-1j, 0], [0.6, 0.8j]]


def test_binary_files_with_atoms_in_columns(tmp_path):
    np.save(tmp_path / "a.npy", ATOMS.T)
    np.savez(tmp_path / "a.npz", ATOMS.T, rate=8000)
    io.savemat(tmp_path / "a.mat", {"D": ATOMS.T, "X": np.ones((3, 9)), "note": "text"})
    io.savemat(tmp_path / "sparse.mat", {"Phi": sparse.csc_array(ATOMS.T)}, do_compression=True)
    for path in tmp_path.iterdir():
        assert np.array_equal(read_matrix(path), ATOMS)
    assert np.array_equal(read_matrix(tmp_path / "a.npy", "rows"), ATOMS.T)


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"1,0\n0,1\n", "both its rows and its columns.*--atoms-in"),
        (b"1,5\n3,4\n", "neither its rows nor its columns.*--atoms-in"),
        (b"1,2\n3,x\n", "line 2 has 'x'"),
        (b"1,2,3\n3,,4\n", "line 2 has ''"),
        (b"1,2\n3,4\n5\n", "line 3 has 1 numbers"),
        (b",0.5,1\n3,4,5\n", "line 1 has ''"),
        (b"1,2\n#N/A,4\n5,6\n", "line 2 has '#N/A'"),
        (b"1,2\n3,(0.5)\n", r"line 2 has '\(0.5\)'"),
        (b"1,nan\n3,4\n", "NaN"),
        (b"0,1,2\n2.5,3,4\n", "could be labels or numbers"),
        (b"1,2,3\n0.5,0.25,0.1\n", "could be labels or numbers"),
        (b"", "no numbers"),
        (PLAIN.encode("utf-16"), "UTF-16"),
        (b"MATLAB 7.3 MAT-file".ljust(124) + b"\0\2IM", "-v7"),
    ],
)
def test_an_unclear_file_gets_its_cause(tmp_path, data, message):
    (tmp_path / "a.csv").write_bytes(data)
    with pytest.raises(SparsekitError, match=f"a.csv: .*{message}"):
        read_matrix(tmp_path / "a.csv")


OCTAVE = "# Created by Octave 8.4\n# name: x\n# type: matrix\n# rows: 1\n# columns: 3\n 7 8 9\n\n\n"
OCTAVE += "# name: A\n# type: matrix\n# rows: 2\n# columns: 3\n 1 2 3\n 4 5 6\n"


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.mat", OCTAVE),
        ("a.txt", OCTAVE),
        ("a.mat", "1 2 3\n4 5 6\n"),
        ("a.mtx", "%%MatrixMarket matrix array real general\n2 3\n1\n4\n2\n5\n3\n6\n"),
    ],
)
def test_text_from_octave_and_matrix_market_has_its_shape(tmp_path, name, text):
    (tmp_path / name).write_text(text)
    assert read_matrix(tmp_path / name, "rows").tolist() == [[1, 2, 3], [4, 5, 6]]


def test_a_pickle_beside_the_matrix_is_left_unread(tmp_path):
    np.savez(tmp_path / "a.npz", D=np.eye(2, 3), meta=np.array({"seed": 1}))
    assert read_matrix(tmp_path / "a.npz", "rows").shape == (2, 3)


def test_a_file_that_would_crash_its_reader_only_fails(tmp_path):
    savemat(tmp_path / "a.mat", {"D": np.eye(4, 6)})
    data = (tmp_path / "a.mat").read_bytes()
    for damaged in (data[:176] + b"\0" + data[177:], data[:60], b""):
        (tmp_path / "a.mat").write_bytes(damaged)
        with pytest.raises(SparsekitError, match=r"a\.mat: it is (damaged|empty)"):
            read_matrix(tmp_path / "a.mat")
