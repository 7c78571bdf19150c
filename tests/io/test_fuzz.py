"""Damaged input is read or refused with a SparsekitError. FUZZ_ROUNDS makes the seeded run longer."""

import io
import os
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest

from sparsekit.errors import SparsekitError
from sparsekit.io.audio.form import AudioForm, Chunk
from sparsekit.io.audio.reader import AudioFile
from sparsekit.io.audio.writer import Storage, audio_writer
from sparsekit.io.foreign.matrices import read_matrix
from sparsekit.io.stored.dictionaries import load_dictionary
from sparsekit.io.stored.npz import write_npz

ROUNDS = int(os.environ.get("FUZZ_ROUNDS", 200))
WORDS = (
    b"\xff\xff\xff\xff",
    b"\0\0\0\0",
    b"\xff\xff\xff\x7f",
    b"\1\0",
    b"data",
    b"LIST",
    b"99999999",
    b",;\n",
    b"-",
)


def mutants(data):
    rng = np.random.default_rng(0)
    for _ in range(ROUNDS):
        mutant = bytearray(data)
        for _ in range(rng.integers(1, 4)):
            place = int(len(mutant) * rng.random() ** 2)
            word = WORDS[rng.integers(len(WORDS))] if rng.random() < 0.5 else rng.bytes(1)
            mutant[place : place + rng.choice([len(word), 0, len(mutant)], p=[0.8, 0.15, 0.05])] = word
        yield bytes(mutant)


def survives(path, inputs, read):
    """Some must be read and some refused, or the run would show little."""
    outcomes = []
    for data in inputs:
        path.unlink(missing_ok=True)  # truncating it would wait for the disk
        path.write_bytes(data)
        outcomes.append(False)
        with suppress(SparsekitError):
            read(path)
            outcomes[-1] = True
    return any(outcomes) and not all(outcomes)


@pytest.mark.parametrize("suffix", ["wav", "flac", "aiff", "mp3", "m4a"])
def test_audio(tmp_path, suffix):
    chunks = [Chunk(b"bext", b"odd"), Chunk(b"LIST", b"INFOINAM\2\0\0\0a\0")]
    form = AudioForm(8000, 2, "PCM_24", channel_mask=3, chunks=chunks, tags={"title": "a"})
    path = tmp_path / f"a.{suffix}"
    with audio_writer(path, form, warn=lambda text: None) as write:
        write(np.full((9, 2), 0.25))

    def copy(path):
        audio = AudioFile(path, warn=lambda text: None)
        samples = audio.read()
        assert np.isfinite(samples).all()
        for format in ("wav", "aiff" if suffix == "aiff" else "flac"):
            with audio_writer(Path(os.devnull), audio.form, Storage(format), lambda text: None) as write:
                write(samples)

    assert survives(path, mutants(path.read_bytes()), copy)


@pytest.mark.parametrize("compress", [False, True])
def test_archives(tmp_path, compress):
    write_npz(tmp_path / "a.npz", "dictionary", 1, {"atoms": np.eye(3), "rate": 8000}, compress=compress)
    assert survives(tmp_path / "a.npz", mutants((tmp_path / "a.npz").read_bytes()), load_dictionary)


def test_arrays_and_tables(tmp_path):
    array = io.BytesIO()
    np.save(array, np.eye(9))
    for data in (array.getvalue(), b'a;b;c\r\n0,5;"1";2+1i\r\n3;4e2;5\r\n'):
        assert survives(tmp_path / "a", mutants(data), lambda path: read_matrix(path, "rows"))


def test_the_contents_of_a_dictionary(tmp_path):
    odd = [
        -1,
        0,
        2**62,
        0.5,
        1e300,
        "text",
        [],
        [[]],
        [1, 2],
        np.ones((2, 2, 2)),
        1j,
        True,
        np.eye(2, dtype="f2"),
    ]

    def files():
        for name in ("kind", "version", "atoms", "rate", "method", "spectra"):
            for value in odd:
                file = io.BytesIO()
                np.savez(file, **{"kind": "dictionary", "version": 1, "atoms": np.eye(3), name: value})
                yield file.getvalue()

    assert survives(tmp_path / "a.npz", files(), load_dictionary)


def test_built_in_names():
    rng, made = np.random.default_rng(0), 0
    kinds = ["gabor", "dct", "dirac", "hadamard", "fourier", "mdct", "haar", "db4", "", "é"]
    sizes = ["0", "1", "2", "7", "8", "16", "-4", "", "1e3", "²", "9" * 12, "9" * 5000]
    for _ in range(ROUNDS):
        name = (
            "+".join(rng.choice(kinds, rng.integers(1, 3)))
            + ":"
            + "x".join(rng.choice(sizes, rng.integers(1, 3)))
        )
        with suppress(SparsekitError, OSError):  # the latter where it is taken for a file's name
            atoms = load_dictionary(name, allow_complex=True).atoms
            assert np.allclose(np.linalg.norm(atoms, axis=1), 1, atol=1e-5), name
            made += 1
    assert made
