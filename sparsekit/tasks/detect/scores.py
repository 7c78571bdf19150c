"""Score each frame of some audio, from 0 to 1, for speech or for each dictionary's sound."""

from typing import NamedTuple

import numpy as np

from sparsekit.deep.estimate import Hearing
from sparsekit.models.deep_coder import DeepCoder
from sparsekit.solvers.convolutive import TINY
from sparsekit.solvers.sources import Sources, sounding
from sparsekit.tasks.detect.shapes import Backdrop
from sparsekit.transforms.blocks import at_unit_peak
from sparsekit.transforms.tracking import running, running_mean

_SMOOTHING_FRAMES = 2
_FLOOR_QUANTILE = 0.15
# The share that a source has of its own bands when it is plainly there, which scores 1.
_PLAIN_SHARE = 0.6
_LIKENESS = 0.48  # which scores a half
# A likeness that holds for the first of these on each side lets a source's share carry on for the second.
_SUSTAINED_FRAMES, _VOUCHED_FRAMES = 6, 20


class Scores(NamedTuple):
    """Frame n is around sample n * hop."""

    scores: np.ndarray  # (labels, frames)
    extents: np.ndarray  # (labels, frames, bands): weights that say where in frequency the sound lies
    edges: np.ndarray  # of the bands, in Hz


def speech_scores(model: DeepCoder, rate: int, samples: np.ndarray) -> Scores:
    """Channels are heard apart, since each may have its own talker, and their sum may cancel."""
    design, scores, extents = model.design, [], []
    for channel in samples.T:
        hearing = Hearing(at_unit_peak(channel[:, None])[0], slice(0, len(samples)), rate, model)
        kept, voice, _, presence, _ = (part[0] for part in hearing.estimate)
        scores.append(presence[:, 0])
        magnitudes = np.sqrt(hearing.powers[0, hearing.frames])
        extents.append(magnitudes * kept * voice * presence[:, :1] * design.band_widths)
    edges = np.minimum(np.cumsum([0, *design.band_widths]) * model.rate / design.frame, rate / 2)
    best = running_mean(np.max(scores, axis=0), _SMOOTHING_FRAMES) * samples.any()
    return Scores(best[None], np.sum(extents, axis=0)[None], edges)


def source_scores(sources: Sources, samples: np.ndarray) -> Scores:
    """A sound is found by the likeness of its shapes. Its share of its bands then says how long it goes on.

    Among several sounds it must also have that share, so that two which are alike don't both get the credit.
    """
    frames = sources.frames(sources.bands.stft.forward(at_unit_peak(samples)[0]))
    backdrop = Backdrop(frames)
    likeness, extents = map(np.stack, zip(*map(backdrop.match, sources.atoms), strict=True))
    scores = np.interp(likeness, (0, _LIKENESS, 1), (0, 0.5, 1))
    sustained = running_mean(scores.T, _SUSTAINED_FRAMES)
    scores = np.maximum(
        scores,
        np.minimum(running(np.maximum, sustained, _VOUCHED_FRAMES).T, shares := _shares(sources, frames)),
    )
    scores = np.minimum(scores, shares) if len(scores) > 1 else scores
    centres = sources.bands.frequencies[: frames.shape[1]]
    edges = np.r_[0, (centres[1:] + centres[:-1]) / 2, centres[-1]]
    # Frames overlap four times, so the second is the one around the first sample.
    return Scores(scores[:, 1:], extents[:, 1:], edges)


def _shares(sources: Sources, frames: np.ndarray) -> np.ndarray:
    """How much each source has of the bands that its active atoms cover.

    A quiet bird over loud traffic has little of the whole, but much of its own bands. Atoms that only stand
    in for another sound fit badly, or stay near the floor, and both count against them.
    """
    models = sources.explain_with_background(frames)
    whole, own = models.sum(axis=0), models[:-1]
    floor = np.quantile(running_mean(frames, 1), _FLOOR_QUANTILE, axis=0)
    shares = own / (whole + np.abs(frames - whole) + floor) * sounding(frames)[:, None]
    held, total = (running_mean(each.sum(axis=2).T, _SMOOTHING_FRAMES).T for each in (own * shares, own))
    return np.minimum(held / (total + TINY) / _PLAIN_SHARE, 1)
