"""Learn a whole dictionary, waveform atoms and spectra, from recordings."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from sparsekit.errors import SparsekitError
from sparsekit.learn import shift_invariant
from sparsekit.learn.frames import sample_frames
from sparsekit.learn.incoherence import check_limit
from sparsekit.learn.spectra import learn_spectra
from sparsekit.learn.table import LEARNERS, MOST_ATOMS, MOST_FRAME, find_learner
from sparsekit.learn.waveforms import Learned, default_iterations, learn_atoms
from sparsekit.limits import HIGHEST_RATE
from sparsekit.models.dictionary import Dictionary, check_table_size
from sparsekit.models.spectra import Spectra
from sparsekit.solvers.limits import whole_number
from sparsekit.threads import serial_blas
from sparsekit.transforms.bands import LOWEST_RATE
from sparsekit.transforms.blocks import Recording
from sparsekit.transforms.excerpts import Sample, Spans, sample_excerpts

FRAME_SECONDS, SHORTEST_FRAME, LONGEST_FRAME = 0.016, 64, 512
SHIFTED_SECONDS, LONGEST_SHIFTED = 0.032, 1024
# The default atoms are this many times the frame, up to USUAL_ATOMS, and then at least twice it.
REDUNDANCY, USUAL_ATOMS = 4, 1024
SAMPLES_PER_COEFFICIENT, MOST_USUAL_SPARSITY = 16, 32
FRAMES_PER_ATOM, FEWEST_FRAMES, MOST_FRAME_SAMPLES = 16, 4096, 1 << 24


@dataclass(frozen=True)
class Settings:
    """`n_atoms` counts what `method` learns: waveform atoms or spectra. The other kind gets its defaults."""

    method: str = "ksvd"
    n_atoms: int | None = None
    frame: int | None = None
    sparsity: int | None = None
    iterations: int | None = None
    max_coherence: float | None = None
    rate: int | None = None
    init: Dictionary | None = None
    seed: int = 0

    def __post_init__(self) -> None:
        find_learner(self.method, "waveforms", "spectra", "shifted atoms")
        whole_number(self.seed, "the seed", 0)
        if self.iterations is not None:
            whole_number(self.iterations, "iterations", 0)
        if self.sparsity is not None:
            whole_number(self.sparsity, "sparsity")
        for name, least, most in (
            ("n_atoms", 1, MOST_ATOMS),
            ("frame", 2, MOST_FRAME),
            ("rate", 1, HIGHEST_RATE),
        ):
            if (value := getattr(self, name)) is not None and whole_number(value, name, least) > most:
                raise SparsekitError(f"{name} must be at most {most}, not {value}")
        if self.init and self.init.rate and self.rate not in (None, self.init.rate):
            raise SparsekitError(f"the starting dictionary is for {self.init.rate} Hz: leave the rate out")
        if self.for_shifts and self.max_coherence is not None:
            raise SparsekitError(
                "the coherence of shift-invariant atoms cannot be held: leave that limit out"
            )
        if self.init and self.init.shift_invariant and not self.for_shifts:
            raise SparsekitError("the starting dictionary is shift-invariant: go on with that method")
        if self.frame or self.rate or (self.init and self.init.atoms is not None):
            self.sizes(self.rate or 1)

    @property
    def for_spectra(self) -> bool:
        return LEARNERS[self.method].learns == "spectra"

    @property
    def for_shifts(self) -> bool:
        return LEARNERS[self.method].learns == "shifted atoms"

    def sizes(self, rate: int) -> tuple[int, int, int]:
        """The number of waveform atoms, their length, and the sparsity at which they are learned."""
        count, size = None if self.for_spectra else self.n_atoms, self.frame
        if self.init and self.init.atoms is not None:
            shape = self.init.atoms.shape
            if (count or shape[0], size or shape[1]) != shape:
                raise SparsekitError(
                    f"the starting dictionary has {shape[0]} atoms of {shape[1]} samples: leave the sizes out"
                )
            count, size = shape
        if self.for_shifts:
            count = count or shift_invariant.USUAL_ATOMS
            size = size or min(
                max(2 ** round(math.log2(SHIFTED_SECONDS * rate)), SHORTEST_FRAME), LONGEST_SHIFTED
            )
            check_table_size(count, size)
            return count, size, self.sparsity or max(1, size // SAMPLES_PER_COEFFICIENT)
        size = size or min(max(2 ** round(math.log2(FRAME_SECONDS * rate)), SHORTEST_FRAME), LONGEST_FRAME)
        count = count or (
            size if self.method == "gad" else max(2 * size, min(REDUNDANCY * size, USUAL_ATOMS))
        )
        if self.max_coherence is not None:
            check_limit(self.max_coherence, count, size)
        return (
            count,
            size,
            self.sparsity or max(1, min(size // SAMPLES_PER_COEFFICIENT, count // 2, MOST_USUAL_SPARSITY)),
        )


class Progress(NamedTuple):
    """The best dictionary so far. The errors are as in `Learned`, and will come to `iterations` + 1."""

    dictionary: Dictionary
    errors: list[float]
    error: float
    iterations: int
    sparsity: float
    seconds_heard: float
    seconds_used: float


def learn_dictionary(
    recordings: Iterable[tuple[Recording, Spans | None]],
    settings: Settings,
    callback: Callable[[Progress], object] = lambda progress: None,
    threads: int | None = None,
) -> Progress:
    """Learn from recordings, each with the spans in seconds that count, or None for all of it."""
    rng, init = np.random.default_rng(settings.seed), settings.init
    sample = sample_excerpts(recordings, settings.rate or (init.rate if init else None), rng)
    count, size, sparsity = settings.sizes(sample.rate)
    # The spectra come first, so that every report of progress has a whole dictionary.
    spectra, start, iterations = _spectra(sample, settings), init.atoms if init else None, settings.iterations

    def progress(learned: Learned, iterations: int, sparsity: float) -> Progress:
        dictionary = Dictionary(learned.atoms, sample.rate, spectra, settings.method, settings.for_shifts)
        used = sum(map(len, sample.excerpts)) / sample.rate
        return Progress(
            dictionary, learned.errors, learned.error, iterations, sparsity, sample.seconds_heard, used
        )

    if settings.for_shifts:
        iterations = shift_invariant.USUAL_ROUNDS if iterations is None else iterations
        rounds = shift_invariant.learn_shifted(
            sample.excerpts,
            count,
            size,
            sparsity=sparsity,
            iterations=iterations,
            rng=rng,
            init=start,
            threads=threads,
        )
        with serial_blas():
            for learned, density in rounds:
                callback(latest := progress(learned, iterations, round(density, 1)))
        return latest

    wanted = min(max(FRAMES_PER_ATOM * count, FEWEST_FRAMES), MOST_FRAME_SAMPLES // size)
    frames = sample_frames(sample.excerpts, size, wanted, rng)
    planned = default_iterations(len(frames), count, size) if iterations is None else iterations
    learned = learn_atoms(
        frames,
        count,
        sparsity=sparsity,
        method=Settings.method if settings.for_spectra else settings.method,
        iterations=planned,
        seed=settings.seed,
        init=start,
        max_coherence=settings.max_coherence,
        callback=lambda learned: callback(progress(learned, planned, sparsity)),
        threads=threads,
    )
    return progress(learned, planned, sparsity)


def _spectra(sample: Sample, settings: Settings) -> Spectra | None:
    method, count = (settings.method, settings.n_atoms) if settings.for_spectra else (None, None)
    if not method and sample.rate < LOWEST_RATE:
        return None
    init = settings.init.spectra if settings.init else None
    if init and not method and not init.exemplars:
        return init  # what an NMF learned is not given up for the default exemplars
    return learn_spectra(
        sample.excerpts, sample.rate, method=method, n_atoms=count, seed=settings.seed, init=init
    )
