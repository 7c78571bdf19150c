import numpy as np
import pytest
from scipy import fft, linalg

from sparsekit import SparsekitError
from sparsekit.transforms.builtin import builtin_atoms, is_builtin


@pytest.mark.parametrize("name", ["dirac", "dct", "fourier", "mdct", "wavelet", "haar", "db4", "coif2"])
@pytest.mark.parametrize("size", [2, 6, 24, 64])
def test_bases_are_orthonormal(name, size):
    atoms = builtin_atoms(f"{name}:{size}")
    np.testing.assert_allclose(atoms @ atoms.T, np.eye(size), atol=1e-9)


def test_they_equal_scipys():
    np.testing.assert_allclose(builtin_atoms("dct:9"), fft.dct(np.eye(9), norm="ortho", axis=0), atol=1e-12)
    np.testing.assert_allclose(builtin_atoms("hadamard:16"), linalg.hadamard(16) / 4)
    np.testing.assert_allclose(builtin_atoms("fourier:7", allow_complex=True), linalg.dft(7, "sqrtn").conj())


@pytest.mark.parametrize(
    ("name", "shape"),
    [
        ("gabor:64", (256, 64)),
        ("gabor:33x100", (100, 33)),
        ("gabor:32x32", (32, 32)),
        ("Dirac+DCT:16", (32, 16)),
        ("dirac:16+fourier:16x50+haar", (82, 16)),
        ("mdct:16x64", (64, 16)),
    ],
)
def test_sizes_and_full_rank(name, shape):
    atoms = builtin_atoms(name)
    assert is_builtin(name) and atoms.shape == shape and np.linalg.matrix_rank(atoms) == shape[1]


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("gabor", "one length"),
        ("dct:8+dirac:9", "one length"),
        ("gabbor:64", "choose from dirac"),
        ("hadamard:12", "try 16"),
        ("haar:7", "try 8"),
        ("mdct:8x12", "8 or 16 or 24"),
        ("dct:8x", "FAMILY:SAMPLES"),
        ("dct:99999", "at most"),
    ],
)
def test_mistakes_are_named(name, message):
    assert is_builtin(name)
    with pytest.raises(SparsekitError, match=message):
        builtin_atoms(name)


@pytest.mark.parametrize("name", ["dct.npz", "dicts/gabor:64", "voice.npz", "-", ""])
def test_file_names_are_not_built_in(name):
    assert not is_builtin(name)


def test_any_name_gives_unit_atoms_or_a_message():
    rng, made = np.random.default_rng(0), 0
    families = ["dirac", "dct", "fourier", "gabor", "mdct", "hadamard", "haar", "bior2.2", "db99", "morl", ""]
    numbers = ["0", "1", "2", "3", "4", "5", "8", "10", "16", "33", "-1", "٣", "9" * 12, "9" * 5000, ""]
    for _ in range(3000):
        size, count = rng.choice(numbers, 2)
        endings = [f":{size}", f":{size}x{count}", "", rng.choice(list(":x+ \n\0"))]
        name = "+".join(rng.choice(families) + rng.choice(endings) for _ in range(rng.integers(1, 3)))
        try:
            atoms = builtin_atoms(name, allow_complex=rng.random() < 0.5)
        except SparsekitError:
            continue
        np.testing.assert_allclose(np.linalg.norm(atoms, axis=1), 1, err_msg=name)
        made += 1
    assert made > 100
