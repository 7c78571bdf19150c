"""All that `coherence` says of one dictionary, with what other dictionaries, codes and audio add to it."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from sparsekit.errors import SparsekitError, Warn
from sparsekit.measures.coherence import Questions, Report, UnitAtoms, report
from sparsekit.measures.gram import overview
from sparsekit.measures.shifts import ShiftSurvey, cross_report, shift_report
from sparsekit.models.code import Code
from sparsekit.models.dictionary import Dictionary
from sparsekit.models.layouts import FramedAtoms, ShiftedAtoms
from sparsekit.transforms.blocks import Recording
from sparsekit.transforms.sampling import evenly_spaced

MOST_FRAMES = 1000
_PARTS = 50

type Overview = Callable[[], tuple[np.ndarray, np.ndarray]]


@dataclass(frozen=True)
class Study:
    """`atom_set` is as for `atoms_of`."""

    asked: Questions
    atom_set: str | None = None
    against: Dictionary | None = None

    def of(
        self,
        dictionary: Dictionary,
        *,
        code: Code | None = None,
        recordings: Iterable[Recording] | None = None,
        threads: int | None,
        warn: Warn,
        advance: Callable[[float], None] = lambda fraction: None,
    ) -> tuple[Report, Overview]:
        """The figures, and a function that gives what `gram.overview` does."""
        asked, atoms, other = self.asked, atoms_of(dictionary, self.atom_set), self.against
        if other and other.rate and dictionary.rate and other.rate != dictionary.rate:
            raise SparsekitError(
                f"it is for {dictionary.rate} Hz, and the one to set it against for {other.rate}: "
                "learn both at one rate"
            )
        unit, are_waveforms = UnitAtoms(atoms), atoms is dictionary.atoms
        crosses_shifts = other and are_waveforms and (dictionary.shift_invariant or other.shift_invariant)
        if other and not crosses_shifts:
            asked = replace(asked, against=atoms_of(other, self.atom_set))
        if code:
            asked = replace(asked, supports=supports_in(code, atoms))
        audio = None if recordings is None else audio_for(dictionary, atoms, recordings, asked.seed)
        if dictionary.shift_invariant and are_waveforms:
            survey = ShiftSurvey(unit.rows)
            heard = None if audio is None else _sampled(audio, MOST_FRAMES * atoms.shape[1] // 2)
            figures = shift_report(unit, survey, asked, heard)
        else:
            survey, frames = None, None if audio is None else frames_of(audio, atoms, asked.seed)
            figures = report(unit, replace(asked, frames=frames), threads, advance)
        if other and crosses_shifts:
            figures["against"] = cross_report(unit, UnitAtoms(other.require_atoms()))
        if unit.normalised:
            warn("its atoms do not have unit norm, and were normalised for this report")
        if unit.zeros:
            warn(f"{len(unit.zeros)} zero atom(s) make the spark 1, and are left out of the other figures")
        return figures, lambda: (survey.peaks, survey.counts) if survey else overview(unit.quick, threads)


def atoms_of(dictionary: Dictionary, which: str | None) -> np.ndarray:
    """The "waveforms" or the "spectra". By default it is the waveforms, if there are any."""
    if which not in (None, "waveforms", "spectra"):
        raise SparsekitError(f"the set must be waveforms or spectra, not {which!r}")
    if which == "spectra" or (which is None and dictionary.atoms is None):
        return dictionary.require_spectra().matrix
    return dictionary.require_atoms()


def audio_for(
    dictionary: Dictionary, atoms: np.ndarray, recordings: Iterable[Recording], seed: int
) -> np.ndarray:
    """A sample of the recordings, at the dictionary's rate."""
    from sparsekit.transforms.excerpts import sample_excerpts

    if atoms is not dictionary.atoms or dictionary.method == "deep":
        raise SparsekitError("these atoms are not waveforms, so they cannot code audio: leave out --on")
    rng = np.random.default_rng(seed)
    try:
        excerpts = sample_excerpts(((each, None) for each in recordings), dictionary.rate, rng).excerpts
    except SparsekitError as error:
        raise SparsekitError(str(error).replace("learn from", "measure on")) from None
    return np.concatenate(excerpts)


def _sampled(audio: np.ndarray, length: int) -> np.ndarray:
    """About `length` samples, in parts from all over it."""
    parts = np.array_split(audio, _PARTS)
    return np.concatenate([part[: length // _PARTS + 1] for part in parts])


def frames_of(audio: np.ndarray, atoms: np.ndarray, seed: int) -> np.ndarray:
    """A sample of the frames that `encode` would have to code."""
    rng, layout = np.random.default_rng(seed), FramedAtoms(atoms, 0)
    frames = layout.frames(np.pad(audio, (layout.reach, layout.size - 1)))
    frames = frames[frames.any(axis=1)]
    return frames[np.sort(rng.permutation(len(frames))[:MOST_FRAMES])]


def supports_in(code: Code, atoms: np.ndarray) -> list[list[int]]:
    """The atoms of each frame of a code, or of up to twice MOST_FRAMES evenly spaced frames."""
    if isinstance(code.layout, ShiftedAtoms):
        raise SparsekitError("the code is over shift-invariant atoms, so it has no frames to measure")
    if not isinstance(code.layout, FramedAtoms) or not _same_atoms(code.layout.atoms, atoms):
        raise SparsekitError(
            "the code was not made with these atoms: make it with `encode -d` and this dictionary"
        )

    def supports() -> Iterator[np.ndarray]:
        for piece in code.pieces:
            frames, used = np.divmod(piece.positions, len(atoms))
            yield from np.split(used, np.flatnonzero(np.diff(frames)) + 1) if len(used) else []

    return [support.tolist() for support in evenly_spaced(supports(), MOST_FRAMES)]


def _same_atoms(first: np.ndarray, second: np.ndarray) -> bool:
    units = UnitAtoms(first).rows, UnitAtoms(second).rows
    return units[0].shape == units[1].shape and np.allclose(*units, rtol=0, atol=1e-5)
