"""Find mains hum: lines that never fade, at multiples of 50 or 60 Hz, or near them on an off-speed tape.

Frames of two seconds tell them from the nearest notes, such as G1 at 49 Hz and B1 at 61.7 Hz.
"""

from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from sparsekit.tasks.denoise.hum_lines import follow
from sparsekit.transforms.resolutions import Resolutions
from sparsekit.transforms.tracking import mirrored, running, running_mean

FRAME_SECONDS = 2.048
_STEADY_FRAMES = 3  # on each side
_HIDDEN_FRAMES, _TUNING_FRAMES = 6, 12
REACH_STEPS = _STEADY_FRAMES + 2
_MAINS, _HIGHEST = (50, 60), 4000  # Hz
_DRIFT, _ERROR = 0.003, 0.0003  # of the mains frequency: from its nominal value, and in measuring it
_OFF_SPEED = 0.05
_IN_TUNE = (
    0.004  # a comb this near a note of the tempered scale, and not at the mains frequency, is that note
)
_FEWEST_OFF_SPEED_LINES = 3
_RUMBLE_HZ = (18, 30)  # from all taken to none
_LOWEST_LINES, _FIRST_LOOK_HZ = 3, 450
_PROMINENCE = 4  # of a line's least size over that of the bins around it
_AROUND, _LOBE = 12, 3  # bins on each side of a line: those that it must stand over, and its own
_FADE = 1.8  # the most that a line's usual size lies over its least


class Hum(NamedTuple):
    samples: np.ndarray
    hertz: float


def find_hum(signal: np.ndarray, resolutions: Resolutions) -> Hum | None:
    stft = resolutions.lasting(FRAME_SECONDS)
    if len(signal) <= 3 * stft.hop:
        return None
    spacing = resolutions.rate / stft.size
    sizes = np.abs(stft.forward(signal)[:, : int(_HIGHEST / spacing)]) + np.float32(1e-15)
    whole = sizes[1:-2]  # the frames at the ends are partly padding, and will take their neighbours' values
    # Most recordings have no hum, which the lowest lines alone can show.
    if not _hum_sizes(whole[:, : int(_FIRST_LOOK_HZ / spacing)], spacing)[0].any():
        return None
    found, tunings = _hum_sizes(whole, spacing)
    if not found.any():
        return None
    frames = np.flatnonzero(found.any(axis=1))
    usual, times = (
        float(np.median(tunings[frames])),
        (np.arange(len(found)) + 1) * stft.hop / resolutions.rate,
    )
    frames = frames[np.abs(tunings[frames] / usual - 1) <= np.abs(tunings[frames] / usual - 1).min() + _DRIFT]
    hertz = np.interp(times, times[frames], running_mean(tunings[frames], _TUNING_FRAMES))
    # Loud music hides a comb for a while, so the frames around those that show it keep their limits.
    strongest = np.where(np.isin(np.arange(len(found)), frames), found.max(axis=1), 0)
    amplitudes = running(np.maximum, strongest, _HIDDEN_FRAMES) * np.pi / stft.size**0.5
    highest = min(
        max(np.flatnonzero(found.any(axis=0))[-1] * spacing, _FIRST_LOOK_HZ), 0.49 * resolutions.rate
    )
    numbers = np.arange(1, max(1, int(highest / usual)) + 1)
    limits = np.outer(amplitudes, np.minimum(2, 6 / numbers))
    return Hum(follow(signal, resolutions.rate, times, hertz, limits), usual)


def find_rumble(signal: np.ndarray, resolutions: Resolutions) -> np.ndarray:
    """What lies under any note or voice, as from a turntable, wind or handling."""
    stft = resolutions.lasting(FRAME_SECONDS / 4)
    shares = np.interp(np.fft.rfftfreq(stft.size, 1 / resolutions.rate), _RUMBLE_HZ, (1, 0))
    return stft.inverse(stft.forward(signal) * shares.astype(np.float32), len(signal))


def _hum_sizes(sizes: np.ndarray, spacing: float) -> tuple[np.ndarray, np.ndarray]:
    """The hum in each cell, and its frequency in each frame."""
    # Wow moves a line's power about among its own bins.
    lobes = np.sqrt(running(np.add, sizes.T**2, 1).T)
    steady = running(np.minimum, lobes, _STEADY_FRAMES)
    around = sliding_window_view(mirrored(steady.T, _AROUND, _AROUND), 2 * _AROUND + 1, axis=0)[..., ::3]
    peaks = steady > _PROMINENCE * np.sort(around)[..., -3].T
    peaks &= steady == running(np.maximum, steady.T, 2).T
    # A drum or a string that rings near the comb fades.
    unfading = running_mean(np.log(lobes), _STEADY_FRAMES) < np.log(_FADE * steady)
    (first, first_tuning), (second, second_tuning) = (
        _line_limits(steady, peaks, unfading, spacing, mains) for mains in _MAINS
    )
    limits = running(np.maximum, (first + second).T, _LOBE).T
    return np.minimum(steady, limits), np.where(first.any(axis=1), first_tuning, second_tuning)


def _line_limits(
    steady: np.ndarray, peaks: np.ndarray, unfading: np.ndarray, spacing: float, mains: int
) -> tuple[np.ndarray, np.ndarray]:
    """The most hum that each peak may hold, and the comb's frequency in each frame.

    A note's higher partials fall near the comb by chance: E4's even ones are within 0.12% of that of 60 Hz.
    So the strongest of the lowest three lines tunes the comb, and bounds the size of the others.
    """
    frequencies = np.arange(steady.shape[1]) * spacing
    powers = steady.astype(float) ** 2
    centres = (running(np.add, (powers * frequencies).T, 2) / running(np.add, powers.T, 2)).T
    harmonics = np.maximum(np.rint(frequencies / mains), 1)
    errors = np.abs(centres / harmonics / mains - 1)
    is_mains = errors <= _DRIFT + spacing / 4 / mains / harmonics
    semitones = 12 * np.log2(np.maximum(centres, 1) / harmonics / 440)
    is_note = np.abs(semitones - np.rint(semitones)) < 12 * np.log2(1 + _IN_TUNE)
    near = is_mains | ((errors <= _OFF_SPEED) & ~is_note)
    candidates = steady * (peaks & unfading & near & (harmonics <= _LOWEST_LINES))
    strongest = candidates.argmax(axis=1, keepdims=True)
    tuning = np.maximum(np.take_along_axis(centres, strongest, axis=1) / harmonics[strongest], 1)
    numbers = np.maximum(np.rint(frequencies / tuning), 1)
    lines = peaks & (np.abs(centres - numbers * tuning) <= _ERROR * frequencies + 0.7 * spacing)
    is_comb = np.count_nonzero(lines & unfading, axis=1, keepdims=True) >= _FEWEST_OFF_SPEED_LINES
    is_hum = is_comb | np.take_along_axis(is_mains, strongest, axis=1)
    return candidates.max(axis=1, keepdims=True) * (lines & is_hum) * np.minimum(2, 6 / numbers), tuning[:, 0]
