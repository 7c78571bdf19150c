"""`coherence` on arrays, and what the command shares with it."""

import zipfile
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from sparsekit.api.arrays import as_recording
from sparsekit.errors import SparsekitError
from sparsekit.io.dictionaries import from_archive, load_dictionary
from sparsekit.io.npz import Archive
from sparsekit.measures.coherence import Questions, Report, UnitAtoms, report
from sparsekit.measures.dependence import USUAL_TOLERANCE
from sparsekit.models.dictionary import Dictionary
from sparsekit.transforms.blocks import Recording

MOST_FRAMES = 1000

Subject = ArrayLike | Dictionary | str | Path


def load_subject(subject: Subject, atoms_in: str | None = None) -> Dictionary:
    """All that -d takes, and also a deep model, `speech` for the shipped one, or a code with a dictionary."""
    if isinstance(subject, Dictionary):
        return subject
    if not isinstance(subject, str | Path):
        return Dictionary(np.asarray(subject))
    is_file = Path(subject).is_file()
    if str(subject) == "speech" and not is_file:
        return _deep_atoms("speech")
    if is_file and zipfile.is_zipfile(subject):
        with Archive(subject) as archive:
            if archive.kind == "deep-coder":
                return _deep_atoms(Path(subject))
            if archive.kind == "code" and "atoms" in archive:
                return from_archive(archive)
    return load_dictionary(subject, atoms_in=atoms_in, allow_complex=True)


def _deep_atoms(name: str | Path) -> Dictionary:
    from sparsekit.io.deep_coders import load_deep_coder

    return Dictionary(load_deep_coder(name).weights["atoms"], method="deep")


def atoms_of(dictionary: Dictionary, which: str | None) -> np.ndarray:
    """The "waveforms" or the "spectra". By default it is the waveforms, if there are any."""
    if which not in (None, "waveforms", "spectra"):
        raise SparsekitError(f"the set must be waveforms or spectra, not {which!r}")
    if which == "spectra" or (which is None and dictionary.atoms is None):
        return dictionary.require_spectra().matrix
    return dictionary.require_atoms()


def frames_for(
    dictionary: Dictionary, atoms: np.ndarray, recordings: Iterable[Recording], seed: int
) -> np.ndarray:
    """A sample of the frames that `encode` would have to code."""
    from sparsekit.learn.excerpts import sample_excerpts
    from sparsekit.models.layouts import FramedAtoms

    if atoms is not dictionary.atoms or dictionary.method == "deep":
        raise SparsekitError("these atoms are not waveforms, so they cannot code audio: leave out --on")
    rng, layout = np.random.default_rng(seed), FramedAtoms(atoms, 0)
    try:
        excerpts = sample_excerpts(((each, None) for each in recordings), dictionary.rate, rng).excerpts
    except SparsekitError as error:
        raise SparsekitError(str(error).replace("learn from", "measure on")) from None
    frames = layout.frames(np.pad(np.concatenate(excerpts), (layout.reach, layout.size - 1)))
    frames = frames[frames.any(axis=1)]
    return frames[np.sort(rng.permutation(len(frames))[:MOST_FRAMES])]


def supports_in(path: str | Path, atoms: np.ndarray) -> list[list[int]]:
    """The atoms of each frame of a code, or of up to twice MOST_FRAMES evenly spaced frames."""
    from sparsekit.io.codes import load_code
    from sparsekit.models.layouts import FramedAtoms

    code, _ = load_code(path)
    if not isinstance(code.layout, FramedAtoms) or not _same_atoms(code.layout.atoms, atoms):
        raise SparsekitError(
            f"{path} was not coded with these atoms: make it with `encode -d` and this dictionary"
        )

    def supports() -> Iterator[np.ndarray]:
        for piece in code.pieces:
            frames, used = np.divmod(piece.positions, len(atoms))
            yield from np.split(used, np.flatnonzero(np.diff(frames)) + 1) if len(used) else []

    kept: list[list[int]] = []
    step = 1
    for index, support in enumerate(supports()):
        if index % step == 0:
            kept.append(support.tolist())
        if len(kept) == 2 * MOST_FRAMES:
            kept, step = kept[::2], 2 * step
    return kept


def _same_atoms(first: np.ndarray, second: np.ndarray) -> bool:
    units = UnitAtoms(first).rows, UnitAtoms(second).rows
    return units[0].shape == units[1].shape and np.allclose(*units, rtol=0, atol=1e-5)


def coherence(
    atoms: Subject,
    *,
    time_limit: float = 10,
    tolerance: float = USUAL_TOLERANCE,
    max_sparsity: int = 8,
    atom_set: str | None = None,
    against: Subject | None = None,
    support: Sequence[int] | None = None,
    trials: int = 0,
    on: ArrayLike | None = None,
    rate: int | None = None,
    solver: str = "omp",
    seed: int = 0,
    threads: int | None = None,
) -> Report:
    """What `sparsekit coherence --json` prints, for atoms as rows, a `Dictionary`, a file or a built-in name.

    `on` is audio at `rate`, which by default is the dictionary's.

    >>> coherence([[1, 0], [0, 1], [1, 1]])["spark"]["upper"]
    3
    """
    dictionary = load_subject(atoms)
    rows, frames = atoms_of(dictionary, atom_set), None
    if on is not None:
        frames = frames_for(dictionary, rows, [as_recording(on, rate or dictionary.rate or 16000)], seed)
    others = None if against is None else atoms_of(load_subject(against), atom_set)
    asked = Questions(
        time_limit, tolerance, max_sparsity, others, support, None, trials, frames, solver, seed
    )
    return report(UnitAtoms(rows), asked, threads)
