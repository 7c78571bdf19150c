"""Find clicks and dropouts in one channel. Each is a row of (first sample, sample after the last)."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from sparsekit.transforms.stft import Stft
from sparsekit.transforms.tracking import runs

LONGEST_DROPOUT_SECONDS = 0.25
_FEWEST_HELD_SAMPLES = 6
_DROPOUT_CONTEXT_SECONDS = 0.005
# Beside a dropout few samples repeat, and one of its ends jumps by many of the format's steps.
_MOST_REPEATS, _LEAST_JUMP_STEPS = 0.25, 8

_PREDICTION_SECONDS, _PREDICTION_ORDER = 0.046, 16
_CELL_SECONDS = 0.001
# A click is compared with this many cells on each side, which hold two pulses of even a deep voice.
_NEIGHBOURS = 28
# It must stand this far above the neighbour of this rank: its own tail and one more click may be louder.
_PROMINENCE, _RANK = 4.0, 5
# Its extent is where the error is above this share of its peak, and above those neighbours.
_EDGE_SHARE, _EDGE_SAMPLES = 0.05, 2
# What is weaker than this share of the sound around it is masked, or is rounding.
_LEAST_SHARE = 0.003


def find_dropouts(signal: np.ndarray, rate: int) -> np.ndarray:
    """Short stretches of one value, zero or held, that cut abruptly into sound."""
    steps = np.abs(np.diff(signal))
    context = max(8, round(_DROPOUT_CONTEXT_SECONDS * rate))
    held = runs(steps == 0)
    lengths = held[:, 1] - held[:, 0] + 1
    likely = (lengths >= _FEWEST_HELD_SAMPLES) & (lengths <= LONGEST_DROPOUT_SECONDS * rate)
    found = []
    for start, end in held[likely & (held[:, 0] >= context) & (held[:, 1] <= len(steps) - context)]:
        sides = np.stack([steps[start - context : start], steps[end : end + context]])
        if np.mean(sides == 0, axis=1).max() <= _MOST_REPEATS:
            least = max(_LEAST_JUMP_STEPS * sides[sides > 0].min(), np.median(sides) / 2)
            if max(steps[start - 1], steps[end]) >= min(least, 2 * _LEAST_JUMP_STEPS * np.median(sides)):
                # A held value is sound the first time.
                found.append((start + (signal[start] != 0), end + 1))
    return np.array(found, int).reshape(-1, 2)


def find_clicks(signal: np.ndarray, rate: int) -> np.ndarray:
    """Lone bursts of up to a few milliseconds that neither the sound before nor the sound after predicts."""
    cell = cell_samples(rate)
    scaled = signal / (np.abs(signal).max() or 1)
    errors = np.pad(_surprise(scaled, rate), (0, -len(signal) % cell))
    peaks = errors.reshape(-1, cell).max(axis=1)
    levels = np.abs(np.pad(scaled, (0, -len(signal) % cell))).reshape(-1, cell).max(axis=1)

    def ranked(cells: np.ndarray) -> np.ndarray:
        around = sliding_window_view(np.pad(cells, _NEIGHBOURS, "reflect"), 2 * _NEIGHBOURS + 1)
        return np.partition(around, -_RANK - 1)[:, -_RANK - 1]

    floors = np.maximum(ranked(peaks), _LEAST_SHARE * ranked(levels))
    loud = (peaks > _PROMINENCE * floors) & (floors > 0)
    # The recording's own ends are abrupt, and are no clicks.
    loud[: 1 + _PREDICTION_ORDER // cell] = loud[-2 - _PREDICTION_ORDER // cell :] = False
    marked = np.zeros(len(signal), bool)
    for first, last in runs(loud):
        start = (first - 1) * cell
        near = errors[start : (last + 1) * cell]
        inside = start + np.flatnonzero(near > max(_EDGE_SHARE * near.max(), 1.5 * floors[first]))
        marked[max(0, inside[0] - _EDGE_SAMPLES) : inside[-1] + 1 + _EDGE_SAMPLES] = True
    return runs(marked)


def cell_samples(rate: int) -> int:
    return max(4, round(_CELL_SECONDS * rate))


def _surprise(signal: np.ndarray, rate: int) -> np.ndarray:
    """The smaller of the errors of linear prediction forwards and backwards: each smears a click one way."""
    stft = Stft.lasting(max(_PREDICTION_SECONDS, 8 * _PREDICTION_ORDER / rate), rate)
    spectrogram = stft.forward(signal.astype(float))
    correlations = np.fft.irfft(np.square(np.abs(spectrogram)), stft.size)[:, : _PREDICTION_ORDER + 1]
    # A floor 60 dB down keeps the equations solvable for pure tones and for silence.
    correlations[:, 0] = correlations[:, 0] * (1 + 1e-6) + 1e-30
    lags = np.arange(_PREDICTION_ORDER)
    weights = np.linalg.solve(correlations[:, abs(lags - lags[:, None])], correlations[:, 1:, None])[..., 0]
    whitening = np.fft.rfft(np.c_[np.ones(len(weights)), -weights], stft.size)
    forwards, backwards = (
        stft.inverse(spectrogram * way, len(signal)) for way in (whitening, whitening.conj())
    )
    return np.minimum(np.abs(forwards), np.abs(backwards))
