"""Follow the size and phase of each line of a hum, so that it can be subtracted from under the music.

A line is shifted down to 0 Hz and averaged over seconds, in which moments where music covers it count for
little. That is a notch a fraction of a hertz wide. The lines share one phase, which is followed through wow.
"""

import numpy as np

from sparsekit.transforms.framing import frame, overlap_add
from sparsekit.transforms.tracking import running, running_mean

_HOP_SECONDS, _OVERLAP = 0.05, 4
# In hops on each side.
_STEADY, _COVERED, _WOW = 30, 3, 2
_LINES_FOR_PHASE = (3, 8, 80)  # in turn: higher ones are finer, but would slip a cycle on their own
_LEAST_ERROR = 0.02  # of a line's power
_REWEIGHTINGS = 3


def follow(
    signal: np.ndarray, rate: int, times: np.ndarray, hertz: np.ndarray, limits: np.ndarray
) -> np.ndarray:
    """The hum's samples. At each of `times` it has about this frequency, and lines of at most `limits`."""
    hop, usual = round(_HOP_SECONDS * rate), float(np.median(hertz))
    numbers, lags = np.arange(1, limits.shape[1] + 1), np.arange(-_OVERLAP // 2 * hop, _OVERLAP // 2 * hop)
    waves = np.exp(-2j * np.pi * usual / rate * np.outer(lags, numbers)).astype(np.complex64)
    window = _hann(len(lags))
    # Frame n is centred on sample n * hop, and the ends allow for what they lack.
    frames, shares = (frame(each, len(lags), hop)[1:-1] for each in (signal, np.ones_like(signal)))
    heard = (frames @ (waves * window[:, None]).view(np.float32)).view(np.complex64)
    heard = heard * (2 / (shares @ window + 1e-9))[:, None]
    moments = np.arange(len(heard)) * hop / rate
    phase = 2 * np.pi * hop / rate * np.cumsum(np.interp(moments, times, hertz))
    for count in _LINES_FOR_PHASE:
        lines, own = heard[:, :count] * np.exp(-1j * np.outer(phase, numbers[:count])), numbers[:count]
        steady, trust = _steady(lines, 2 * _STEADY)
        pull, firmness = (trust * (lines * steady.conj()).imag) @ own, (trust * np.abs(steady) ** 2) @ own**2
        phase += running_mean(pull, _WOW) / (running_mean(firmness, _WOW) + 1e-30)
    turns = np.exp(1j * np.outer(phase, numbers))
    steady = _steady(heard / turns, _STEADY)[0]
    # A hum that stops must not be put back, upside down.
    allowed = np.stack([np.interp(moments, times, each) for each in limits.T], axis=1)
    allowed = np.minimum(allowed, 1.3 * running_mean(np.abs(heard), _WOW))
    values = (steady * np.minimum(1, allowed / (np.abs(steady) + 1e-30)) * turns).astype(np.complex64)
    pieces = values.view(np.float32) @ waves[len(lags) // 2 - hop :][: 2 * hop].view(np.float32).T
    return overlap_add(pieces * _hann(2 * hop), hop, len(signal))


def _hann(size: int) -> np.ndarray:
    return np.hanning(size + 1)[:-1].astype(np.float32)


def _steady(lines: np.ndarray, reach: int) -> tuple[np.ndarray, np.ndarray]:
    """The slowly changing part of (hops, lines), and how far each hop can be trusted."""
    steady = running_mean(lines, reach)
    for _ in range(_REWEIGHTINGS):
        errors = running_mean(np.abs(lines - steady) ** 2, _COVERED)
        # By the line's greatest power nearby, or the silence after a hum would outweigh the hum.
        power = running(np.maximum, np.abs(steady) ** 2, 2 * reach)
        trust = 1 / (errors + _LEAST_ERROR * (power + errors.mean(axis=0) / 100) + 1e-30)
        total, weight = (
            running_mean(running_mean(each, reach), reach // 2) for each in (lines * trust, trust)
        )
        steady = total / weight
    return steady, trust
