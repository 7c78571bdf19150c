"""What fitting the deep coder minimises.

A band has one real gain, so each error is a quadratic in it, whose terms need no gradient.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch.nn.functional import binary_cross_entropy_with_logits, logsigmoid

from sparsekit.learn.deep_mixtures import Example
from sparsekit.models.deep_coder import Coding
from sparsekit.models.deep_inputs import BAND_MEANS, BAND_OF_BIN, BANDS, cues

COMPRESSION = 0.3  # of magnitudes, roughly as loudness compresses them
PHASE_SHARE = 0.3
SNR_WEIGHT = 0.004  # per dB
ENVELOPE_WEIGHT = 0.4
PRESENCE_WEIGHT = 0.06
SPARSITY_WEIGHT = 0.005

_MEANS = torch.from_numpy(BAND_MEANS)
_WIDTHS = torch.from_numpy(np.bincount(BAND_OF_BIN)).float()
_THIRD_OF_BAND = np.floor(3 * np.log2(np.maximum(np.arange(len(BAND_OF_BIN)) @ BAND_MEANS, 1) / 4.3))
_THIRD_OCTAVES = torch.from_numpy(_THIRD_OF_BAND[:, None] == np.arange(15)).float() * _WIDTHS[:, None]
_SYLLABLE = 20  # frames over which envelopes are compared


class Quadratic(NamedTuple):
    """|gain · noisy − target|² in each band, as gain² · noisy − 2 · gain · cross + target."""

    noisy: torch.Tensor
    cross: torch.Tensor
    target: torch.Tensor

    def at(self, gain: torch.Tensor) -> torch.Tensor:
        return gain * (gain * self.noisy - 2 * self.cross) + self.target


class Batch(NamedTuple):
    """Arrays are (frames, examples, ...)."""

    cues: torch.Tensor
    plain: Quadratic
    compressed: Quadratic
    presence: torch.Tensor


def prepare(examples: Sequence[Example]) -> Batch:
    noisy, target, wanted = (np.stack([example[part] for example in examples], 1) for part in range(3))
    noisy_size, target_size = (torch.from_numpy(np.abs(part)) + 1e-9 for part in (noisy, target))
    cross = torch.from_numpy((noisy * target.conj()).real)
    plain = Quadratic(noisy_size.square() @ _MEANS, cross @ _MEANS, target_size.square() @ _MEANS)
    agreement = 1 - PHASE_SHARE + PHASE_SHARE * cross / (noisy_size * target_size)
    noisy_size, target_size = ((size.log() * COMPRESSION).exp() for size in (noisy_size, target_size))
    terms = noisy_size.square(), noisy_size * target_size * agreement, target_size.square()

    # The wanted sound is present down to 30 dB under its usual level.
    power = np.square(np.abs(wanted)).mean(axis=-1).reshape(-1, 2, len(examples)).mean(axis=1)
    kept = np.broadcast_to([example.has_kept_sound for example in examples], power.shape)
    return Batch(
        torch.from_numpy(cues(plain.noisy.numpy())),
        plain,
        Quadratic(*(term @ _MEANS for term in terms)),
        torch.from_numpy(np.stack([power > 5e-4, kept], axis=-1)).float(),
    )


def loss(coding: Coding, batch: Batch) -> torch.Tensor:
    log_gain = logsigmoid(coding.gain_logits)
    gain = log_gain.clamp(min=-20).exp()
    # The root keeps the noisiest examples from outweighing those where only polish is left.
    heard = (batch.compressed.at((COMPRESSION * log_gain).exp()).mean((0, 2)) + 1e-4).sqrt()
    decibels = 10 * ((batch.plain.at(gain).mean(0) @ _WIDTHS) / BANDS + 1e-4).log10()
    each = heard + SNR_WEIGHT * (decibels + 40) + ENVELOPE_WEIGHT * _envelope_error(gain, batch.plain)
    # Sound that is only to be kept must teach the model to know it, and take little of its room.
    emphasis = 1 - 0.7 * batch.presence[0, :, 1]
    return (
        (each * emphasis).mean()
        + PRESENCE_WEIGHT * binary_cross_entropy_with_logits(coding.presence_logits, batch.presence)
        + SPARSITY_WEIGHT * (coding.patch_code.mean() + coding.wide_code.mean())
    )


def _envelope_error(gain: torch.Tensor, plain: Quadratic) -> torch.Tensor:
    """One minus the correlation of third-octave envelopes, which predicts intelligibility (Taal, 2011)."""
    ours, theirs = (
        (power @ _THIRD_OCTAVES + 1e-6).sqrt().unflatten(0, (-1, _SYLLABLE))
        for power in (gain.square() * plain.noisy, plain.target)
    )
    sounding = theirs.square().mean((1, 3))[..., None] > 0.02
    ours, theirs = (envelope - envelope.mean(1, keepdim=True) for envelope in (ours, theirs))
    correlation = (ours * theirs).sum(1) / (ours.square().sum(1) * theirs.square().sum(1) + 1e-8).sqrt()
    return ((1 - correlation) * sounding).mean((0, 2))
