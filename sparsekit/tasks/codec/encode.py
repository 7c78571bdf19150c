"""Encode a whole recording over a union of MDCTs, to an SNR or to a bitrate.

One threshold holds for the whole recording, so atoms go wherever they lower the error most. It falls round by
round, by a part of the distance that is left, and the last rounds settle it on the target.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from sparsekit.errors import SparsekitError
from sparsekit.models.code import Code
from sparsekit.models.layouts import MdctUnion
from sparsekit.models.packing import pack, quantise
from sparsekit.models.shelf import Shelf
from sparsekit.tasks.codec.decomposition import Decomposition, Seconds
from sparsekit.tasks.codec.mdct_pursuit import Rule, garrote, hard
from sparsekit.transforms.blocks import Recording


class Effort(NamedTuple):
    hops: tuple[int, ...]  # at 44.1 kHz
    descent: int  # rounds in which the threshold falls
    settling: int  # rounds after those


EFFORTS = {
    "fast": Effort((4096, 512, 64), 6, 2),
    "normal": Effort((8192, 2048, 512, 128, 32), 10, 3),
    "best": Effort((8192, 4096, 2048, 1024, 512, 256, 128, 64, 32), 40, 6),
}
DEFAULT_SNR, HIGHEST_SNR = 30.0, 100.0
# By default every second keeps this SNR, down to this share of the loudest one's energy.
_SECOND_SNR, _QUIETEST = 10.0, 1e-6
_FIRST_DEVIATIONS, _MOST_QUIET_ROUNDS = 6, 12
# How the error, and the number of atoms, follow the threshold on most audio: as these powers of it.
ERROR_POWER, _COUNT_POWER = 1.4, 0.75
_BITS_PER_ATOM = 8.0
# The hard threshold that leaves the same error as a garrote, as a share of the garrote's.
_HARD_SHARE = 0.85
# The most that the threshold's logarithm falls in the planned rounds. A farther target gets more of them.
_PLANNED_FALL = 8.0
# Long atoms spill error into frames that once offered nothing, so all are seen again after such a fall.
_FALL_BETWEEN_LOOKS = 50
_WORDS_PER_PIECE = 3  # its counts of atoms and of words, and its turn

type Report = Callable[[float], None]


def error_allowed(snr: float) -> float:
    """The share of the energy that a code may miss, less a little for the rounding in its decoding."""
    if not 0 < snr <= HIGHEST_SNR:
        raise SparsekitError(f"the SNR must be above 0 and at most {HIGHEST_SNR:g} dB, not {snr}")
    return 0.9999 * 10 ** (-snr / 10) - 1e-12


def encode_to_snr(
    recording: Recording, snr: float | None, effort: str, threads: int | None, report: Report = lambda _: None
) -> Code:
    """With no `snr` it is DEFAULT_SNR, and quiet passages are kept too."""
    share = error_allowed(DEFAULT_SNR if snr is None else snr)
    pursuit = _Pursuit(recording, effort, threads, report)
    state = pursuit.state
    if state.energy:
        goal = share * state.energy
        energies = state.errors_by_second() if snr is None else None
        pursuit.descend(lambda: _change(state.error, goal, ERROR_POWER))
        pursuit.settle(hard, lambda: _change(state.error, goal, ERROR_POWER), safe=-1)
        if energies is not None:
            pursuit.keep_quiet_seconds(energies, goal)
    return pursuit.code(step=0.0)


def encode_to_bitrate(
    recording: Recording,
    kbps: float,
    effort: str,
    threads: int | None,
    report: Report = lambda _: None,
    header_bytes: int = 0,
) -> Code:
    """`header_bytes` is what the file needs beside its atoms."""
    if not 0 < kbps < math.inf:
        raise SparsekitError(f"the bitrate must be above 0 kbit/s, not {kbps}")
    pursuit = _Pursuit(recording, effort, threads, report)
    state = pursuit.state
    if not state.energy:
        return pursuit.code(step=1.0)
    total = kbps * 1000 * state.length / recording.rate
    budget = total - 8 * header_bytes - 32 * _WORDS_PER_PIECE * len(state)
    budget = max(budget, total / 10)  # in a very short file, keeping to the rate would leave no sound
    least_error = error_allowed(HIGHEST_SNR) * state.energy

    def change(bits: float) -> float:
        # Bits to spare are left unspent once the code is as exact as its numbers can be.
        exact = min(0.0, _change(state.error, least_error, ERROR_POWER))
        return max(-_change(bits, budget, _COUNT_POWER), exact)

    def packed_bits() -> int:
        return 32 * sum(len(pack(piece, pursuit.threshold)) for piece in state.pieces())

    pursuit.descend(lambda: change(_BITS_PER_ATOM * state.count))
    pursuit.settle(_quantiser, lambda: change(packed_bits()), safe=1)
    return pursuit.code(step=pursuit.threshold)


def _quantiser(step: float) -> Rule:
    return Rule(step, lambda values: quantise(values, step))


def _change(now: float, goal: float, power: float) -> float:
    """The logarithm of the factor that takes a quantity to its goal, when it follows that power of it."""
    return math.log(goal / max(now, goal * 1e-9)) / power


class _Pursuit:
    """Steers the threshold. A `change` function says how far its logarithm seems to be from the target."""

    def __init__(self, recording: Recording, effort: str, threads: int | None, report: Report) -> None:
        if effort not in EFFORTS:
            raise SparsekitError(f"there is no effort {effort!r}: choose from {', '.join(EFFORTS)}")
        self._recording, self._effort, self._report = recording, EFFORTS[effort], report
        union = MdctUnion.suiting(recording.rate, recording.channels, self._effort.hops)
        self.state = Decomposition(recording, union, threads)
        # No coefficient is much above the root of the loudest frame's energy.
        self.threshold = self._last_look = math.sqrt(self.state.loudest) / 2

    def _refine(self, rule: Callable[[float], Rule], thorough: bool = False) -> None:
        if thorough := thorough or self.threshold * _FALL_BETWEEN_LOOKS < self._last_look:
            self._last_look = self.threshold
        self.state.refine(rule(self.threshold), thorough)

    def descend(self, change: Callable[[], float]) -> None:
        left, steepest = self._effort.descent, _PLANNED_FALL / self._effort.descent
        while left and (distance := change()) < 0:
            # Early rounds are coarse and late ones fine. A far target takes more rounds, not longer steps.
            step = distance * min(1, 1.5 / (left + 0.5))
            left -= step >= -steepest
            self.threshold *= math.exp(max(step, -steepest))
            self._refine(garrote)
            self._report(1 - (left + self._effort.settling) / (self._effort.descent + self._effort.settling))
        self.threshold *= _HARD_SHARE

    def settle(self, rule: Callable[[float], Rule], change: Callable[[], float], safe: int) -> None:
        """End at the target, or a little past it in the `safe` direction of the threshold."""
        self._refine(rule)
        for _ in range(self._effort.settling - 1):
            self.threshold *= math.exp(max(-0.5, min(change(), 0.5)))
            self._refine(rule)
        push = 0.004
        while safe * (distance := change()) > 0:
            self.threshold *= math.exp(distance + safe * push)
            self._refine(rule, push > 0.02)
            push = min(2 * push, 0.5)
        self._report(1.0)

    def keep_quiet_seconds(self, energies: np.ndarray, goal: float) -> None:
        """Lower the threshold in each second that sounds and has too low an SNR. The whole keeps `goal`."""
        state, scales = self.state, np.ones(1, np.float32)
        # A little under, for the rounding in the decoding.
        allowed, sounds = 0.999 * energies * 10 ** (-_SECOND_SNR / 10), energies > _QUIETEST * energies.max()
        # Where nothing has been taken yet, the threshold may be any distance above the sound.
        reachable = _FIRST_DEVIATIONS * np.sqrt(energies / self._recording.rate / self._recording.channels)
        for _ in range(_MOST_QUIET_ROUNDS):
            errors = state.errors_by_second()
            is_short, is_whole_short = (errors > allowed) & sounds, state.error > goal
            if not is_short.any() and not is_whole_short:
                return
            falls = 0.92 * np.maximum(allowed / (errors + 1e-300), 0.3) ** (1 / ERROR_POWER)
            lowered = np.minimum(scales * falls, reachable / self.threshold)
            scales = np.where(is_short, lowered, scales).astype(np.float32)
            self.threshold *= 0.98 if is_whole_short else 1
            state.refine(hard(self.threshold), seconds=Seconds(scales, is_short | is_whole_short))

    def code(self, step: float) -> Code:
        state, recording = self.state, self._recording
        pieces = Shelf(state.pieces())
        return Code(recording.rate, recording.channels, state.length, state.union, pieces, step, state.dtype)
