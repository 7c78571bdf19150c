"""Find a recording's steady noise, whether or not it has a pause.

Noise is what is left in the gaps of a sparse signal, between its partials and between its notes. It shows as
a shelf: a level that a band keeps coming back to, flat across its bins. The tail of a note has no such level,
and a held note is not flat. Where every band is on its shelf at once there is a pause, which tells more.
"""

from functools import cache
from typing import NamedTuple

import numpy as np

from sparsekit.transforms.resolutions import Resolutions
from sparsekit.transforms.tracking import mirrored, pooled, running, running_mean

FRAME_SECONDS = 0.128
STEP_FRAMES = 16  # between estimates
_WINDOW = 80  # pairs of frames behind each estimate
_SPREAD = 3  # estimates on each side
REACH_STEPS = _WINDOW // STEP_FRAMES + _SPREAD + 1
_FRAMES_IN_A_CLIP, _SHORTEST_FRAME_SECONDS = 8, 0.008
_BAND_BINS, _BAND_SHARE = (8, 48), 0.2
_BASS_BANDS = 4

# Levels are natural logarithms of power. These were chosen on music, mixed with hiss and with real noises.
_SHELF_DEVIATIONS = 1.8  # of a tile's level from chance alone, within which it is on the shelf
_SHELF_SHARES = (0.15, 0.55)  # of the time on the shelf, from no trust in it to full trust
_DOUBT = 2.6  # how far an untrusted shelf is lowered
_PEAKINESS = 0.6  # the most that noise's mean lies over its harmonic mean
_PEAK_DOUBT = 0.25
_SLOPE = 1.5  # the most that a bass band's noise lies over the next band's
_CLIFF = 5.0  # the fall over two bands that marks a cut-off
_SHELF_BIAS = 1.2  # deviations, for having picked the lowest tiles
_SHELF_GAIN = 1.1
_PLATEAU_RANK, _PLATEAU_WIDTH, _PLATEAU_SHARE = 0.45, 0.15, 0.35
_PAUSE_EXCESS = 1.1  # over the bands' lowest levels, at which a moment is no pause
_PAUSE_NEAR = 0.15
_PAUSE_CONTRAST = 2.25  # under the mean level, at which a pause is sure
_PAUSE_LINES = 1.0  # of power in narrow lines, at which a pause is taken for a soft note
_LINE = 6.0
_STEADY_RANKS = (0.15, 0.6)  # of a bin's powers in the window, that count as its low and its usual one
_STEADY_RANGE = (0.16, 2.5)  # times its power in the pause, between which they lie if it is steady
_PAUSE_GAIN = 1.3


