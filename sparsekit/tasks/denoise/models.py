"""Find the noise in one stretch of a recording, by a deep coder, by the general model, or by both."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from sparsekit.models.deep_coder import DeepCoder
from sparsekit.models.deep_inputs import BAND_OF_BIN, BINS, POOL
from sparsekit.tasks import deep_gains
from sparsekit.tasks.denoise import choice, floor, hum, shrinkage
from sparsekit.tasks.denoise.channels import ONE_CHANNEL, Links, find_links
from sparsekit.tasks.denoise.floor import Floor, find_floor
from sparsekit.tasks.denoise.shrinkage import Shrinker
from sparsekit.transforms.resolutions import Resolutions
from sparsekit.transforms.stft import Stft

# Treble gets one pass on the coder's frames. More smoothing and a higher threshold keep it from twinkling.
_TREBLE_THRESHOLD, _TREBLE_PASSES = 1.8, (2, 2)


@dataclass(frozen=True)
class Plan:
    """With no `coder` the general model does it all, and without `choose` the coder does."""

    rate: int
    coder: DeepCoder | None
    choose: bool

    @cached_property
    def stft(self) -> Stft:
        return deep_gains.stft_for(self.rate, self.coder) if self.coder else Stft.lasting(0.032, self.rate)

    @cached_property
    def resolutions(self) -> Resolutions:
        return Resolutions(self.rate, self.stft.hop)

    @cached_property
    def step(self) -> int:
        """About a second, in samples. Every frame in use starts again at each multiple of it."""
        return max(
            floor.STEP_FRAMES * self.resolutions.lasting(floor.FRAME_SECONDS).hop, POOL * self.stft.hop
        )

    @cached_property
    def margin(self) -> int:
        general = max(floor.REACH_STEPS, hum.REACH_STEPS + shrinkage.REACH_STEPS) * self.step
        deep = (deep_gains.MARGIN_FRAMES + self.choose * choice.REACH_FRAMES) * self.stft.hop
        return -(-max(general, deep) // self.step) * self.step


class Found(NamedTuple):
    noise: np.ndarray  # (channels, samples)
    deep_share: float  # of the samples, that the coder cleaned
    active_share: float  # of the coder's coefficients


class Finder:
    """For (channels, samples), of which only `own` is wanted. `floors` is any noise that the user gave."""

    def __init__(self, plan: Plan, signals: np.ndarray, own: slice, floors: list[Floor] | None) -> None:
        self.plan, self.signals, self.own, self.given_floors = plan, signals, own, floors

    def find(self) -> Found:
        plan, own, hop = self.plan, self.own, self.plan.stft.hop
        if not plan.coder:
            return Found(self._by_shrinkage(own), 0, 0)
        frames = slice(own.start // hop, -(-own.stop // hop) + 1)
        estimate, shares = self._estimate(plan.coder, frames)
        noise = self._by_coder(estimate.gains, shares, frames)
        if len(rest := np.flatnonzero((shares < 1).any(axis=0))):
            # Only the steps that need it pay for the general model.
            first, last = (
                max(0, rest[0] - 1) * hop // plan.step * plan.step,
                min((rest[-1] + 1) * hop, noise.shape[1]),
            )
            weights = [
                np.interp(np.arange(first, last) / hop, np.arange(len(row)), 1 - row) for row in shares
            ]
            general = self._by_shrinkage(slice(own.start + first, own.start + last))
            noise[:, first:last] += general * self._links.spread(np.array(weights, np.float32))
        return Found(noise, float(shares.mean()), float(estimate.active.mean()))

    def _estimate(self, coder: DeepCoder, frames: slice) -> tuple[deep_gains.Estimate, np.ndarray]:
        """The coder's estimate for `frames`, and its (groups, frames) share of the work."""
        reach = -(-choice.REACH_FRAMES // POOL) * POOL * self.plan.choose
        heard = slice(max(0, frames.start - reach), frames.stop + reach)
        powers = self._links.pool(deep_gains.band_powers(self._spectra), self.plan.stft.hop)
        estimate = deep_gains.estimate(powers.swapaxes(0, 1), coder, heard)
        shares = choice.speech_shares(estimate) if self.plan.choose else np.ones_like(estimate.wanted)
        own = slice(frames.start - heard.start, frames.stop - heard.start)
        return deep_gains.Estimate(*(part[own] for part in estimate)), shares[own].T

    def _by_coder(self, gains: np.ndarray, shares: np.ndarray, frames: slice) -> np.ndarray:
        stft, length = self.plan.stft, self.own.stop - self.own.start
        if not shares.any():
            return np.zeros((len(self.signals), length), np.float32)
        spectra = self._spectra[:, frames].copy()
        losses = (1 - gains.swapaxes(0, 1)) * shares[..., None]
        spectra[..., :BINS] *= self._links.spread(losses.take(BAND_OF_BIN[: stft.bins], axis=-1))
        if stft.bins > BINS:
            # Smoothing needs the frames on each side.
            around = slice(max(0, frames.start - POOL), frames.stop + POOL)
            shrinker = Shrinker(self.plan.resolutions, self._floors, self._links, around.start * stft.hop)
            treble = shrinker.gains(self._spectra[:, around, BINS:], stft, _TREBLE_THRESHOLD, _TREBLE_PASSES)
            treble = treble[:, frames.start - around.start :][:, : spectra.shape[1]]
            spectra[..., BINS:] *= (1 - treble) * self._links.spread(shares[..., None])
        return stft.inverse(spectra, length)

    def _by_shrinkage(self, span: slice) -> np.ndarray:
        reach = shrinkage.REACH_STEPS * self.plan.step
        around = slice(max(0, span.start - reach), span.stop + reach)
        signals = self.signals[:, around].copy()
        for signal, whole in zip(signals, self.signals, strict=True):
            if not self.given_floors and (found := hum.find_hum(whole, self.plan.resolutions)) is not None:
                signal -= found[around]
        clean = Shrinker(self.plan.resolutions, self._floors, self._links, around.start).clean(signals)
        return self.signals[:, span] - clean[:, span.start - around.start : span.stop - around.start]

    @cached_property
    def _spectra(self) -> np.ndarray:
        return self.plan.stft.forward(self.signals)

    @cached_property
    def _links(self) -> Links:
        if len(self.signals) == 1:  # the general model then needs no `_spectra`
            return ONE_CHANNEL
        return find_links(self._spectra, self.plan.stft, self.plan.step)

    @cached_property
    def _floors(self) -> list[Floor]:
        return self.given_floors or [find_floor(signal, self.plan.resolutions) for signal in self.signals]
