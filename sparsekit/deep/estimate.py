"""Run a deep coder over audio at any rate.

Nothing is resampled. Frames last as long as the model's own, so their lowest bins are the ones that it knows.
"""

import math
from typing import NamedTuple

import numpy as np

from sparsekit.deep import cues
from sparsekit.deep.network import NUMPY, take_steps
from sparsekit.models.deep_coder import CUES, GAINS, PRESENCE, DeepCoder, Design
from sparsekit.transforms.channels import LINK_BINS, ONE_CHANNEL, find_links
from sparsekit.transforms.framing import frame_count
from sparsekit.transforms.stft import Stft
from sparsekit.transforms.tracking import mirrored, running, running_mean

LINKED_CHANNELS = 16  # comparing every pair of more would cost more than cleaning them
_FLOOR_FRAMES, _FLOOR_BIAS = 200, 3  # the least of so many lies this far under the mean
STEP_FRAMES = 64  # about a second, for which the channels' links hold


class Estimate(NamedTuple):
    """Each array is (signals, frames, ...), and frame n is centred on sample n * hop."""

    kept: np.ndarray  # for each band, the gain that leaves voices and music
    voice: np.ndarray  # the share of that which is voice
    dry: np.ndarray  # the share of it which is not a room's late echoes
    presence: np.ndarray  # the probabilities of a voice, and of music
    active: np.ndarray  # the share of coefficients that are not zero


def stft_for(rate: int, model: DeepCoder) -> Stft:
    return Stft.lasting(model.design.frame / model.rate, rate)


def aligned_frames(design: Design) -> int:
    """Stretches that start at multiples of this many frames agree where they overlap."""
    return math.lcm(cues.POOL, design.stride)


def margin_frames(design: Design) -> int:
    """How far a frame's estimate can depend, as a multiple of `aligned_frames`."""
    return whole(design.reach + cues.REACH, aligned_frames(design))


