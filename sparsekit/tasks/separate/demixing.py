"""Undo a room's mixing: a matrix for each frequency that makes the sources as sparse as they can be.

This is independent vector analysis by iterative source steering (Scheibler and Ono, 2020). At first a
source's bins rise and fall all together, which keeps it in one output at every frequency. Then only nearby
bins do, which is truer and so separates better.
"""

from itertools import combinations

import numpy as np

_WHOLE_ROUNDS = 10
_LOCAL_ROUNDS = 8
_ALIGN_EVERY = 4
_ALIGN_ROUNDS = 6
_CHANCE_CORRELATION = 0.05
_NEARBY_BINS = 32
_FLOOR = np.float32(1e-4)
_SILENCE = np.float32(1e-20)


def learn_demixing(spectrogram: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Unmix a (channels, frames, bins) STFT into `count` sources.

    It starts from each bin's principal axes. A guess at the directions does worse: echoes mislead it, and
    where two of them coincide, rounding decides the result.

    Gives the (sources, channels, bins) demixing, the mixing with unit columns, and (sources, bins) powers.
    """
    patience = 1 if count == 2 else 2  # more sources settle more slowly
    channels = np.ascontiguousarray(spectrogram.transpose(2, 0, 1))
    basis = np.linalg.eigh(channels @ channels.conj().mT)[1][:, :, -count:]
    matrices = np.tile(np.eye(count, dtype=np.complex64), (len(channels), 1, 1))
    sources = basis.conj().mT @ channels
    for _ in range(_WHOLE_ROUNDS * patience):
        _steer(sources, matrices, _whole_weights(_heard_powers(sources, matrices)))
    for index in range(_LOCAL_ROUNDS * patience):
        if index % _ALIGN_EVERY == 0:
            _align(sources, matrices)
        _steer(sources, matrices, _local_weights(np.abs(sources) ** 2))

    mixing = np.linalg.inv(matrices)
    lengths = np.linalg.norm(mixing, axis=1) + _SILENCE
    demixing = (matrices * lengths[..., None]) @ basis.conj().mT
    powers = np.mean(np.abs(sources * lengths[..., None]) ** 2, axis=2)
    return demixing.transpose(1, 2, 0), (basis @ (mixing / lengths[:, None])).transpose(1, 2, 0), powers.T


def _heard_powers(sources: np.ndarray, matrices: np.ndarray) -> np.ndarray:
    """The (bins, sources, frames) powers at the microphones, whatever scale each row of the matrices has."""
    return np.abs(sources) ** 2 * np.linalg.norm(np.linalg.inv(matrices), axis=1)[..., None] ** 2


def _align(sources: np.ndarray, matrices: np.ndarray) -> None:
    """Swap sources, in place, in bins where each then leads when it does in most others (Sawada, 2011)."""
    powers = _heard_powers(sources, matrices)
    shares = powers / (powers.sum(axis=1, keepdims=True) + _SILENCE)
    shares -= shares.mean(axis=2, keepdims=True)
    for _ in range(_ALIGN_ROUNDS):
        usual = shares.mean(axis=0)
        for first, second in combinations(range(len(usual)), 2):
            leads, usual_lead = shares[:, first] - shares[:, second], usual[first] - usual[second]
            chance = _CHANCE_CORRELATION * np.linalg.norm(leads, axis=1) * np.linalg.norm(usual_lead)
            swapped = np.flatnonzero(leads @ usual_lead < -chance)
            for rows in (shares, sources, matrices):
                rows[swapped[:, None], [first, second]] = rows[swapped[:, None], [second, first]]


def _whole_weights(powers: np.ndarray) -> np.ndarray:
    """Weights under a Laplace prior on whole frames. `powers` are (bins, sources, frames)."""
    # Whitened, so that the few loud low bins don't speak for all.
    frames = np.mean(powers / (powers.mean(axis=(1, 2), keepdims=True) + _SILENCE), axis=0)
    return 1 / np.sqrt(frames / (frames.mean() + _SILENCE) + _FLOOR)[None]


def _local_weights(powers: np.ndarray) -> np.ndarray:
    """Weights under a Gaussian prior whose variance nearby bins share."""
    powers /= powers.mean(axis=2, keepdims=True) + _SILENCE
    starts = np.arange(0, len(powers), _NEARBY_BINS // 2)
    halves = np.pad(np.add.reduceat(powers, starts), ((1, 1), (0, 0), (0, 0)), mode="edge")
    nearby = (halves[1:-1] + (halves[:-2] + halves[2:]) / 2) / _NEARBY_BINS
    return np.repeat(1 / (nearby + _FLOOR), _NEARBY_BINS // 2, axis=0)[: len(powers)]


def _steer(sources: np.ndarray, matrices: np.ndarray, weights: np.ndarray) -> None:
    """Take from each source, in place, the multiple of each other one that leaves least weighted power."""
    for index in range(sources.shape[1]):
        source = sources[:, index, None]
        spread = np.vecdot(np.abs(source) ** 2, weights) + _SILENCE
        multiples = np.vecdot(source, sources * weights) / spread
        multiples[:, index] = 0
        matrices -= multiples[..., None] * matrices[:, index, None]
        sources -= multiples[..., None] * source
