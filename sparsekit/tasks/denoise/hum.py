"""Find mains hum: lines that never fade, at multiples of 50 or 60 Hz.

Frames of two seconds tell them from the nearest notes, such as G1 at 49 Hz and B1 at 61.7 Hz.
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from sparsekit.transforms.resolutions import Resolutions
from sparsekit.transforms.tracking import mirrored, running

FRAME_SECONDS = 2.048
_STEADY_FRAMES = 3  # on each side
REACH_STEPS = _STEADY_FRAMES + 2
_MAINS = (50, 60)
_DRIFT = 0.003  # of the mains frequency
_HIGHEST = 4000
_PROMINENCE = 4  # of a line's least size over that of the bins around it
_AROUND = 12


def find_hum(signal: np.ndarray, resolutions: Resolutions) -> np.ndarray | None:
    stft = resolutions.lasting(FRAME_SECONDS)
    if len(signal) < 3 * stft.hop:
        return None
    spectra, spacing = stft.forward(signal), resolutions.rate / stft.size
    sizes = np.abs(spectra[:, : int(_HIGHEST / spacing)]) + np.float32(1e-20)
    frequencies = np.arange(sizes.shape[1]) * spacing
    # The first frame and the last two are partly padding, so they take their neighbours' values.
    steady = np.pad(running(np.minimum, sizes[1:-2], _STEADY_FRAMES), ((1, 2), (0, 0)), "edge")
    usual = sliding_window_view(mirrored(steady.T, _AROUND, _AROUND), 2 * _AROUND + 1, axis=0)[..., ::3]
    peaks = (steady > _PROMINENCE * np.sort(usual)[..., -3].T) & (
        steady == running(np.maximum, steady.T, 2).T
    )

    lines = np.zeros_like(peaks)
    for mains in _MAINS:
        harmonic = np.rint(frequencies / mains)
        near = (np.abs(frequencies - harmonic * mains) <= _DRIFT * frequencies + spacing / 2) & (harmonic > 0)
        # A note's higher partials fall on the comb by chance, but its lowest ones never do.
        humming = (peaks & near & (harmonic <= 3)).any(axis=1, keepdims=True)
        lines |= peaks & near & humming
    if not lines.any():
        return None
    # Where a note lands on a line, no more than the line's own size is taken.
    shares = np.minimum(1.3 * steady / sizes, 1) * running(np.maximum, lines.T, 3).T
    spectra[:, : sizes.shape[1]] *= shares
    spectra[:, sizes.shape[1] :] = 0
    return stft.inverse(spectra, len(signal))
