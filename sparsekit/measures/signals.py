"""How close an estimate is to a reference recording."""

import itertools
import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from sparsekit.errors import SparsekitError
from sparsekit.transforms.blocks import Recording, stretches
from sparsekit.transforms.opening import Centred, peeked

SEGMENT_SECONDS = 0.03
# The usual limits on a segment's SNR, so that neither pauses nor perfect segments rule the mean.
SEGMENT_DECIBELS = (-10, 35)
_STRETCH_SAMPLES = 1 << 18


class Comparison(NamedTuple):
    """In dB, over all channels together. Equal signals give infinity, and a silent reference NaN."""

    snr_db: float
    si_sdr_db: float
    segmental_snr_db: float


def _decibels(signal: float, error: float) -> float:
    with np.errstate(divide="ignore", invalid="ignore"):
        return float(10 * np.log10(np.float64(signal) / error))


def compare(reference: Recording, estimate: Recording, align: bool = False) -> Comparison:
    """One pass over both. SI-SDR follows Le Roux and others, "SDR: half-baked or well done?" (2019).

    A DC offset counts for nothing. `align` takes out the estimate's delay, and trims both to what they share.
    """
    if (reference.rate, reference.channels) != (estimate.rate, estimate.channels):
        raise SparsekitError(
            f"the estimate has {estimate.channels} channel(s) at {estimate.rate} Hz, and the reference "
            f"{reference.channels} at {reference.rate} Hz: convert one to match"
        )
    segment = max(1, round(SEGMENT_SECONDS * reference.rate))
    size = segment * math.ceil(_STRETCH_SAMPLES / reference.channels / segment)
    both = Centred(reference), Centred(estimate)
    blocks = _aligned(*both) if align else [each.blocks() for each in both]
    streams = [(part.samples for part in stretches(each, size, 0)) for each in blocks]
    lengths = np.zeros(2, int)
    signal = error = segment_total = segment_count = 0.0
    # The triangle of a running QR gives the estimate's part outside the reference without cancellation.
    triangle = np.zeros((2, 2))
    for wanted, found in itertools.zip_longest(*streams, fillvalue=np.empty(0)):
        if align:
            wanted, found = wanted[: len(found)], found[: len(wanted)]
        lengths += len(wanted), len(found)
        if lengths[0] != lengths[1] or not len(wanted):
            continue
        wanted, wrong = wanted.astype(float), np.subtract(found, wanted, dtype=float)
        starts = np.arange(0, len(wanted), segment)
        signals, errors = (np.add.reduceat(np.vecdot(part, part), starts) for part in (wanted, wrong))
        signal, error = signal + signals.sum(), error + errors.sum()
        with np.errstate(divide="ignore", over="ignore"):
            ratios = 10 * np.log10(signals[signals > 0] / errors[signals > 0])
        segment_total += ratios.clip(*SEGMENT_DECIBELS).sum()
        segment_count += len(ratios)
        columns = np.column_stack([wanted.ravel(), found.ravel()])
        triangle = np.asarray(np.linalg.qr(np.vstack([triangle, columns]), "r"))
    if lengths[0] != lengths[1]:
        raise SparsekitError(
            f"the estimate has {lengths[1]} samples, and the reference {lengths[0]}: give --align"
        )
    if not signal:
        return Comparison(math.nan, math.nan, math.nan)
    along, outside = triangle[:, 1] ** 2
    si_sdr = -math.inf if not along else _decibels(along, outside if error else 0)
    return Comparison(_decibels(signal, error), si_sdr, float(segment_total / segment_count))


def _aligned(reference: Recording, estimate: Recording) -> list[Iterator[np.ndarray]]:
    """The blocks of each, from where their openings are most alike."""
    (first, wanted), (second, found) = peeked(reference), peeked(estimate)
    size = 1 << (len(first) + len(second)).bit_length()
    product = np.fft.rfft(second, size, axis=0) * np.fft.rfft(first, size, axis=0).conj()
    delay = int(np.fft.irfft(product.sum(axis=1), size).argmax()) if len(first) and len(second) else 0
    delay -= size * (delay >= len(second) > 0)
    return [_skipping(wanted, max(0, -delay)), _skipping(found, max(0, delay))]


def _skipping(blocks: Iterator[np.ndarray], count: int) -> Iterator[np.ndarray]:
    for block in blocks:
        yield block[count:]
        count = max(0, count - len(block))
