"""Find a room's late echoes by weighted prediction error (Nakatani and others, 2010; Yoshioka, 2012).

In each bin, the echoes in a frame are a weighted sum of earlier frames of all the channels. The weights are
those that leave the sparsest rest: each frame's error counts against the power that the dry voice has there.
A deep coder gives the first guess at that power.
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from sparsekit.deep.estimate import Hearing
from sparsekit.models.deep_coder import DeepCoder
from sparsekit.transforms.smoothing import smoothed
from sparsekit.transforms.stft import Stft

_HIGHEST_HZ = 8000  # echoes above this die quickly, and are left to the deep coder
# In frames of 32 ms, 8 ms apart. Nearer ones hold the voice itself, and the early echoes that help it.
_DELAY = 7
_TAPS, _FEWEST_TAPS = 36, 6  # shared among the channels, and for each
_FRAMES_PER_TAP = 5  # the least from which a weight can be learned
_PLENTY_PER_TAP = 60
_ROUNDS = 2
_FLOOR = 1e-3  # of a bin's mean power, under which no frame counts for more
_RIDGE = 1e-3
_BINS_AT_ONCE = 2


def late_echoes(signals: np.ndarray, rate: int, model: DeepCoder) -> np.ndarray:
    """Of (channels, samples)."""
    channels, length = signals.shape
    hearing = Hearing(signals, slice(0, length), rate, model)
    stft = Stft.lasting(hearing.stft.size / rate, rate, 4)
    spectrogram = stft.forward(signals)
    frames = spectrogram.shape[1]
    bins = min(stft.bins, int(_HIGHEST_HZ * stft.size / rate) + 1)
    taps = min(max(_TAPS // channels, _FEWEST_TAPS), (frames - _DELAY) // (_FRAMES_PER_TAP * channels))
    if taps < 1:
        return np.zeros_like(signals)

    def in_cells(shares: np.ndarray) -> np.ndarray:
        """The coder's shares at these frames and bins, as (bins, frames)."""
        rows = np.rint((np.arange(frames) - 1) * stft.hop / hearing.stft.hop).astype(int)
        columns = np.rint(np.arange(bins) * hearing.stft.size / stft.size).astype(int)
        return hearing.in_bins(shares.mean(axis=0)).take(rows, 0, mode="clip").take(columns, 1, mode="clip").T

    kept, voice, dry = hearing.estimate[:3]
    dry_gains = in_cells(kept * dry)
    # A held note is as predictable as any echo, and must stay.
    not_music = in_cells(1 - smoothed(kept * (1 - voice), [1, 1], [1]))
    heard, echoes = spectrogram[..., :bins].transpose(2, 1, 0), np.zeros_like(spectrogram)
    for first in range(0, bins, _BINS_AT_ONCE):
        some = slice(first, min(first + _BINS_AT_ONCE, bins))
        predicted = _predicted(np.ascontiguousarray(heard[some]), dry_gains[some], taps)
        echoes[..., some] = (predicted * not_music[some, :, None]).transpose(2, 1, 0)
    return stft.inverse(echoes, length)


def _predicted(heard: np.ndarray, dry_gains: np.ndarray, taps: int) -> np.ndarray:
    """The part of (bins, frames, channels) that earlier frames predict."""
    bins, frames, channels = heard.shape
    padded = np.pad(heard, ((0, 0), (_DELAY + taps - 1, 0), (0, 0))).reshape(bins, -1)
    past = sliding_window_view(padded, taps * channels, axis=1)[:, ::channels][:, :frames]
    # Neighbouring frames overlap by three quarters, so where there are plenty, half of them teach as much.
    some = np.s_[:, :: 1 if frames < _PLENTY_PER_TAP * taps * channels else 2]
    rows = np.concatenate([past[some], heard[some]], axis=2)
    earlier, now, size = rows[..., :-channels], rows[..., -channels:], taps * channels
    floor = _FLOOR * np.mean(np.abs(heard) ** 2, axis=(1, 2))[:, None] + np.float32(1e-20)
    weights = np.zeros((bins, size, channels), np.complex64)
    for number in range(_ROUNDS):
        rest = now - earlier @ weights if number else now
        power = np.mean(np.abs(rest) ** 2, axis=2) * dry_gains[some]
        products = _products(rows, floor / (power + floor))
        own, wanted = products[:, :size, :size], products[:, :size, size:]
        ridge = _RIDGE * np.einsum("bii->b", own).real / size + 1e-30
        weights = np.linalg.solve(own + ridge[:, None, None] * np.eye(size), wanted).astype(np.complex64)
    return np.ascontiguousarray(past) @ weights


def _products(rows: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """`rows.conj().mT @ (counts * rows)`. BLAS halves the work for a real matrix times itself."""
    parts = rows.view(np.float32) * np.sqrt(counts, dtype=np.float32)[..., None]
    pairs = (parts.mT @ parts).astype(float).view(complex)
    return pairs[:, ::2] - 1j * pairs[:, 1::2]
