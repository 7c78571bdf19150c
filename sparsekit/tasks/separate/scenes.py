"""Separate by where sources are: panned, perhaps with delays, or heard through a room."""

from dataclasses import dataclass

import numpy as np

from sparsekit.solvers.convolutive import TINY
from sparsekit.solvers.masking import with_remainder
from sparsekit.tasks.separate.demixing import learn_demixing
from sparsekit.tasks.separate.directions import (
    Direction,
    Points,
    central_direction,
    find_directions,
    purest_points,
)
from sparsekit.tasks.separate.panned import recover_sources
from sparsekit.transforms.blocks import at_unit_peak
from sparsekit.transforms.stft import Stft

_PANNED_FRAME_SECONDS = 0.096
# A frame must outlast the room's echoes, yet there must be enough frames to learn from.
_ROOM_FRAME_SECONDS = 0.384
_FEWEST_ROOM_FRAMES = 20  # for each source after the first
# How far a source's points may stray from its direction, as a share of their distance from the next one.
_MOST_PANNED_SPREAD = 0.02


@dataclass(frozen=True)
class Scene:
    """Where the sources are. `mixing` is (channels, sources, bins), and only a room has `demixing`."""

    directions: list[Direction]
    stft: Stft
    mixing: np.ndarray
    demixing: np.ndarray | None = None
    blurred: bool = False  # whether the directions fit badly, though nothing else could be tried

    def split(self, samples: np.ndarray) -> np.ndarray:
        """(samples, channels) to each source as all the channels hear it: (samples, sources, channels)."""
        signals, peak = at_unit_peak(samples)
        spectrogram = self.stft.forward(signals)
        if self.demixing is None:
            sources = recover_sources(spectrogram, self.mixing)
        else:
            sources = _mixed(self.demixing, spectrogram)
        # What comes from no source's direction is shared out by their powers.
        unexplained = spectrogram - _mixed(self.mixing, sources)
        powers = np.abs(sources) ** 2 + TINY**2
        powers /= powers.sum(axis=0)
        images = (
            self.mixing[:, index, None] * sources[index] + powers[index] * unexplained
            for index in range(len(sources) - 1)
        )
        return with_remainder(samples, [self.stft.inverse(image, len(samples)) for image in images], peak)


def find_scene(signals: np.ndarray, rate: int, count: int, method: str | None = None) -> Scene:
    """Find `count` sources in (channels, samples). `method` is "panned", "room", or None to choose."""
    if count > len(signals):
        rng = np.random.default_rng(0)
        points = purest_points(Stft.lasting(_PANNED_FRAME_SECONDS, rate).forward(signals), rng)
        directions = find_directions(points, count, rng)
        misfits = np.sort([points.misfits(direction) for direction in directions], axis=0)
        blurred = np.quantile(misfits[0] / (misfits[1] + TINY), 0.25) > _MOST_PANNED_SPREAD / 2
        return _panned(directions, rate, blurred=bool(blurred))

    # With enough channels, unmixing each frequency on its own also finds directions where no point is pure.
    seconds = np.clip(
        signals.shape[1] / rate / _FEWEST_ROOM_FRAMES / (count - 1),
        _PANNED_FRAME_SECONDS,
        _ROOM_FRAME_SECONDS,
    )
    stft = Stft.lasting(seconds, rate, 4)
    demixing, mixing, powers = learn_demixing(stft.forward(signals), count)
    weights = np.sqrt(powers) + TINY
    columns = [
        Points(mixing[:, index], np.arange(stft.bins), weights[index], stft.size) for index in range(count)
    ]
    directions = [central_direction(each) for each in columns]
    misfits = np.sort([[each.misfits(direction) for direction in directions] for each in columns], axis=1)
    spread = np.quantile(misfits[:, 0] / (misfits[:, 1] + TINY), 0.5, weights=weights, method="inverted_cdf")
    if method == "panned" or (method is None and spread < _MOST_PANNED_SPREAD):
        return _panned(directions, rate)
    order = np.argsort([direction.place(rate) for direction in directions], kind="stable")
    return Scene([directions[index] for index in order], stft, mixing[:, order], demixing[order])


def _panned(directions: list[Direction], rate: int, blurred: bool = False) -> Scene:
    directions = sorted(directions, key=lambda direction: direction.place(rate))
    stft = Stft.lasting(_PANNED_FRAME_SECONDS, rate, 4)
    return Scene(directions, stft, _steerings(directions, stft), blurred=blurred)


def _steerings(directions: list[Direction], stft: Stft) -> np.ndarray:
    return np.stack([direction.steering(stft.size) for direction in directions], axis=1).astype(np.complex64)


def _mixed(matrices: np.ndarray, spectrogram: np.ndarray) -> np.ndarray:
    """(outputs, inputs, bins) times (inputs, frames, bins), bin by bin."""
    return np.stack([(row[:, None] * spectrogram).sum(axis=0) for row in matrices])
