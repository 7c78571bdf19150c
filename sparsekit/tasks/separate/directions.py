"""Find the directions of a mixture's sources: a gain and a delay in each channel.

Sources are sparse in time and frequency, so many points of the STFT hold only one, and lie on its direction
(Yilmaz and Rickard, 2004). Points that agree with their neighbours are the likeliest to (Arberet, Gribonval
and Bimbot, 2010). Directions are added one at a time, each the one that best covers what the others leave.
"""

from functools import cache
from typing import NamedTuple

import numpy as np

from sparsekit.solvers.convolutive import TINY

_POINTS = 6000
_RANGES = 20  # of equal musical width, with the lowest quarter as one
_FAINTEST_GAIN = 0.02
_IMPURE = 0.01  # less discord than this is as good as none
_DELAYED_TRIALS = 12
_PANNED_TRIALS = 300
_POLISHES = 5
# Misfits are squared sines of angles. These are 3 and 10 degrees.
_TOLERANCE = 0.003
_SHADOW = 0.03
_ROUGH_PER_SAMPLE, _DELAYS_PER_SAMPLE = 4, 32
# As a share of the frame. Past it, a delay is no longer only a turn of phase.
_LONGEST_DELAY = 1 / 24
_LEAN_PER_SECOND = 1000  # to the ear, a millisecond's lead puts a sound wholly on one side


class Direction(NamedTuple):
    """Unit-norm `gains` and `delays`, one for each channel. Delays are in samples."""

    gains: np.ndarray
    delays: np.ndarray

    def steering(self, size: int) -> np.ndarray:
        """(channels, bins): what a source here puts in each channel, in an STFT of frames of `size`."""
        return self.gains[:, None] * _turns(self.delays, size)

    def place(self, rate: int) -> float:
        """How far it leans from the first channel to the last: by level, and by time where levels agree."""
        ramp = np.linspace(-1, 1, len(self.gains))
        return float((self.gains**2 - self.delays / rate * _LEAN_PER_SECOND) @ ramp)


class Points(NamedTuple):
    """Unit (channels, points) of an STFT with frames of `size`, and the bin and weight of each."""

    vectors: np.ndarray
    bins: np.ndarray
    weights: np.ndarray
    size: int

    def misfits(self, direction: Direction) -> np.ndarray:
        steering = direction.steering(self.size).conj().take(self.bins, axis=1)
        return np.maximum(1 - np.abs((steering * self.vectors).sum(axis=0)) ** 2, 0)

    def closeness(self, direction: Direction) -> np.ndarray:
        return 1 / (1 + self.misfits(direction) / _TOLERANCE)


