"""Find clicks and crackle as a second sparse layer beside the music.

The music is sparse in time and frequency: it has a variance in each cell of a spectrogram. The ticks are
sparse in time: they have a variance in each sample, which is nearly always zero. Each round takes the first
from what the ticks leave, and then solves for the ticks and their variances by reweighted least squares.
"""

import numpy as np
import soxr
from numpy.lib.stride_tricks import sliding_window_view

from sparsekit.measures.bandwidth import bandwidth
from sparsekit.transforms.smoothing import smoothed
from sparsekit.transforms.stft import Stft
from sparsekit.transforms.tracking import joined, running, running_mean, runs

_USUAL_RATES = (8000, 11025, 16000, 22050, 24000, 32000, 44100, 48000)
_HIGHEST_HZ = 24_000
_FRAME_SECONDS = 0.046
_BLOCK_SECONDS = 0.0015  # the ticks in a block are solved together
_ROUNDS, _FINDING_ROUNDS, _REFINEMENTS = 8, 5, 2
_RANGE = 1e-5  # of a frame's mean power, under which no cell counts as quieter
# A tick stands this many deviations over the surprises around it, at a sensitivity of 1.
_THRESHOLD = 5.0
_NEIGHBOURS = 16  # blocks on each side
# It is measured against this rank among their peaks. The high one holds two pulses of even a deep voice.
# Where that finds many ticks there is crackle, whose ticks would hide each other, and the low one takes over.
_LONE_RANK, _CRACKLE_RANK = 0.88, 0.5
_CRACKLE_PER_SECOND = 5
_ONSET = 2.5  # the rise in the treble's level, over 9 ms, that marks the start of a note
_THUMP, _THUMP_BLOCKS = 1.8, 15  # the same in the bass, for a kick drum
_BEATER_SECONDS = 0.0002  # what lasts longer rings
# A rattle's treble is this much louder than some nearby. In one, a tick's edge must stand this far out.
_STRUCK, _RATTLE_BLOCKS, _RATTLE = 3.0, 30, 12.0
# The sound after a drum's attack is this much more surprising than the sound before. After a tick it is not.
_RINGING = 2.0
# No attack stands this far over the sound that it starts, so those signs spare nothing that does: in its
# block's treble, in its surprise, and in its edge.
_OVER_ONSET, _OVER_RINGING, _OVER_THUMP = 4.0, 10.0, 40.0
_LEAST_SHARE = 0.004  # of the sound's level, under which a tick is masked, or is rounding
_SPREAD = 30.0
# A variance spreads over one such part of a block. The sharp one suits digital clicks, which are few, and the
# blunt one a disc's crackle.
_SHARPNESS, _SHARP_PER_SECOND = (100, 50), (5, 10)


