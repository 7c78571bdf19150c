import io
import zipfile

import numpy as np
import pytest

from sparsekit.errors import SparsekitError
from sparsekit.io.stored.npz import Archive, Spool, write_npz


def test_a_spooled_member_has_the_bytes_of_an_array_and_streams_back(tmp_path):
    rows = np.arange(3_000_000, dtype=np.float32).reshape(-1, 3)
    spool = Spool(np.float32, (3,))
    for part in np.array_split(rows, 7):
        spool.append(part)
    size = write_npz(tmp_path / "a", "code", 1, {"values": spool})
    write_npz(tmp_path / "b", "code", 1, {"values": rows})
    assert (tmp_path / "a").read_bytes() == (tmp_path / "b").read_bytes()
    assert size == (tmp_path / "a").stat().st_size
    assert np.array_equal(np.load(tmp_path / "a")["values"], rows)
    with Archive(tmp_path / "a") as archive:
        member = archive.require("code", 1).member("values")
        assert np.array_equal(np.vstack([member.take(5), member.take(len(rows) - 5)]), rows)
        with pytest.raises(SparsekitError, match="damaged"):
            member.take(1)


def test_numpy_s_orders_are_read(tmp_path):
    matrix = np.asfortranarray(np.arange(6).reshape(2, 3).astype(">f8"))
    np.savez_compressed(tmp_path / "a.npz", matrix=matrix)
    with Archive(tmp_path / "a.npz") as archive:
        found = archive.array("matrix")
    assert archive.kind is None and np.array_equal(found, matrix)
    assert found.dtype.isnative and found.flags.c_contiguous


@pytest.mark.parametrize(
    ("members", "message"),
    [
        ({"kind": "dictionary"}, "holds a dictionary, not a code"),
        ({"version": 2}, "version 2.*upgrade"),
        ({"values": np.array([{}])}, "pickle"),
        ({"values": [np.nan]}, "NaN"),
        ({"values": [[1.0]]}, r"shape \(1, 1\), not \(any,\)"),
        ({"values": ["one"]}, "not floats"),
    ],
)
def test_refusals(tmp_path, members, message):
    np.savez(tmp_path / "a.npz", **{"kind": "code", "version": 1, "values": [1.0], **members})
    with pytest.raises(SparsekitError, match=f"a.npz: .*{message}"), Archive(tmp_path / "a.npz") as archive:
        archive.require("code", 1).array("values", "f", (None,))


def test_a_declared_shape_of_terabytes_is_refused_before_any_is_reserved(tmp_path):
    header = io.BytesIO()
    np.lib.format.write_array_header_1_0(header, {"descr": "<f8", "fortran_order": False, "shape": (10**13,)})
    with zipfile.ZipFile(tmp_path / "a.npz", "w") as archive:
        archive.writestr("values.npy", header.getvalue())
    with pytest.raises(SparsekitError, match="declares shape"), Archive(tmp_path / "a.npz") as archive:
        archive.array("values")
