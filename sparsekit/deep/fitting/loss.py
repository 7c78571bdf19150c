"""What fitting a deep coder minimises.

A band has one real gain, so every error follows from three sums over the band's bins, which need no gradient.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch.nn.functional import binary_cross_entropy_with_logits, logsigmoid

from sparsekit.deep.cues import band_means, band_powers, band_traits, cues
from sparsekit.deep.fitting.mixtures import Example
from sparsekit.models.deep_coder import CUES, GAINS, PRESENCE, Design

COMPRESSION = 0.3  # of magnitudes, roughly as loudness compresses them
PHASE_SHARE = 0.3
LEFTOVER_WEIGHT = 0.5
SNR_WEIGHT = 0.004  # per dB
ENVELOPE_WEIGHT = 0.4
PRESENCE_WEIGHT = 0.05
SPARSITY_WEIGHT = 0.002
# Of the errors in voice and music together, in the voice alone, and in the dry sound.
TARGET_WEIGHTS = (0.45, 0.35, 0.2)

_SYLLABLE = 24  # frames over which envelopes are compared
_THIRD_OCTAVES = 15
_LOWEST_THIRD = 4.3  # in bins


class Batch(NamedTuple):
    """Energies are sums over a band, of shape (examples, frames, bands), for each target in turn."""

    cues: torch.Tensor
    noisy: torch.Tensor
    targets: torch.Tensor
    cross: torch.Tensor  # the inner products of the noisy sound with each target
    present: torch.Tensor


def prepare(examples: Sequence[Example], design: Design) -> Batch:
    traits = np.stack([band_traits(example.noisy, design) for example in examples])
    noisy = traits[..., : design.bands]
    targets, cross = np.empty((2, design.gains_per_band, *noisy.shape), np.float32)
    for index, example in enumerate(examples):
        for kind, target in enumerate((example.kept, example.voice, example.dry)[: len(targets)]):
            if kind and target is example.kept:
                targets[kind, index], cross[kind, index] = targets[0, index], cross[0, index]
            else:
                targets[kind, index] = band_powers(target, design)
                cross[kind, index] = band_means(example.noisy * target.conj(), design.band_widths).real
    # At this scale a voice has about unit energy in a band.
    widths = np.array(design.band_widths, np.float32) * design.bands
    present = np.stack([example.present for example in examples])[:, :: design.grids[PRESENCE].stride]
    heard = np.stack([cues(each, design) for each in traits])
    arrays = heard, noisy * widths, targets * widths, cross * widths, present.astype(np.float32)
    return Batch(*map(torch.from_numpy, arrays))


def loss(codes: Mapping[str, torch.Tensor], batch: Batch, design: Design) -> torch.Tensor:
    logits = codes[GAINS].reshape(*batch.noisy.shape, -1).movedim(-1, 0).contiguous().float()
    log_shares = logsigmoid(logits)
    # The voice and the dry sound are each a share of what is kept.
    log_gains = torch.cat([log_shares[:1], log_shares[1:] + log_shares[:1]]).clamp(min=-25)
    gains = log_gains.exp()
    energies = gains.square() * batch.noisy
    errors = energies - 2 * gains * batch.cross + batch.targets
    decibels = 10 * (errors.mean((-2, -1)) + 1e-4).log10()
    each = (
        _loudness_error(log_gains, batch)
        + SNR_WEIGHT * (decibels + 40)
        + ENVELOPE_WEIGHT * _envelope_error(energies, batch.targets, design)
    )
    weights = torch.tensor(TARGET_WEIGHTS[: len(each)])
    presence = binary_cross_entropy_with_logits(codes[PRESENCE][:, :, 0].float(), batch.present)
    sizes = sum(code.mean().float() for name, code in codes.items() if name not in (CUES, GAINS, PRESENCE))
    return each.mean(1) @ weights / weights.sum() + PRESENCE_WEIGHT * presence + SPARSITY_WEIGHT * sizes


def _loudness_error(log_gains: torch.Tensor, batch: Batch) -> torch.Tensor:
    """The error in compressed magnitudes, with more for leftover noise, and most if it comes in bursts."""
    noisy, targets = batch.noisy + 1e-12, batch.targets + 1e-12
    disagreement = (1 - batch.cross / (noisy * targets).sqrt()).clamp(min=0)
    wanted = (targets.log() * (COMPRESSION / 2)).exp()
    heard = ((log_gains + noisy.log() / 2) * COMPRESSION).exp()
    excess = heard - wanted
    error = excess.square() + heard * (2 * PHASE_SHARE * wanted * disagreement)
    leftover = excess.relu().square().mean(-1)
    # The roots keep the noisiest examples from outweighing those where only polish is left.
    bursts = (leftover.square().mean(-1) + 1e-8) ** 0.25
    return (error.mean((-2, -1)) + 1e-4).sqrt() + LEFTOVER_WEIGHT * bursts


def _envelope_error(energies: torch.Tensor, targets: torch.Tensor, design: Design) -> torch.Tensor:
    """One minus the correlation of third-octave envelopes, which predicts intelligibility (Taal, 2011)."""
    third_of_band = np.floor(3 * np.log2(np.maximum(design.band_centres, 1) / _LOWEST_THIRD))
    thirds = torch.from_numpy(third_of_band[:, None] == np.arange(_THIRD_OCTAVES)).float()
    ours, theirs = (
        (energy @ thirds + 1e-6).sqrt().unflatten(-2, (-1, _SYLLABLE)) for energy in (energies, targets)
    )
    sounding = theirs.square().mean((-2, -1))[..., None] > 0.01
    ours, theirs = (envelope - envelope.mean(-2, keepdim=True) for envelope in (ours, theirs))
    correlation = (ours * theirs).sum(-2) / (ours.square().sum(-2) * theirs.square().sum(-2) + 1e-8).sqrt()
    return ((1 - correlation) * sounding).mean((-2, -1))