def whole(count: int, unit: int) -> int:
    """The least multiple of `unit` that is `count` or more."""
    return -(-count // unit) * unit


def estimate(traits: np.ndarray, model: DeepCoder, wanted: slice) -> Estimate:
    """From (signals, frames, traits), for the `wanted` frames, which start at an aligned one."""
    each = [_estimate(signal, model, wanted) for signal in traits]
    return Estimate(*(np.stack(parts) for parts in zip(*each, strict=True)))


def _estimate(traits: np.ndarray, model: DeepCoder, wanted: slice) -> Estimate:
    design, unit = model.design, aligned_frames(model.design)
    start, stop, _ = wanted.indices(len(traits))
    heard = cues.cues(mirrored(traits, 0, -len(traits) % unit), design)
    if design.mirrored:
        heard = mirrored(heard, design.mirrored, design.mirrored)
    start, stop, reach = start + design.mirrored, stop + design.mirrored, whole(design.reach, unit)
    first = max(0, start - reach)
    codes = take_steps(design, model.weights, heard[None, first : whole(stop, unit) + reach], NUMPY)
    own = slice(start - first, stop - first)

    def by_frame(name: str, rows: np.ndarray) -> np.ndarray:
        return rows.repeat(design.grids[name].stride, axis=0)[own]

    logits = codes[GAINS].reshape(-1, design.bands, design.gains_per_band)[own]
    shares = _logistic(np.ascontiguousarray(np.moveaxis(logits, -1, 0)))
    kept, voice, dry = (*shares, *np.ones((3 - len(shares), *shares.shape[1:]), np.float32))
    sparse = {name: code[0] for name, code in codes.items() if name not in (CUES, GAINS, PRESENCE)}
    counts = sum(
        by_frame(name, (code > 0).sum(axis=(1, 2), dtype=np.uint16)) for name, code in sparse.items()
    )
    active = np.asarray(counts) / sum(code[0].size for code in sparse.values())
    return Estimate(kept, voice, dry, by_frame(PRESENCE, _logistic(codes[PRESENCE][0, :, 0])), active)


def _logistic(logits: np.ndarray) -> np.ndarray:
    return 1 / (1 + np.exp(-logits.clip(-30, 30)))


class Hearing:
    """What a coder makes of the `own` samples of (channels, samples), which start at an aligned frame.

    Channels that hear the same sound are coded together, and share their gains.
    """

    def __init__(self, signals: np.ndarray, own: slice, rate: int, model: DeepCoder) -> None:
        self.stft, self._design, self._length = stft_for(rate, model), model.design, own.stop - own.start
        hop = self.stft.hop
        self.frames = slice(own.start // hop, -(-own.stop // hop) + 1)
        self._signals = signals
        traits, lowest = self._listen()
        self.links = find_links(lowest, self.stft, STEP_FRAMES * hop) if len(signals) > 1 else ONE_CHANNEL
        traits = self.links.pool(traits, hop)
        del lowest
        grouped = estimate(traits, model, self.frames)
        self.estimate = Estimate(*(self.links.spread(part) for part in grouped))
        self.powers = self.links.spread(traits[..., : model.design.bands].copy())

    def _listen(self) -> tuple[np.ndarray, np.ndarray]:
        """Every frame's traits, and its bins that tell how the channels are linked.

        The whole spectrogram is never made, since each of a denoiser's threads would need room for one.
        """
        count = frame_count(self._signals.shape[1], self.stft.size, self.stft.hop)
        traits, lowest = [], []
        for first in range(0, count, STEP_FRAMES):
            lead = min(first, 1)  # a frame's traits depend on the one before it
            cells = self.cells(slice(first - lead, min(first + STEP_FRAMES, count)))
            traits.append(cues.band_traits(cells, self._design)[:, lead:])
            lowest.append(cells[:, lead:, : LINK_BINS.stop if len(cells) > 1 else 0].copy())
        return np.concatenate(traits, axis=1), np.concatenate(lowest, axis=1)

    def cells(self, frames: slice) -> np.ndarray:
        """These frames of the spectrogram."""
        hop, first = self.stft.hop, max(0, frames.start - 1)
        spectrogram = self.stft.forward(self._signals[:, first * hop : frames.stop * hop])
        return spectrogram[:, frames.start - first : frames.stop - first]

    def power_through(self, gains: np.ndarray) -> np.ndarray:
        """Of each frame, through gains for its bands."""
        return (self.powers[:, self.frames] * gains * gains) @ np.array(self._design.band_widths, np.float32)

    def share_over_floor(self) -> np.ndarray:
        """Of each band's power, what lies over the least that it has within some seconds."""
        powers = running_mean(self.powers.swapaxes(0, 1), 2)
        floor = _FLOOR_BIAS * running(np.minimum, running_mean(powers, 6), _FLOOR_FRAMES)
        return (1 - floor / np.maximum(powers, floor + np.float32(1e-30)))[self.frames].swapaxes(0, 1)

    @property
    def known_bins(self) -> int:
        return min(sum(self._design.band_widths), self._design.frame // 2 + 1, self.stft.bins)

    def in_bins(self, gains: np.ndarray) -> np.ndarray:
        """(..., bands) to (..., bins). The highest band stands for any bins above it."""
        widths = self._design.band_widths
        band_of_bin = np.arange(len(widths)).repeat(widths)
        return gains.take(band_of_bin[np.minimum(np.arange(self.stft.bins), self.known_bins - 1)], axis=-1)

    def filtered(self, gains: np.ndarray) -> np.ndarray:
        """The own samples, through gains of shape (channels or 1, frames, bins)."""
        hop, start = self.stft.hop, self.frames.start
        result = np.empty((len(self._signals), self._length), self._signals.dtype)
        for first in range(0, gains.shape[1] - 1, STEP_FRAMES):
            some = gains[:, first : first + STEP_FRAMES + 1]
            cells = self.cells(slice(start + first, start + first + some.shape[1]))
            cells *= some
            piece = result[:, first * hop : (first + STEP_FRAMES) * hop]
            piece[...] = self.stft.inverse(cells, piece.shape[1])
        return result