class Floor(NamedTuple):
    """Noise power as (steps, bins), where a step is `step` samples. A single step stands for all time."""

    power: np.ndarray
    step: int

    def at(self, places: np.ndarray, bins: int) -> np.ndarray:
        """The power at some samples, in the bins of another STFT of the same `Resolutions`."""
        power, own = self.power, self.power.shape[1] - 1
        if bins - 1 < own:
            ratio = own // (bins - 1)
            power = pooled(mirrored(power.T, ratio // 2, ratio), ratio)[:bins].T
        else:
            power = power[:, np.rint(np.linspace(0, own, bins)).astype(int)]
        return np.ascontiguousarray(power)[self.steps_at(places)]

    def steps_at(self, places: np.ndarray) -> np.ndarray:
        return np.minimum(places // self.step, len(self.power) - 1)

    def limited(self) -> Floor:
        """In float32, and no louder than is needed to drown audio at unit peak."""
        return Floor(np.minimum(self.power, 1e12).astype(np.float32), self.step)

    def louder(self, gain: float) -> Floor:
        return Floor(self.power * np.float64(gain) ** 2, self.step)


class _Bands:
    def __init__(self, bins: int) -> None:
        edges = [0]
        while bins - edges[-1] >= 2 * (width := int(np.clip(edges[-1] * _BAND_SHARE, *_BAND_BINS))):
            edges.append(edges[-1] + width)
        self.starts, self.widths = np.array(edges), np.diff([*edges, bins]).astype(np.float32)
        self.deviation = 0.85 / np.sqrt(self.widths)  # of a tile's level, in Gaussian noise
        self._bins, self._centres = np.arange(bins), self.starts + (self.widths - 1) / 2

    def means(self, power: np.ndarray) -> np.ndarray:
        return np.add.reduceat(power, self.starts, axis=-1) / self.widths

    def power_of(self, levels: np.ndarray) -> np.ndarray:
        return np.exp(np.interp(self._bins, self._centres, levels).astype(np.float32))


_bands = cache(_Bands)


def measure_floor(noise: np.ndarray, resolutions: Resolutions) -> Floor:
    """From a signal that is all noise."""
    stft = resolutions.lasting(FRAME_SECONDS)
    power = np.square(np.abs(stft.forward(noise))).sum(axis=0) * (stft.hop / len(noise))
    return Floor(_SHELF_GAIN * running_mean(power, 1)[None], 1)


def find_floor(signal: np.ndarray, resolutions: Resolutions) -> Floor:
    step = STEP_FRAMES * resolutions.lasting(FRAME_SECONDS).hop
    # A short clip gets shorter frames, so as to have enough of them.
    seconds = np.clip(
        len(signal) / resolutions.rate / _FRAMES_IN_A_CLIP, _SHORTEST_FRAME_SECONDS, FRAME_SECONDS
    )
    stft = resolutions.lasting(seconds)
    power = np.square(np.abs(stft.forward(signal)))[1:-2]  # the frames at the ends are partly padding
    bands = _bands(stft.bins)
    if len(power) < 8:  # too short to tell noise from signal
        return Floor(np.zeros((1, stft.bins), np.float32), step)
    pairs = pooled(power[: len(power) // 2 * 2], 2) + np.float32(1e-24)
    tiles = (pairs[1:] + pairs[:-1]) / 2
    # Partials hardly move a harmonic mean. That of noise, over four frames, is 3/4 of its power.
    levels, between = np.log(bands.means(tiles)), np.log(4 / 3 / bands.means(1 / tiles))
    sounding = levels.max(axis=1) > -50  # digital silence is an edit, and says nothing about the noise
    sounding = running(np.minimum, sounding, 2)

    estimates = np.zeros((-(-len(signal) // step), stft.bins), np.float32)
    for index, estimate in enumerate(estimates):
        first = max(0, min((2 * index + 1) * step // stft.hop // 4 - _WINDOW // 2, len(tiles) - _WINDOW))
        window = first + np.flatnonzero(sounding[first : first + _WINDOW])
        if len(window) > 2:
            unfaded = window[_is_unfaded(between[window])]
            shelf, trusted = _shelf(levels[unfaded], between[unfaded], bands)
            pause = _pause(tiles, unfaded, levels[unfaded], shelf, bands)
            if len(unfaded) < len(window):
                # A held note is a plateau too, and then what lies under it is no fade but the real pause.
                pause = np.maximum(pause, _pause(tiles, window, levels[window], shelf, bands))
            np.maximum(_SHELF_GAIN * bands.power_of(trusted), _PAUSE_GAIN * pause, out=estimate)
    # Each window finds its lowest noise, so the highest of those around a moment follows a rise promptly.
    return Floor(running(np.maximum, estimates, _SPREAD), step)


def _is_unfaded(between: np.ndarray) -> np.ndarray:
    """Which tiles to learn from. A fade or dithered silence lies under the noise, and would hide it.

    They are known by a plateau above them: much of the time, most bands are at one level between partials.
    Clean music has no such plateau, and its quietest moments do show how little noise there is.
    """
    everything = np.ones(len(between), bool)
    usual = np.sort(between, axis=0)[int(_PLATEAU_RANK * len(between))]
    offsets = between - usual
    depths = np.sort(offsets, axis=1)[:, between.shape[1] // 2]
    is_level = np.mean(np.abs(offsets) < 2 * _PLATEAU_WIDTH, axis=1) > 0.5
    if np.mean(is_level & (np.abs(depths) < _PLATEAU_WIDTH)) < _PLATEAU_SHARE:
        return everything
    unfaded = running(np.minimum, depths > -2 * _PLATEAU_WIDTH, 1)
    return unfaded if unfaded.sum() > 2 else everything


def _shelf(levels: np.ndarray, between: np.ndarray, bands: _Bands) -> tuple[np.ndarray, np.ndarray]:
    """Each band's level on its shelf, and that level lowered as far as the shelf is in doubt."""
    lowest = np.maximum(between[1:], between[:-1]).min(axis=0)  # one tile alone may be low by chance
    on_shelf = between < lowest + _SHELF_DEVIATIONS * bands.deviation + 0.15
    count = on_shelf.sum(axis=0)
    shelf = (between * on_shelf).sum(axis=0) / count
    peakiness = (levels * on_shelf).sum(axis=0) / count - shelf
    doubt = running_mean(np.interp(count / len(levels), _SHELF_SHARES, (_DOUBT, 0)), 2)
    trusted = (
        shelf + _SHELF_BIAS * bands.deviation - doubt - _PEAK_DOUBT * np.maximum(peakiness - _PEAKINESS, 0)
    )
    # A bass note fills the few bins of its band.
    for band in reversed(range(min(_BASS_BANDS, len(trusted) - 1))):
        trusted[band] = min(trusted[band], trusted[band + 1] + _SLOPE)
    # A band that straddles a codec's cut-off reads as nearly silent, but has the noise of the band under it.
    cliffs = np.flatnonzero((trusted[:-2] > trusted[2:] + _CLIFF) & (bands.widths[:-2] >= _BAND_BINS[1]))
    for above in (1, 2):
        trusted[cliffs + above] = np.maximum(trusted[cliffs + above], trusted[cliffs])
    return shelf, trusted


def _pause(
    tiles: np.ndarray, window: np.ndarray, levels: np.ndarray, shelf: np.ndarray, bands: _Bands
) -> np.ndarray:
    """The spectrum of the window's best pause, scaled by how surely it is one."""
    lowest = levels.min(axis=0)
    weights = np.sqrt(np.exp(lowest) * bands.widths)
    excess = np.sqrt(np.maximum(levels - lowest - 2 * bands.deviation, 0) ** 2 @ weights / weights.sum())
    excess = np.maximum(excess[1:], excess[:-1])  # a pause lasts
    if excess.min() >= _PAUSE_EXCESS:
        return np.zeros(1, np.float32)
    chosen = np.flatnonzero(excess < excess.min() + _PAUSE_NEAR)
    spectrum = running_mean(tiles[window[np.union1d(chosen, chosen + 1)]].mean(axis=0), 1)
    contrast = np.log(np.exp(levels).mean(axis=0) @ bands.widths / spectrum.sum())
    # A soft note is louder at other times, or absent. A machine's whine is the same throughout.
    ranked = np.sort(tiles[window], axis=0)
    low, usual = (running_mean(ranked[int(rank * len(window))], 1) for rank in _STEADY_RANKS)
    is_steady = (low > _STEADY_RANGE[0] * spectrum) & (usual < _STEADY_RANGE[1] * spectrum)
    noise = np.where(is_steady, spectrum, np.minimum(spectrum, _LINE * bands.power_of(shelf)))
    lines = np.log(spectrum.sum() / noise.sum())
    tests = np.array(
        [1 - excess.min() / _PAUSE_EXCESS, contrast / _PAUSE_CONTRAST - 0.5, 1 - lines / _PAUSE_LINES]
    )
    return spectrum * np.float32(np.clip(2 * tests, 0, 1).prod())
