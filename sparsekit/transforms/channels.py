"""Which channels hear the same sound. Those share their gains, so that the stereo image holds still."""

from dataclasses import dataclass

import numpy as np

from sparsekit.transforms.stft import Stft
from sparsekit.transforms.tracking import running_mean

REACH_STEPS = 3
LINK_BINS = slice(3, 200)  # of 32 ms frames: above rumble and hum, which unrelated microphones share
_COHERENCES = (0.25, 0.45)  # from apart to together. Unrelated voices reach about 0.15 by chance.


@dataclass(frozen=True)
class Links:
    """`weights` is (steps, groups, channels). Channels whose weights never differ are one group."""

    weights: np.ndarray
    group_of: np.ndarray
    step: int

    def pool(self, powers: np.ndarray, hop: int, offset: int = 0) -> np.ndarray:
        """(channels, frames, bins) to (groups, frames, bins), for frames that begin `offset` samples in."""
        if self.weights.shape[2] == 1:
            return powers
        steps = np.minimum((offset + np.arange(powers.shape[1]) * hop) // self.step, len(self.weights) - 1)
        return np.einsum("tgc,ctb->gtb", self.weights[steps], powers)

    def spread(self, gains: np.ndarray) -> np.ndarray:
        """(groups, ...) to what multiplies (channels, ...)."""
        return gains if len(gains) == 1 else gains[self.group_of]


ONE_CHANNEL = Links(np.ones((1, 1, 1), np.float32), np.zeros(1, int), 1)


def find_links(spectrogram: np.ndarray, stft: Stft, step: int) -> Links:
    """From (channels, frames, bins). Coherence is taken bin by bin, so small delays don't lower it."""
    channels, frames, _ = spectrogram.shape
    by_bin, length = spectrogram[..., LINK_BINS].transpose(2, 0, 1), step // stft.hop
    pieces = (np.ascontiguousarray(by_bin[..., first : first + length]) for first in range(0, frames, length))
    products = running_mean(np.array([piece @ piece.conj().mT for piece in pieces]), REACH_STEPS)
    sizes = np.sqrt(np.einsum("sbcc->sbc", products).real)
    coherence = np.abs(products).sum(axis=1) / (sizes.mT @ sizes + 1e-30)
    weights = np.maximum(np.interp(coherence, _COHERENCES, (0, 1)), np.eye(channels)).astype(np.float32)
    groups: dict[bytes, int] = {}
    group_of = np.array(
        [groups.setdefault(weights[:, row].tobytes(), len(groups)) for row in range(channels)]
    )
    return Links(weights[:, np.unique(group_of, return_index=True)[1]], group_of, step)
