"""The names of built-in dictionaries, such as `gabor:256x1024` and `dirac+dct:64`.

A name is parts joined by `+`. A part is `FAMILY`, `FAMILY:SAMPLES` or `FAMILY:SAMPLESxATOMS`. All parts have
the same number of samples, so one of them is enough to give it.
"""

import re
from collections.abc import Callable
from functools import partial

import numpy as np

from sparsekit.errors import SparsekitError
from sparsekit.transforms import analytic

FAMILIES: dict[str, Callable[[int, int], np.ndarray]] = {
    "dirac": analytic.dirac,
    "dct": analytic.dct,
    "fourier": analytic.fourier,
    "gabor": analytic.gabor,
    "gammatone": analytic.gammatone,
    "mdct": analytic.mdct,
    "hadamard": analytic.hadamard,
    "wavelet": partial(analytic.wavelets, "sym8"),
}
MOST_NUMBERS = 1 << 26
GABOR_REDUNDANCY, GAMMATONES = 4, 64
_WAVELET = r"haar|dmey|(db|sym|coif)\d+|(bior|rbio)\d\.\d"
_PART = re.compile(r"([a-z][a-z0-9.]*)(?::([0-9]{1,12})(?:[x×]([0-9]{1,12}))?)?")
_EXAMPLES = "such as gabor:256x1024 or dirac+dct:64"


def is_builtin(name: str) -> bool:
    """Whether this is meant as a built-in name, right or wrong. A file of the same name should come first."""
    first = re.split("[:+]", name.lower())[0]
    known = first in FAMILIES or re.fullmatch(_WAVELET, first)
    return bool(known or re.fullmatch(r"[\w+]+:[\dx]*", name))


def is_shift_invariant(name: str) -> bool:
    """Whether its atoms may start at any sample, as all do that are joined with gammatones."""
    return "gammatone" in re.split("[:+]", name.lower())


def builtin_atoms(name: str, *, allow_complex: bool = False) -> np.ndarray:
    """Unit atoms as rows. Fourier atoms are complex exponentials if allowed, or else cosines and sines."""
    parts = [_PART.fullmatch(part) for part in name.lower().split("+")]
    if not all(parts):
        raise SparsekitError(f"{name!r} is not FAMILY:SAMPLES or FAMILY:SAMPLESxATOMS, {_EXAMPLES}")
    fields = [part.groups() for part in parts if part]
    makers = [_maker(family, allow_complex) for family, _, _ in fields]
    sizes = {int(size) for _, size, _ in fields if size}
    if len(sizes) != 1:
        raise SparsekitError(f"{name!r} must give one length for its atoms, {_EXAMPLES}")
    size = sizes.pop()
    counts = [
        int(count) if count else {"gabor": size * GABOR_REDUNDANCY, "gammatone": GAMMATONES}.get(family, size)
        for family, _, count in fields
    ]
    if size < 2 or min(counts) < 1 or size * sum(counts) > MOST_NUMBERS:
        raise SparsekitError(
            f"{name!r} must have atoms of 2 samples or more, and at most {MOST_NUMBERS:,} samples in all"
        )
    for (family, _, _), count in zip(fields, counts, strict=True):
        _check_sizes(family, size, count)
    atoms = np.concatenate([make(size, count) for make, count in zip(makers, counts, strict=True)])
    atoms /= np.linalg.norm(atoms, axis=1, keepdims=True)
    return atoms


def _maker(family: str, allow_complex: bool) -> Callable[[int, int], np.ndarray]:
    if family == "fourier" and allow_complex:
        return analytic.complex_fourier
    if family in FAMILIES:
        return FAMILIES[family]
    import pywt

    if family not in pywt.wavelist(kind="discrete"):
        raise SparsekitError(
            f"there is no built-in dictionary {family!r}: choose from {', '.join(FAMILIES)}, "
            "or a wavelet such as haar, db4 or coif3"
        )
    return partial(analytic.wavelets, family)


def _check_sizes(family: str, size: int, count: int) -> None:
    if family in ("dct", "fourier", "gabor", "gammatone"):
        return
    if family == "hadamard" and size & (size - 1):
        raise SparsekitError(f"hadamard needs a power of two, not {size}: try {1 << size.bit_length()}")
    if family != "dirac" and size % 2:
        raise SparsekitError(f"{family} needs an even number of samples, not {size}: try {size + 1}")
    most_bases = (size & -size).bit_length() - 1 if family == "mdct" else 1
    if count % size or count > most_bases * size:
        choices = " or ".join(str(size * bases) for bases in range(1, most_bases + 1))
        raise SparsekitError(f"{family}:{size} can have {choices} atoms, not {count}")
