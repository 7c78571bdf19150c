"""`compare` on arrays."""

from numpy.typing import ArrayLike

from sparsekit.api.arrays import as_recording
from sparsekit.measures import signals


def compare(
    reference: ArrayLike, estimate: ArrayLike, rate: int, *, align: bool = False
) -> signals.Comparison:
    """SNR, SI-SDR and segmental SNR in dB, of audio as (samples,) or (samples, channels).

    `align` takes out the estimate's delay, and trims both to what they share.

    >>> round(compare([1.0, -1.0], [0.9, -0.9], 16000).snr_db)
    20
    """
    return signals.compare(as_recording(reference, rate), as_recording(estimate, rate), align)