def purest_points(spectrogram: np.ndarray, rng: np.random.Generator) -> Points:
    """Sample a half-overlapping (channels, frames, bins) STFT where it is loud and like its neighbours."""
    norms = np.linalg.norm(spectrogram, axis=0)
    units = np.pad(spectrogram / (norms + TINY), ((0, 0), (1, 1), (2, 2)))
    # Next-door bins overlap, and would agree whatever they held.
    neighbours = units[:, :-2, 2:-2], units[:, 2:, 2:-2], units[:, 1:-1, :-4], units[:, 1:-1, 4:]
    units = units[:, 1:-1, 2:-2]
    discord = np.mean([1 - np.abs((units * other.conj()).sum(axis=0)) ** 2 for other in neighbours], axis=0)
    purity = 1 / (discord + _IMPURE)
    weights = np.sqrt(norms) * purity**2
    # Every range of pitch gets its say, or a source that has the treble to itself would be all that is found.
    edges = np.unique(np.geomspace(1, norms.shape[1], _RANGES).astype(int))[_RANGES // 4 : -1]
    for block in np.split(weights, edges, axis=1):
        block /= block.sum() or 1
    keys = weights / (rng.standard_exponential(norms.shape, np.float32) + TINY)
    count = min(_POINTS, int(np.count_nonzero(keys)))
    frames, bins = np.unravel_index(np.argpartition(-keys, count - 1, axis=None)[:count], keys.shape)
    return Points(
        np.ascontiguousarray(units[:, frames, bins]),
        bins,
        purity[frames, bins],
        2 * (spectrogram.shape[2] - 1),
    )


def find_directions(points: Points, count: int, rng: np.random.Generator) -> list[Direction]:
    """`count` directions on which the points gather."""
    directions: list[Direction] = []
    misfits = np.ones(len(points.bins))
    for _ in range(count):
        # Points near a direction count for little, or a loud source would be found twice.
        left = (misfits / (misfits + _SHADOW)) ** 2 + TINY
        chances = left * points.weights
        seeds = rng.choice(len(left), _PANNED_TRIALS, p=chances / chances.sum())
        trials = [
            _best_panned(points, seeds, left),
            *(_grown(points, seed, left) for seed in seeds[:_DELAYED_TRIALS]),
        ]
        directions.append(max(trials, key=lambda trial: chances @ points.closeness(trial) ** 2))
        misfits = np.minimum(misfits, points.misfits(directions[-1]))
    for _ in range(_POLISHES):
        closeness = np.array([points.closeness(direction) for direction in directions])
        directions = [_fitted(points, own**3 * (own >= closeness.max(axis=0)) + TINY) for own in closeness]
    return directions


def central_direction(points: Points) -> Direction:
    """The direction of one source's points, whatever a few strays do."""
    direction = _fitted(points, np.ones(len(points.bins)))
    for _ in range(2):
        direction = _fitted(points, points.closeness(direction))
    return direction


def _best_panned(points: Points, seeds: np.ndarray, weights: np.ndarray) -> Direction:
    """The best direction with no delay through any seed. They are cheap, so a faint source gets tried too."""
    vectors = points.vectors[:, seeds]
    loudest = np.take_along_axis(vectors, np.abs(vectors).argmax(axis=0)[None], axis=0)
    gains = (vectors * loudest.conj()).real.T
    gains /= np.linalg.norm(gains, axis=1, keepdims=True)
    misfits = 1 - (gains @ points.vectors.real) ** 2 - (gains @ points.vectors.imag) ** 2
    scores = np.reciprocal(np.square(1 + misfits / _TOLERANCE)) @ np.float32(weights * points.weights)
    return Direction(gains[scores.argmax()], np.zeros(len(vectors)))


def _grown(points: Points, seed: int, weights: np.ndarray) -> Direction:
    """A direction from one point. Its phase doesn't tell the delay, but the points of like levels do."""
    levels = np.abs(points.vectors)
    misfits = np.maximum(1 - (levels[:, seed] @ levels) ** 2, 0)
    first = _fitted(points, weights / (1 + misfits / _TOLERANCE) ** 2)
    return _fitted(points, weights * points.closeness(first) ** 2)


def _fitted(points: Points, weights: np.ndarray) -> Direction:
    """The direction nearest to weighted points: delays by cross-correlation, then gains by PCA."""
    vectors, bins, _, size = points
    weights = weights * points.weights
    loudest = np.argmax(np.abs(vectors) ** 2 @ weights)
    cross = np.zeros((len(vectors), size // 2 + 1), np.complex64)
    for row, products in zip(cross, vectors * vectors[loudest].conj() * weights, strict=True):
        row.real, row.imag = (np.bincount(bins, part, len(row)) for part in (products.real, products.imag))
    delays = _peak_lags(cross, size)
    aligned = vectors * _turns(-delays, size).take(bins, axis=1)
    gains = np.linalg.eigh(((aligned * weights) @ aligned.conj().T).real)[1][:, -1]
    # A channel that hardly hears the source cannot time it.
    return Direction(gains * (np.sign(gains[loudest]) or 1), delays * (np.abs(gains) > _FAINTEST_GAIN))


def _peak_lags(cross: np.ndarray, size: int) -> np.ndarray:
    """Where each row's cross-correlation peaks: roughly by an FFT, and then finely around that place."""
    reach = int(size * _ROUGH_PER_SAMPLE * _LONGEST_DELAY)
    lags = _zero_first(reach)
    correlations = np.fft.irfft(cross, size * _ROUGH_PER_SAMPLE, norm="ortho")[:, lags]
    rough = lags[np.abs(correlations).argmax(axis=1)] / _ROUGH_PER_SAMPLE
    offsets, turns = _fine_offsets(size)
    return rough + offsets[np.abs(((cross * _turns(-rough, size)) @ turns.T).real).argmax(axis=1)]


@cache
def _fine_offsets(size: int) -> tuple[np.ndarray, np.ndarray]:
    offsets = _zero_first(_DELAYS_PER_SAMPLE // _ROUGH_PER_SAMPLE) / _DELAYS_PER_SAMPLE
    return offsets, _turns(-offsets, size)


def _zero_first(reach: int) -> np.ndarray:
    """No delay comes first, for a channel that is silent."""
    return np.concatenate([np.arange(reach + 1), np.arange(-reach, 0)])


def _turns(delays: np.ndarray, size: int) -> np.ndarray:
    return np.exp(-2j * np.pi * np.outer(delays, np.fft.rfftfreq(size))).astype(np.complex64)
