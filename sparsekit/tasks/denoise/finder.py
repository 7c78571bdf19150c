"""Find the noise in one stretch of a recording, by a deep coder, by the general model, or by both."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from sparsekit.deep.estimate import Hearing
from sparsekit.tasks.denoise import hum, shrinkage
from sparsekit.tasks.denoise.choice import Choice
from sparsekit.tasks.denoise.floor import Floor, find_floor
from sparsekit.tasks.denoise.plan import Plan
from sparsekit.tasks.denoise.settings import AUTO
from sparsekit.tasks.denoise.shrinkage import Shrinker
from sparsekit.transforms.blocks import scaled_to_unit_peak
from sparsekit.transforms.channels import ONE_CHANNEL, Links, find_links
from sparsekit.transforms.offset import less_offsets, offsets_of

# What lies above a coder's bands gets one pass of shrinkage on its frames. More smoothing and a higher
# threshold keep it from twinkling.
_TREBLE_THRESHOLD, _TREBLE_PASSES, _TREBLE_REACH = 1.8, (2, 2), 4
_MUSIC_SHARE = 0.05


class Finder:
    """For (samples, channels), of which only `own` is wanted. `given` is any noise that the user gave.

    The deep coder listens at once. What it hears, here and in other stretches, leads to a `Choice`.
    """

    def __init__(self, plan: Plan, samples: np.ndarray, own: slice, given: Sequence[Floor]) -> None:
        self._plan, self._own, settings = plan, own, plan.settings
        self._offsets = offsets_of(samples)
        centred = less_offsets(samples, self._offsets)
        self._is_offset = None if centred is samples else centred[own] != samples[own]
        self._signals, self._peak = scaled_to_unit_peak(centred)
        del centred
        self._given = [floor.louder(1 / self._peak).limited() for floor in given]
        self._taken = None  # from the signals, before any model hears them
        if settings.dereverb:
            from sparsekit.tasks.denoise.echoes import late_echoes

            self._taken = late_echoes(self._signals, plan.rate, settings.deep_coder)
            self._signals -= self._taken
        self.hearing = None
        if not settings.is_general:
            self.hearing = Hearing(self._signals, own, plan.rate, settings.deep_coder)
            # The coder takes hum in music for a held note, so it listens again without any.
            if settings.model == AUTO and self._has_hum_in_music(self.hearing):
                found = self._hum
                self._taken = found if self._taken is None else self._taken + found
                self._signals, self._hum = self._signals - found, self._no_hum()
                self.hearing = Hearing(self._signals, own, plan.rate, settings.deep_coder)

    def _has_hum_in_music(self, hearing: Hearing) -> bool:
        music = hearing.estimate.presence[..., 1].mean(axis=0)
        if music.mean() <= _MUSIC_SHARE:  # which spares the search
            return False
        hums = self._hum[:, self._own][:, :: hearing.stft.hop].any(axis=0)
        return bool(np.mean(music[: len(hums)] * hums) > _MUSIC_SHARE)

    @cached_property
    def _hum(self) -> np.ndarray:
        found = [
            hum.find_hum(signal, self._plan.resolutions) for signal in (() if self._given else self._signals)
        ]
        if not any(found):
            return self._no_hum()
        return np.array([each.samples if each else self._no_hum()[0] for each in found], np.float32)

    def _no_hum(self) -> np.ndarray:
        """Zeros that take no memory."""
        return np.broadcast_to(np.float32(0), self._signals.shape)

    def trace(self) -> np.ndarray:
        """What `choose` needs to know of these frames, as (frames, channels, 4)."""
        assert self.hearing
        kept, presence = self.hearing.estimate.kept, self.hearing.estimate.presence
        powers = np.stack([self.hearing.power_through(gains) for gains in (kept, 1 - kept)], axis=-1)
        trace = np.concatenate([presence, powers * np.float64(self._peak) ** 2], axis=-1)
        return np.broadcast_to(trace, (len(self._signals), *trace.shape[1:])).swapaxes(0, 1)

    def write_noise(self, choice: Choice | None, out: np.ndarray) -> None:
        """Into (samples, channels). With no `choice` a deep coder does it all, and keeps only the voice."""
        if not self.hearing:
            noise = self._by_shrinkage(self._own)
        else:
            noise = self._by_deep_coder(self.hearing, choice)
            if choice:
                self._add_general_share(noise, self.hearing, choice)
        if self._taken is not None:
            noise += self._taken[:, self._own]
        np.multiply(noise.T, out.dtype.type(self._peak), out=out)
        if self._is_offset is not None:
            out += np.tile(self._offsets, (len(out), 1)) * self._is_offset

    def _by_deep_coder(self, hearing: Hearing, choice: Choice | None) -> np.ndarray:
        if choice and not choice.deep.any():
            return np.zeros_like(self._signals[:, self._own])
        kept, voice, dry = hearing.estimate[:3]
        gains = kept * (voice + (1 - voice) * choice.music[..., None] if choice else voice)
        if choice and choice.outburst.any():
            gains = np.maximum(gains, choice.outburst[..., None] * hearing.share_over_floor())
        losses = hearing.in_bins(1 - (gains * dry if self._plan.settings.dereverb else gains))
        if hearing.known_bins < hearing.stft.bins:
            losses = np.array(np.broadcast_to(losses, (len(self._signals), *losses.shape[1:])))
            losses[..., hearing.known_bins :] = 1 - self._treble_gains(hearing)[:, : losses.shape[1]]
        if choice and choice.deep.min() < 1:
            losses = losses * choice.deep[..., None]
        return hearing.filtered(losses)

    def _treble_gains(self, hearing: Hearing) -> np.ndarray:
        frames, stft = hearing.frames, hearing.stft
        around = slice(max(0, frames.start - _TREBLE_REACH), frames.stop + _TREBLE_REACH)
        shrinker = Shrinker(self._plan.resolutions, self._floors, self._links, around.start * stft.hop)
        treble = hearing.cells(around)[..., hearing.known_bins :]
        return shrinker.gains(treble, stft, _TREBLE_THRESHOLD, _TREBLE_PASSES)[
            :, frames.start - around.start :
        ]

    def _add_general_share(self, noise: np.ndarray, hearing: Hearing, choice: Choice) -> None:
        """Only the steps that have a share pay for the general model."""
        hop, step, start = self._plan.stft.hop, self._plan.step, self._own.start
        shares = 1 - choice.deep
        if not len(frames := np.flatnonzero(shares.any(axis=0))):
            return
        first, last = max(0, frames[0] - 1) * hop // step * step, min((frames[-1] + 1) * hop, noise.shape[1])
        general = self._by_shrinkage(slice(start + first, start + last))
        if choice.vetted.any():
            spectrogram = hearing.stft.forward(general)
            allowed = 1 - choice.vetted[..., None] * hearing.estimate.kept
            spectrogram *= hearing.in_bins(allowed[:, first // hop :][:, : spectrogram.shape[1]])
            general = hearing.stft.inverse(spectrogram, last - first)
        if shares.min() < 1:
            general *= [np.interp(np.arange(first, last) / hop, np.arange(len(row)), row) for row in shares]
        noise[:, first:last] += general

    def _by_shrinkage(self, span: slice) -> np.ndarray:
        resolutions, reach = self._plan.resolutions, shrinkage.REACH_STEPS * self._plan.step
        around = slice(max(0, span.start - reach), span.stop + reach)
        signals = self._signals[:, around] - self._hum[:, around]
        for signal in signals if self._plan.settings.rumble else ():
            signal -= hum.find_rumble(signal, resolutions)
        clean = Shrinker(resolutions, self._floors, self._links, around.start).clean(signals)
        return self._signals[:, span] - clean[:, span.start - around.start : span.stop - around.start]

    @cached_property
    def _links(self) -> Links:
        if self.hearing:
            return self.hearing.links
        if len(self._signals) == 1:
            return ONE_CHANNEL
        return find_links(self._plan.stft.forward(self._signals), self._plan.stft, self._plan.step)

    @cached_property
    def _floors(self) -> list[Floor]:
        return self._given or [find_floor(signal, self._plan.resolutions) for signal in self._signals]
