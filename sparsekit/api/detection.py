"""`detect` on arrays."""

from numpy.typing import ArrayLike

from sparsekit.api.arrays import as_recording
from sparsekit.io.stored.deep_coders import load_deep_coder
from sparsekit.io.stored.dictionaries import Dictionaries, named_spectra
from sparsekit.tasks.detect.detector import Detector
from sparsekit.tasks.detect.timeline import Event


def detect(
    audio: ArrayLike,
    rate: int,
    dictionaries: Dictionaries = (),
    *,
    threshold: float = Detector.threshold,
    min_gap: float = Detector.min_gap,
    min_duration: float = Detector.min_duration,
    threads: int | None = None,
) -> list[Event]:
    """When each dictionary's sound, or with none "speech", goes on in (samples,) or (samples, channels).

    Events are (start, end, label) in seconds. Those labelled "overlap" mark where two or more sound at once.
    Each also has a `.score` from 0 to 1, and a band from `.low_hz` to `.high_hz`.
    Gaps of up to `min_gap` are closed, and then events shorter than `min_duration` are dropped.

    >>> calls = detect(dawn, 48000, ["wren.npz"])
    """
    model = named_spectra(dictionaries) or load_deep_coder("speech")
    detector = Detector(model, threshold, min_gap, min_duration)
    return detector.events(as_recording(audio, rate), threads)[0]
