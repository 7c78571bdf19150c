"""Integrated loudness (ITU-R BS.1770), by FFmpeg's filter, and the true peak."""

import math
from collections.abc import Iterable
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np

from sparsekit.transforms.blocks import stretches
from sparsekit.transforms.peaks import REACH, true_peaks

_GATE_LUFS = -70  # what the filter gives when nothing sounds
_MOST_CHANNELS = 64
_LOWEST_RATE = 8000


class Loudness(NamedTuple):
    """`lufs` is None for silence and for less than 0.4 s. `true_peak` is 1 at full scale."""

    lufs: float | None
    true_peak: float


def loudness(blocks: Iterable[np.ndarray], rate: int, channels: int, gain: float = 1) -> Loudness:
    """Of the audio at this gain, in one pass."""
    meter = _Meter(rate, channels) if channels <= _MOST_CHANNELS and rate >= _LOWEST_RATE else None
    peak = 0.0
    for samples, own, _ in stretches(blocks, max(rate // 10, (1 << 17) // channels), REACH):
        peak = max(peak, float(true_peaks(samples)[own].max()))
        if meter:
            meter.add(samples[own] * gain)
    return Loudness(meter.finish() if meter else None, peak * gain)


def decibels(size: float) -> float | None:
    return 20 * math.log10(size) if size else None


class _Meter:
    def __init__(self, rate: int, channels: int) -> None:
        import av.filter

        # Six channels count as 5.1, whose bass is left out. Others count alike.
        self._layout = {1: "mono", 2: "stereo", 6: "5.1"}.get(channels, f"{channels} channels")
        self._rate, self._lufs, self._count = rate, float(_GATE_LUFS), 0
        self._graph: Any = av.filter.Graph()
        source = self._graph.add_abuffer(
            sample_rate=rate, format="dbl", layout=self._layout, time_base=Fraction(1, rate)
        )
        meter = self._graph.add("ebur128", "metadata=1:framelog=quiet")
        self._graph.link_nodes(source, meter, self._graph.add("abuffersink")).configure()

    def add(self, samples: np.ndarray) -> None:
        import av

        frame = av.AudioFrame.from_ndarray(
            np.ascontiguousarray(samples, float).reshape(1, -1), "dbl", self._layout
        )
        frame.sample_rate, frame.pts = self._rate, self._count
        self._count += len(samples)
        self._push(frame)

    def finish(self) -> float | None:
        self._push(None)
        return self._lufs if self._lufs > _GATE_LUFS else None

    def _push(self, frame: Any) -> None:
        self._graph.push(frame)
        while True:
            try:
                self._lufs = float(self._graph.pull().metadata.get("lavfi.r128.I", self._lufs))
            except BlockingIOError, EOFError:
                return
