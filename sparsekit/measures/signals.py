"""How close an estimate is to a reference recording."""

import itertools
import math
from typing import NamedTuple

import numpy as np

from sparsekit.errors import SparsekitError
from sparsekit.transforms.blocks import Recording, stretches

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


def compare(reference: Recording, estimate: Recording) -> Comparison:
    """One pass over both. SI-SDR follows Le Roux and others, "SDR: half-baked or well done?" (2019)."""
    if (reference.rate, reference.channels) != (estimate.rate, estimate.channels):
        raise SparsekitError(
            f"the estimate has {estimate.channels} channel(s) at {estimate.rate} Hz, and the reference "
            f"{reference.channels} at {reference.rate} Hz: convert one to match"
        )
    segment = max(1, round(SEGMENT_SECONDS * reference.rate))
    size = segment * math.ceil(_STRETCH_SAMPLES / reference.channels / segment)
    streams = [(part.samples for part in stretches(each.blocks(), size, 0)) for each in (reference, estimate)]
    lengths = np.zeros(2, int)
    signal = error = segment_total = segment_count = 0.0
    # The triangle of a running QR gives the estimate's part outside the reference without cancellation.
    triangle = np.zeros((2, 2))
    for wanted, found in itertools.zip_longest(*streams, fillvalue=np.empty(0)):
        lengths += len(wanted), len(found)
        if lengths[0] != lengths[1]:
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
            f"the estimate has {lengths[1]} samples, and the reference {lengths[0]}: align them and trim one"
        )
    if not signal:
        return Comparison(math.nan, math.nan, math.nan)
    along, outside = triangle[:, 1] ** 2
    si_sdr = -math.inf if not along else _decibels(along, outside if error else 0)
    return Comparison(_decibels(signal, error), si_sdr, float(segment_total / segment_count))
