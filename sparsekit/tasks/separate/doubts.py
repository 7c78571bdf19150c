"""Say when one dictionary was set against a sound of its own kind, where it gains next to nothing."""

from collections.abc import Iterator

import numpy as np

from sparsekit.deep.estimate import Hearing
from sparsekit.errors import Warn
from sparsekit.models.deep_coder import DeepCoder
from sparsekit.transforms.blocks import at_unit_peak

_SECONDS, _LOWEST_RATE = 10, 8000
_MOSTLY = 0.5
_AUDIBLE = 0.03  # of the other part's power


def doubted(blocks: Iterator[np.ndarray], rate: int, model: DeepCoder, warn: Warn) -> Iterator[np.ndarray]:
    """Passes on blocks of (samples, 2 parts, channels). The speech model judges the first that has sound."""
    is_judged = rate < _LOWEST_RATE
    for block in blocks:
        parts = block[: _SECONDS * rate].mean(axis=2, dtype=float).T
        if not is_judged and (powers := parts.var(axis=1)).all():
            is_judged = True
            voice, music = np.min([_kinds_in(part, rate, model) for part in parts], axis=0)
            if max(voice, music) > _MOSTLY and powers.min() > _AUDIBLE * powers.max():
                kind = "speech" if voice > music else "music"
                warn(
                    f"both parts are mostly {kind}, and one dictionary gains only about 1 dB against other "
                    f"{kind}: if there is some, give it a dictionary too"
                )
        yield block


def _kinds_in(signal: np.ndarray, rate: int, model: DeepCoder) -> tuple[float, float]:
    """The shares of its power that are voice, and music."""
    hearing = Hearing(at_unit_peak(signal[:, None])[0], slice(0, len(signal)), rate, model)
    kept, voice = hearing.estimate.kept, hearing.estimate.voice
    whole, both, spoken = (
        hearing.power_through(gains).sum() for gains in (np.ones_like(kept), kept, kept * voice)
    )
    return spoken / (whole + 1e-30), (both - spoken) / (whole + 1e-30)
