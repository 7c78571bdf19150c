"""What a deep coder hears of a spectrogram: its bands, relative to the sound around them."""

from functools import cache

import numpy as np

from sparsekit.models.deep_coder import Design
from sparsekit.transforms.tracking import pooled, running, running_mean

LEVEL_CUES = 4
PHASE_CUES = 4

POOL = 4  # frames to each value of the slow statistics
_SLOW_REACH = 16  # pooled values
REACH = POOL * (_SLOW_REACH + 11)  # the frames on each side that a frame's cues depend on
_RANGE = 1e-7  # of powers under the level, below which all is silence
_BANDS_AT_ONCE = 16


def band_means(values: np.ndarray, widths: tuple[int, ...]) -> np.ndarray:
    """(..., bins) to (..., bands). Bins that the audio lacks count as zeros, and further ones are ignored."""
    rows = values.reshape(-1, values.shape[-1])
    means = np.zeros((len(rows), len(widths)), values.dtype)
    for bins, bands, matrix in _averaging(widths, values.dtype):
        known = rows[:, bins]
        means[:, bands] = known @ matrix[: known.shape[1]]
    return means.reshape(*values.shape[:-1], -1)


@cache
def _averaging(widths: tuple[int, ...], dtype: np.dtype) -> list[tuple[slice, slice, np.ndarray]]:
    """The blocks on the diagonal of the matrix from bins to bands, which is zero elsewhere."""
    blocks = []
    for first in range(0, len(widths), _BANDS_AT_ONCE):
        own, start = widths[first : first + _BANDS_AT_ONCE], sum(widths[:first])
        matrix = (np.eye(len(own)) / own).repeat(own, axis=0).astype(dtype)
        blocks.append((slice(start, start + sum(own)), slice(first, first + len(own)), matrix))
    return blocks


def band_powers(spectrogram: np.ndarray, design: Design) -> np.ndarray:
    return band_means(np.square(np.abs(spectrogram)), design.band_widths)


def band_traits(spectrogram: np.ndarray, design: Design) -> np.ndarray:
    """(..., frames, bins) to the (..., frames, traits) that the cues come from. Those of channels add up.

    They are each band's power, and with phase cues then two complex numbers for each: how the phase turns
    from bin to bin, and from frame to frame. The first says where in its frame a click lies, and the second
    where in its bin a partial lies. So they tell what a shorter and a longer frame would.
    """
    spectrogram = spectrogram[..., : sum(design.band_widths)]
    power = band_powers(spectrogram, design)
    if not design.phase_cues:
        return power
    conjugate = spectrogram.conj()
    upward = band_means(spectrogram[..., 1:] * conjugate[..., :-1], design.band_widths)
    earlier = conjugate[..., :-1, :]
    # Over half a frame, a partial at the centre of an odd bin turns by half a circle.
    earlier[..., 1::2] *= -1
    earlier *= spectrogram[..., 1:, :]
    onward = band_means(earlier, design.band_widths)
    onward = np.concatenate([onward[..., :1, :], onward], axis=-2)
    return np.concatenate([power, upward.view(np.float32), onward.view(np.float32)], axis=-1)


def cues(traits: np.ndarray, design: Design) -> np.ndarray:
    """One signal's (frames, traits) to (frames, bands, cues), which don't depend on its gain."""
    power = traits[:, : design.bands]
    result = np.empty((*power.shape, LEVEL_CUES + PHASE_CUES * design.phase_cues), np.float32)
    silence = _level_cues(power, result[..., :LEVEL_CUES])
    if design.phase_cues:
        turns = traits[:, design.bands :].view(np.complex64).reshape(len(traits), 2, -1)
        scaled = turns * (2 / ((power + silence)[:, None] + np.abs(turns)))
        result.view(np.complex64)[..., LEVEL_CUES // 2 :] = scaled.swapaxes(1, 2)
    return result


def _level_cues(power: np.ndarray, out: np.ndarray) -> np.ndarray:
    """Fill in loudness on two scales, and against the noise floor and the band's usual level.

    Returns the power that counts as silence in each frame.
    """
    slow = pooled(power, POOL)
    usual = running_mean(slow, _SLOW_REACH + 6)
    level = usual.mean(axis=-1, keepdims=True) + np.float32(1e-30)
    lowest = running(np.minimum, running_mean(slow, 1), _SLOW_REACH)
    floor = running_mean(np.log(lowest / level + _RANGE), 4)
    usual, floor, level = (
        values.repeat(POOL, axis=0)[: len(power)] for values in (np.log(usual / level + _RANGE), floor, level)
    )
    loudness = np.log(power / level + _RANGE)
    # The factors bring each cue's spread to about one.
    out[..., 0] = np.exp(0.15 * loudness) * 2 - 1
    out[..., 1] = loudness * 0.25 + 1
    out[..., 2] = (loudness - floor).clip(-4, 12) * 0.4 - 0.5
    out[..., 3] = (loudness - usual).clip(-12, 12) * 0.4 + 0.6
    return level * _RANGE
