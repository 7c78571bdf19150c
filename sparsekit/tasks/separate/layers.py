"""Split a recording into what lasts and what strikes, by long and short MDCT atoms.

The two bases take turns to explain what the other leaves, under a falling threshold (morphological component
analysis). An atom is judged with its neighbours (social sparsity: Kowalski, Siedenburg and Dörfler), and a
long one counts only if its partial also sounds a fifth of a second earlier or later. Without that rule, long
atoms would take the thud of every drum.
"""

from collections.abc import Iterator
from functools import partial

import numpy as np

from sparsekit.models.layouts import MdctUnion
from sparsekit.transforms.blocks import Recording, at_unit_peak, map_blocks
from sparsekit.transforms.mdct import add_atoms, analyse
from sparsekit.transforms.smoothing import smoothed

LAYERS = ("tonal", "transient", "residual")
_HOPS = (4096, 512)  # at 44.1 kHz
# As multiples of the level nearby. What stays under the last is the residual.
_THRESHOLDS = np.geomspace(20, 0.01, 14)
# A short atom collects less of a sound than a long one, so it has a lower bar.
_SHORT_DISCOUNT = 0.62
# In long hops: how far a partial must last, how far the level is averaged, and how far a result can depend.
_PERSISTENCE, _LEVEL_REACH, _MARGIN = 2, 8, 16


def split_layers(recording: Recording, *, threads: int | None = None) -> Iterator[np.ndarray]:
    """Blocks of (samples, LAYERS, channels) that add up to the recording, in one pass."""
    union = MdctUnion.suiting(recording.rate, recording.channels, _HOPS)
    margin = _MARGIN * union.reach
    size = max(2 * union.span, 4 * margin)
    return map_blocks(partial(_split, union), recording.blocks(), size=size, margin=margin, threads=threads)


def _split(union: MdctUnion, samples: np.ndarray) -> np.ndarray:
    reach, length = union.reach, len(samples)
    signals, peak = at_unit_peak(samples)
    signals = np.pad(signals, ((0, 0), (reach, reach + -length % reach)))
    powers = np.mean(np.square(signals).reshape(len(signals), -1, reach), axis=(0, 2))
    window = np.hanning(2 * _LEVEL_REACH + 1)
    levels = np.convolve(powers, window / window.sum())[_LEVEL_REACH:-_LEVEL_REACH]

    tonal, transient = layers = np.zeros((2, *signals.shape), np.float32)
    for threshold in _THRESHOLDS:
        _explain(union, signals - transient, tonal, threshold**2 * levels, lasting=True)
        _explain(
            union, signals - tonal, transient, (_SHORT_DISCOUNT * threshold) ** 2 * levels, lasting=False
        )
    parts = peak * layers[..., reach : reach + length].transpose(2, 0, 1).astype(samples.dtype)
    return np.concatenate([parts, (samples - parts[:, 0] - parts[:, 1])[:, None]], axis=1)


def _explain(
    union: MdctUnion, signals: np.ndarray, layer: np.ndarray, bars: np.ndarray, lasting: bool
) -> None:
    """Set `layer` to the part of `signals` whose power is above `bars`, one for each long hop."""
    hop = union.hops[0 if lasting else -1]
    frames = np.arange((signals.shape[1] - union.reach) // hop)
    coefficients = np.stack([analyse(union.rows(channel, hop), frames) for channel in signals])
    # All channels share their gains, which keeps each sound where it was in the image.
    powers = smoothed(np.einsum("cfb,cfb->fb", coefficients, coefficients), [], [1]) / len(signals)
    if lasting:
        around = np.pad(powers, ((_PERSISTENCE, _PERSISTENCE), (0, 0)))
        np.minimum(powers, np.maximum(around[: len(frames)], around[-len(frames) :]), out=powers)
    bar = np.interp(frames * hop / union.reach + 0.5, np.arange(len(bars)), bars).astype(np.float32)
    positions = np.flatnonzero(powers > bar[:, None])
    gains = 1 - bar[positions // hop] / powers.ravel()[positions]
    layer[:] = 0
    for channel, own in zip(layer, coefficients, strict=True):
        add_atoms(union.rows(channel, hop), positions, gains * own.ravel()[positions])
