"""Find mains hum: lines that never fade, at multiples of 50 or 60 Hz.

Frames of two seconds tell them from the nearest notes, such as G1 at 49 Hz and B1 at 61.7 Hz.
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from sparsekit.transforms.resolutions import Resolutions
from sparsekit.transforms.tracking import mirrored, running, running_mean

FRAME_SECONDS = 2.048
_STEADY_FRAMES = 3  # on each side
REACH_STEPS = _STEADY_FRAMES + 2
_MAINS, _HIGHEST = (50, 60), 4000  # Hz
_DRIFT, _ERROR = 0.003, 0.0003  # of the mains frequency: from its nominal value, and in measuring it
_LOWEST_LINES = 3
_PROMINENCE = 4  # of a line's least size over that of the bins around it
_AROUND, _LOBE = 12, 3  # bins on each side of a line: those that it must stand over, and its own
_FADE = 1.8  # the most that a line's usual size lies over its least


def find_hum(signal: np.ndarray, resolutions: Resolutions) -> np.ndarray | None:
    stft = resolutions.lasting(FRAME_SECONDS)
    if len(signal) <= 3 * stft.hop:
        return None
    spectrogram, spacing = stft.forward(signal), resolutions.rate / stft.size
    sizes = np.abs(spectrogram[:, : int(_HIGHEST / spacing)]) + np.float32(1e-15)
    whole = sizes[1:-2]  # the frames at the ends are partly padding, and will take their neighbours' values
    # Most recordings have no hum, which the lowest lines alone can show.
    if not _hum_sizes(whole[:, : int(_LOWEST_LINES * max(_MAINS) / spacing) + 2 * _AROUND], spacing).any():
        return None
    # Where a note lands on a line, no more than the line's own size is taken.
    hum = np.pad(_hum_sizes(whole, spacing), ((1, 2), (0, 0)), "edge")
    spectrogram[:, : sizes.shape[1]] *= np.minimum(hum / sizes, 1)
    spectrogram[:, sizes.shape[1] :] = 0
    return stft.inverse(spectrogram, len(signal))


def _hum_sizes(sizes: np.ndarray, spacing: float) -> np.ndarray:
    steady = running(np.minimum, sizes, _STEADY_FRAMES)
    around = sliding_window_view(mirrored(steady.T, _AROUND, _AROUND), 2 * _AROUND + 1, axis=0)[..., ::3]
    peaks = steady > _PROMINENCE * np.sort(around)[..., -3].T
    peaks &= steady == running(np.maximum, steady.T, 2).T
    # A drum or a string that rings near the comb fades.
    unfading = running_mean(np.log(sizes), _STEADY_FRAMES) < np.log(_FADE * steady)
    limits = sum(_line_limits(steady, peaks, unfading, spacing, mains) for mains in _MAINS)
    return np.minimum(1.3 * steady, running(np.maximum, np.transpose(limits), _LOBE).T)


def _line_limits(
    steady: np.ndarray, peaks: np.ndarray, unfading: np.ndarray, spacing: float, mains: int
) -> np.ndarray:
    """The most hum that each peak may hold.

    A note's higher partials fall near the comb by chance: E4's even ones are within 0.12% of that of 60 Hz.
    So the strongest of the lowest three lines tunes the comb, and bounds the size of the others.
    """
    frequencies = np.arange(steady.shape[1]) * spacing
    harmonics = np.maximum(np.rint(frequencies / mains), 1)
    near = np.abs(frequencies - harmonics * mains) <= _DRIFT * frequencies + spacing / 2
    candidates = steady * (peaks & unfading & near & (harmonics <= _LOWEST_LINES))
    strongest = candidates.argmax(axis=1, keepdims=True)
    lobe = np.clip(strongest + np.arange(-2, 3), 0, len(frequencies) - 1)
    powers = np.take_along_axis(steady, lobe, axis=1) ** 2
    tuning = np.average(frequencies[lobe], axis=1, weights=powers, keepdims=True) / harmonics[strongest]
    on_comb = np.abs(frequencies - np.maximum(np.rint(frequencies / np.maximum(tuning, 1)), 1) * tuning)
    on_comb = on_comb <= _ERROR * frequencies + 0.7 * spacing
    return candidates.max(axis=1, keepdims=True) * (peaks & on_comb) * np.minimum(2, 6 / harmonics)
