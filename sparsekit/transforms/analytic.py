"""Dictionaries given by a formula. Each function gives `count` rows of `size` samples, at any scale."""

from collections.abc import Callable

import numpy as np

from sparsekit.transforms.framing import sine_window

# A Gabor dictionary's shorter windows: how many fit in the frame end to end, and their share of its atoms.
GABOR_SHORT_WINDOWS = {2: 0.2, 4: 0.2, 8: 0.2}


def dirac(size: int, count: int) -> np.ndarray:
    return np.eye(count, size)


def dct(size: int, count: int) -> np.ndarray:
    """The DCT-II, with frequencies closer together if `count` is more than `size`."""
    return np.cos(np.pi / max(count, size) * np.outer(np.arange(count), np.arange(size) + 0.5))


def complex_fourier(size: int, count: int) -> np.ndarray:
    period = max(count, size)
    return np.exp(2j * np.pi / period * (np.outer(np.arange(count), np.arange(size)) % period))


def fourier(size: int, count: int) -> np.ndarray:
    """The constant, and then the cosine and the sine of each frequency."""
    waves = complex_fourier(size, count)[(np.arange(count) + 1) // 2]
    waves[2::2] *= 1j
    return waves.real


def gammatone(size: int, count: int) -> np.ndarray:
    """The ear's filters, evenly spaced in equivalent rectangular bandwidths (Glasberg and Moore, 1990).

    The samples are taken to last 32 ms, so 512 of them suit 16 kHz.
    """
    times, nyquist = np.arange(1, size + 1) * 0.032 / size, size / 0.064
    lowest, highest = (24.7 * (1 + 0.00437 * hertz) for hertz in (min(50, nyquist / 4), 0.96 * nyquist))
    widths = np.geomspace(lowest, highest, count)[:, None]
    centres = (widths / 24.7 - 1) / 0.00437
    return times**3 * np.exp(-2 * np.pi * 1.019 * widths * times) * np.cos(2 * np.pi * centres * times)


def hadamard(size: int, count: int) -> np.ndarray:
    """Sylvester's matrix. `size` is a power of two."""
    return (-1.0) ** np.bitwise_count(np.arange(count)[:, None] & np.arange(size))


def mdct(size: int, count: int) -> np.ndarray:
    """count / size orthogonal bases of lapped cosines, which wrap around the frame's ends.

    The first has windows as long as the frame, and each of the others has half the length of the last.
    """
    blocks = []
    for hop in size >> np.arange(1, count // size + 1):
        phases = np.pi / hop * np.outer(np.arange(hop) + 0.5, np.arange(2 * hop) + (hop + 1) / 2)
        block = np.pad(np.cos(phases) * sine_window(2 * hop), ((0, 0), (0, size - 2 * hop)))
        blocks += [np.roll(block, start - hop // 2, axis=1) for start in range(0, size, hop)]
    return np.concatenate(blocks)


def wavelets(name: str, size: int, count: int) -> np.ndarray:
    """The periodic basis of one of PyWavelets' wavelets, with a level for each time that `size` halves."""
    import pywt

    levels = (size & -size).bit_length() - 1
    bands = np.split(np.eye(count, size), [size >> level for level in range(levels, 0, -1)], axis=1)
    return pywt.waverec(bands, name, mode="periodization")


def gabor(size: int, count: int, warp: Callable[[np.ndarray], np.ndarray] = np.asarray) -> np.ndarray:
    """Windowed sinusoids of several lengths, of which at least `size` fill the frame.

    `warp` moves evenly spread frequencies, from 0 to 1 at half the sample rate, to where they are wanted.
    """

    def sinusoids(length: int, number: int) -> np.ndarray:
        frequencies = warp((np.arange(number) + 0.5) / number)
        # Neighbours in frequency are a quarter turn apart, so that any phase has an atom near it.
        phases = np.outer(frequencies, np.arange(length) - (length - 1) / 2) + np.arange(number)[:, None] / 2
        return np.cos(np.pi * (phases + 0.25)) * sine_window(length)

    blocks = []
    shortened = min(1, max(0, count - size) / (count * sum(GABOR_SHORT_WINDOWS.values())))
    for fraction, share in GABOR_SHORT_WINDOWS.items():
        length, places = size // fraction, 2 * fraction - 1
        if length >= 2 and (number := int(shortened * share * count / places)):
            block = np.pad(sinusoids(length, number), ((0, 0), (0, size - length)))
            blocks += [
                np.roll(block, round(start), axis=1) for start in np.linspace(0, size - length, places)
            ]
    return np.concatenate([sinusoids(size, count - sum(map(len, blocks))), *blocks])
