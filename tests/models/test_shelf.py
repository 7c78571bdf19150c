import numpy as np

from sparsekit.models import shelf


def test_a_shelf_on_disk_behaves_as_a_list(monkeypatch):
    monkeypatch.setattr(shelf, "_BYTES_IN_MEMORY", 1000)
    rng = np.random.default_rng(0)
    expected = [b""] * 7
    stored = shelf.Shelf(expected)
    for index in rng.integers(7, size=200):
        stored[index] = expected[index] = rng.bytes(rng.integers(900))
        assert list(stored) == expected
