"""What a recogniser hears: mel bands every 10 ms, relative to the sound around them, through a deep coder."""

import warnings
from collections.abc import Iterator

import numpy as np
import soxr

from sparsekit.deep.estimate import whole
from sparsekit.deep.network import NUMPY, take_steps
from sparsekit.models.deep_coder import CUES, STATES, Design, Grid, Link, Step
from sparsekit.models.recogniser import Recogniser
from sparsekit.threads import ordered_map
from sparsekit.transforms.blocks import Recording, Stretch, stretches
from sparsekit.transforms.excerpts import mono
from sparsekit.transforms.stft import Stft
from sparsekit.transforms.tracking import mirrored, running, running_mean

USUAL_RATE = 16_000
BANDS, CUES_PER_BAND = 40, 2
STRIDE = 3  # frames to each state
OVERLAP = 3
_FRAME_SECONDS = 0.03
_AROUND = 150  # frames on each side, that set the level and each band's mean
_RANGE = 1e-6  # of the level, under which all is silence
_STRETCH_FRAMES = 3000
LARGEST_OUTPUT = 30


def stft_of(design: Design) -> Stft:
    return Stft(design.frame, design.frame // OVERLAP)


def mel_filters(rate: int, frame: int, bands: int) -> np.ndarray:
    """(bins, bands) triangles that each add up to 1. A model stores them, since librosa is slow to load."""
    import librosa

    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Empty filters")
        return librosa.filters.mel(sr=rate, n_fft=frame, n_mels=bands, fmin=60, htk=True, norm=1).T


def recogniser_design(rate: int, outputs: int) -> Design:
    """Patch atoms are shared by all places in frequency. Full-band ones then hear 0.2 s each way."""
    grids = {
        CUES: Grid(1, BANDS // 2, 2 * CUES_PER_BAND),
        "patch": Grid(1, BANDS // 2, 32),
        "group": Grid(STRIDE, BANDS // 4, 48),
        "wide": Grid(STRIDE, 1, 192),
        STATES: Grid(STRIDE, 1, outputs),
    }
    steps = (
        Step("patch", (Link(CUES, times=5, places=3),)),
        Step("group", (Link("patch", times=3, places=3),)),
        Step("group", (Link("group", places=3),)),
        Step("wide", (Link("group"),)),
        *(Step("wide", (Link("wide", times=3),)) for _ in range(5)),
        Step(STATES, (Link("wide"),), linear=True),
    )
    return Design(Stft.lasting(_FRAME_SECONDS, rate, OVERLAP).size, (1,) * BANDS, False, grids, steps)


def powers_of(signal: np.ndarray, stft: Stft) -> np.ndarray:
    """(frames, bins), with frame n centred in hop n. Treble is raised over the bass's leaks."""
    unit = signal / (np.abs(signal).max(initial=0) or 1)
    raised = np.r_[unit[:1] * 0, unit[1:] - 0.97 * unit[:-1]].astype(np.float32)
    return np.square(np.abs(stft.forward(raised)[1:-1]))


def cues_of(bands: np.ndarray) -> np.ndarray:
    """(frames, bands) of power to (frames, bands, 2): against the loudest nearby, and the band's own mean."""
    level = running(np.maximum, running_mean(bands.mean(axis=1), 2), _AROUND)[:, None]
    logs = np.log(bands / (level + np.float32(1e-30)) + np.float32(_RANGE))
    return np.stack([logs / 3 + 2, (logs - running_mean(logs, _AROUND)) / 2], axis=-1)


def resampled(recording: Recording, rate: int) -> Iterator[np.ndarray]:
    """Blocks of one channel."""
    stream = soxr.ResampleStream(recording.rate, rate, 1) if recording.rate != rate else None
    for samples, _, _ in stretches(recording.blocks(), 30 * recording.rate // recording.channels + 1, 0):
        yield stream.resample_chunk(mono(samples)) if stream else mono(samples)
    if stream:
        yield stream.resample_chunk(np.zeros(0, np.float32), last=True)


def state_scores(recording: Recording, model: Recogniser, threads: int | None) -> Iterator[np.ndarray]:
    """The coder's (rows, outputs), a stretch at a time. A row lasts STRIDE frames."""
    design, stft = model.coder.design, stft_of(model.coder.design)
    row = STRIDE * stft.hop

    def scored(stretch: Stretch) -> np.ndarray:
        samples, own, _ = stretch
        bands = powers_of(samples, stft) @ model.filters
        cues = cues_of(mirrored(bands, 0, -len(bands) % STRIDE))
        outputs = take_steps(design, model.coder.weights, cues[None], NUMPY)[STATES][0, :, 0]
        return outputs[own.start // row : -(-own.stop // row)].clip(-LARGEST_OUTPUT, LARGEST_OUTPUT)

    margin = whole(design.reach + 2 * _AROUND + 2 * OVERLAP, STRIDE) * stft.hop
    parts = stretches(resampled(recording, model.coder.rate), _STRETCH_FRAMES * stft.hop, margin)
    return ordered_map(scored, parts, threads)