def find_ticks(signal: np.ndarray, rate: int, sensitivity: float = 1) -> np.ndarray:
    """What to subtract from one channel. It is exactly zero away from the ticks."""
    if (
        len(signal) < _FRAME_SECONDS * rate
        or rate < _USUAL_RATES[0] // 2
        or not (peak := np.abs(signal).max())
    ):
        return np.zeros_like(signal)
    unit = (signal / peak).astype(np.float32)
    top = min(bandwidth(unit, rate), _HIGHEST_HZ)
    # A click that was resampled is one sample again at the rate that it came from.
    own_rate = min(rate, next(each for each in _USUAL_RATES if each >= 1.98 * top))
    if own_rate == rate:
        return _ticks(unit, rate, top, sensitivity).astype(signal.dtype) * peak
    ticks = _ticks(soxr.resample(unit, rate, own_rate), own_rate, 0.93 * top, sensitivity)
    raised = np.resize(soxr.resample(np.pad(ticks, (0, 2)), own_rate, rate), len(signal))
    near = running(np.logical_or, ticks != 0, 40)[np.arange(len(signal)) * own_rate // rate - 1]
    return (raised * near).astype(signal.dtype) * peak


def _ticks(signal: np.ndarray, rate: int, top: float, sensitivity: float) -> np.ndarray:
    stft, size = Stft.lasting(_FRAME_SECONDS, rate), 2 * max(8, round(_BLOCK_SECONDS * rate / 2))
    # Blocks shift by half in turn, so that no tick is always cut in two.
    length, padding = len(signal), (size, 2 * size - len(signal) % size)
    signal = np.pad(signal, padding)
    ticks, variances = np.zeros((2, len(signal)), np.float32)
    heard = np.fft.rfftfreq(stft.size, 1 / rate) <= top
    least = (
        _LEAST_SHARE / sensitivity * np.sqrt(running_mean(np.mean(signal.reshape(-1, size) ** 2, axis=1), 16))
    )
    rank = _LONE_RANK
    for turn in range(_ROUNDS):
        spectrogram = stft.forward(signal - ticks)
        power = smoothed(np.square(np.abs(spectrogram)), [0.5], [0.5])
        precision = heard / (power + _RANGE * power.mean(axis=1, keepdims=True) + np.float32(1e-14))
        # What the sound on both sides fails to predict, and the same for a lone sample, at each lag.
        surprise = stft.inverse(spectrogram * precision, len(signal))
        couplings = np.fft.irfft(precision, stft.size)[:, :size]
        if turn < _FINDING_ROUNDS:
            own = np.interp(np.arange(len(signal)) / stft.hop, np.arange(len(couplings)), couplings[:, 0])
            sizes = np.abs(surprise / own)
            sizes[
                (sizes < least.repeat(size) / _SPREAD**0.5) | _is_onset(signal - ticks, size, sensitivity)
            ] = 0
            sizes[: 2 * size] = sizes[length:] = 0  # the recording's own ends are abrupt, and are no ticks
            is_tick = (sizes > 0) & _stands_out(surprise / np.sqrt(own), size, rank, sensitivity)
            if not turn:
                per_second = len(runs(is_tick.reshape(-1, size).any(axis=1))) * rate / length
                rank = _CRACKLE_RANK if per_second > _CRACKLE_PER_SECOND else _LONE_RANK
                sharpness = float(np.interp(per_second, _SHARP_PER_SECOND, _SHARPNESS))
            sizes *= is_tick
            variances = np.maximum(
                variances, _SPREAD * running_mean(sizes.astype(np.float32) ** 2, size // 16)
            )
        if not variances.any():
            break
        shift = turn % 2 * size // 2
        blocks = [each[shift : len(each) - shift].reshape(-1, size) for each in (ticks, variances, surprise)]
        frames = (shift + size // 2 + size * np.arange(len(blocks[0]))) / stft.hop
        _solve(blocks[0], blocks[1], blocks[2], couplings, frames, sharpness)
    _spare_drums(ticks, signal - ticks, size, rate)
    strong = running(np.logical_or, np.abs(ticks) > least.repeat(size), size // 4)
    return (ticks * strong)[size : size + length]


def _stands_out(surprise: np.ndarray, size: int, rank: float, sensitivity: float) -> np.ndarray:
    """Which samples are ticks, and not noise, the pulses of a voice or the attack of a drum."""
    sizes = np.abs(surprise).reshape(-1, size)
    peaks = np.pad(sizes.max(axis=1), _NEIGHBOURS, "reflect")
    around = sliding_window_view(peaks, 2 * _NEIGHBOURS + 1)
    # The largest of a block of Gaussian samples is about 2.4 deviations.
    usual = np.sort(around)[:, int(rank * 2 * _NEIGHBOURS)] / 2.4
    before, after = (
        np.sort(side)[:, 2]
        for side in (
            around[:, _NEIGHBOURS - 7 : _NEIGHBOURS - 1],
            around[:, _NEIGHBOURS + 2 : _NEIGHBOURS + 8],
        )
    )
    bars = np.maximum(usual * _THRESHOLD / sensitivity**0.5, np.maximum(before, after) * _RINGING)
    rings = after >= _RINGING * sensitivity * before
    return (sizes > np.maximum(bars, rings * _OVER_RINGING * after)[:, None]).ravel()


def _is_onset(signal: np.ndarray, size: int, sensitivity: float) -> np.ndarray:
    """Whether the treble is far louder just after each sample than just before."""
    treble = np.mean(np.diff(signal, prepend=0).reshape(-1, size) ** 2, axis=1)
    sides = np.sort(sliding_window_view(np.pad(treble, 7, "edge"), 6))
    before, after = sides[: len(treble)], sides[9:]
    rises = after[:, 2] > _ONSET**2 * sensitivity * before[:, 2]
    return (rises & (treble < _OVER_ONSET**2 * after[:, -1])).repeat(size)


def _spare_drums(ticks: np.ndarray, sound: np.ndarray, size: int, rate: int) -> None:
    """Parts of a drum's sound are like ticks. But they ring, and lie before a thump or within a rattle."""
    bass = np.pad(running_mean(sound.reshape(-1, size).mean(axis=1), 1) ** 2, _THUMP_BLOCKS + 2, "edge")
    sides = np.mean(sliding_window_view(bass, _THUMP_BLOCKS), axis=1)
    thumps = sides[_THUMP_BLOCKS + 5 :] > _THUMP**2 * sides[: -_THUMP_BLOCKS - 5]
    thumps = running(np.logical_or, thumps, 3)
    treble = running_mean(np.mean(np.diff(sound, prepend=0).reshape(-1, size) ** 2, axis=1), 3)
    rattles = treble > _STRUCK**2 * running(np.minimum, treble, _RATTLE_BLOCKS)
    for start, end in tick_spans(ticks, rate):
        power = ticks[start:end].astype(float) ** 2
        if power.sum() ** 2 > max(_BEATER_SECONDS * rate, 4) * np.sum(power**2):
            block, edge = start // size, np.abs(np.diff(ticks[start:end])).max()
            most = _OVER_THUMP if thumps[block] else _RATTLE if rattles[block] else 0
            if edge**2 < most**2 * treble[block]:
                ticks[start:end] = 0


def _solve(
    ticks: np.ndarray,
    variances: np.ndarray,
    surprise: np.ndarray,
    couplings: np.ndarray,
    frames: np.ndarray,
    sharpness: float,
) -> None:
    """Renew, in place, the ticks and variances of each (block, sample). A block lies at one of `frames`."""
    lags = np.arange(ticks.shape[1])
    spreading = np.exp(-np.abs(lags - lags[:, None]) * (sharpness / len(lags)))
    spreading /= spreading.sum(axis=1).max()
    active = np.flatnonzero(variances.any(axis=1))
    for some in np.split(active, range(256, len(active), 256)):
        earlier, part = np.divmod(frames[some], 1)
        first, second = (couplings.take(earlier.astype(int) + step, 0, mode="clip") for step in (0, 1))
        # The frames overlap as squared sines.
        later = np.sin(np.pi / 2 * part)[:, None] ** 2
        matrices = (first * (1 - later) + second * later)[:, np.abs(lags - lags[:, None])]
        pull = surprise[some, :, None] + matrices @ ticks[some, :, None]
        spread = variances[some].astype(float)
        for _ in range(_REFINEMENTS):
            scales = np.sqrt(spread)[..., None]
            system = scales * matrices * scales.mT + np.eye(len(lags))
            found = (scales * np.linalg.solve(system, scales * pull))[..., 0]
            spread = 2 * found**2 @ spreading
            spread *= spread > 1e-5 * spread.max(axis=1, keepdims=True)
        ticks[some], variances[some] = found, spread


def tick_spans(ticks: np.ndarray, rate: int) -> np.ndarray:
    """The start and end of each click."""
    return joined(runs(ticks != 0), rate / 2000)
