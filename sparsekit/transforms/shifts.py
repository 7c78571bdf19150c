"""Inner products with atoms at every shift, by FFT."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import fft


def shifted_products(atoms: np.ndarray, others: np.ndarray) -> np.ndarray:
    """(atoms, others, lags): each atom's product with each other one, as that starts ever later.

    At the first lag the other's last sample meets the atom's first.
    """
    lags = atoms.shape[1] + others.shape[1] - 1
    size = fft.next_fast_len(lags, real=True)
    reversed_spectra = fft.rfft(others[:, ::-1], size)
    products = np.empty((len(atoms), len(others), lags), atoms.dtype)
    for row, spectrum in zip(products, fft.rfft(atoms, size), strict=True):
        row[:] = fft.irfft(spectrum * reversed_spectra, size)[:, :lags]
    return products


class Correlator:
    """Correlates signals with fixed float32 atoms, a block at a time."""

    def __init__(self, atoms: np.ndarray) -> None:
        self._length = atoms.shape[1]
        self._size = max(1024, 4 << (self._length - 1).bit_length())
        self._spectra = fft.rfft(atoms, self._size).conj()

    def __call__(self, signal: np.ndarray, least: float) -> np.ndarray:
        """(atoms, starts), for every start at which an atom lies wholly in the signal.

        A block too quiet to hold a product of `least` is left at zero.
        """
        starts, step = len(signal) - self._length + 1, self._size - self._length + 1
        products = np.zeros((len(self._spectra), starts), np.float32)
        blocks = sliding_window_view(np.pad(signal, (0, self._size)), self._size)[:starts:step]
        for first, block in zip(range(0, starts, step), blocks, strict=True):
            energies = np.cumsum(np.r_[0, block] ** 2, dtype=float)
            if (energies[self._length :] - energies[: -self._length]).max() > least**2:
                part = products[:, first : first + step]
                part[:] = fft.irfft(fft.rfft(block) * self._spectra, overwrite_x=True)[:, : part.shape[1]]
        return products
