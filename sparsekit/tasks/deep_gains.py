"""Run a deep coder over audio at any rate.

Nothing is resampled. Frames last as long as the model's own, so their lowest bins are the ones that it knows.
"""

from typing import NamedTuple

import numpy as np

from sparsekit.models import deep_coder, deep_inputs
from sparsekit.models.deep_coder import DeepCoder
from sparsekit.models.deep_inputs import BAND_MEANS, BINS, FRAME, POOL
from sparsekit.transforms.blocks import at_unit_peak
from sparsekit.transforms.stft import Stft
from sparsekit.transforms.tracking import mirrored

MARGIN_FRAMES = deep_coder.REACH + deep_inputs.REACH
_FRAMES_AT_ONCE = 1400  # so that the codes stay in the cache


class Estimate(NamedTuple):
    """Each array is (frames, signals, ...), and frame n is centred on sample n * hop."""

    gains: np.ndarray  # for each band
    wanted: np.ndarray  # the probability of the sound that the model was fitted to
    kept: np.ndarray  # the probability of a sound that it was told to keep, such as music
    active: np.ndarray  # the share of coefficients that are not zero


def stft_for(rate: int, coder: DeepCoder) -> Stft:
    return Stft.lasting(FRAME / coder.rate, rate)


def alignment(rate: int, coder: DeepCoder) -> int:
    """Stretches that start at multiples of this many samples agree where they overlap."""
    return POOL * stft_for(rate, coder).hop


def band_powers(spectra: np.ndarray) -> np.ndarray:
    """(..., bins) to (..., bands). Bands above the audio's range are empty."""
    known = spectra[..., :BINS]
    return np.square(np.abs(known)) @ BAND_MEANS[: known.shape[-1]]


def estimate(powers: np.ndarray, coder: DeepCoder, wanted: slice = slice(None)) -> Estimate:
    """From (frames, signals, bands), for the `wanted` frames, which start at a multiple of POOL."""
    frames, signals = powers.shape[:2]
    start, stop, _ = wanted.indices(frames)
    reach = deep_coder.REACH
    skipped = max(0, start - MARGIN_FRAMES)
    powers = powers[skipped : stop + MARGIN_FRAMES]
    cues = deep_inputs.cues(mirrored(powers, 0, -len(powers) % POOL))
    cues = mirrored(cues, reach, reach)[start - skipped : stop - skipped + stop % 2 + 2 * reach]
    size = max(_FRAMES_AT_ONCE // signals // POOL * POOL, 8 * reach)
    pieces = [
        _estimate(cues[first : first + size + 2 * reach], coder) for first in range(0, stop - start, size)
    ]
    return Estimate(
        *(
            np.concatenate([part[reach:-reach] for part in parts])[: stop - start]
            for parts in zip(*pieces, strict=True)
        )
    )


def _estimate(cues: np.ndarray, coder: DeepCoder) -> Estimate:
    coding = deep_coder.forward(coder.weights, cues)
    presence = _logistic(coding.presence_logits).repeat(2, axis=0)
    codes = coding.patch_code, coding.wide_code.repeat(2, axis=0)
    active = sum((code > 0).sum(axis=-1, dtype=np.uint16) for code in codes) / sum(
        code.shape[-1] for code in codes
    )
    return Estimate(_logistic(coding.gain_logits), presence[..., 0], presence[..., 1], np.asarray(active))


def _logistic(logits: np.ndarray) -> np.ndarray:
    return 1 / (1 + np.exp(-logits.clip(-30, 30)))


def presence(signal: np.ndarray, rate: int, coder: DeepCoder) -> tuple[np.ndarray, int]:
    """The probability of the model's sound in each frame of a mono signal, and the hop between frames."""
    stft = stft_for(rate, coder)
    spectra = stft.forward(at_unit_peak(signal)[0])
    return estimate(band_powers(spectra)[:, None], coder).wanted[:, 0], stft.hop
