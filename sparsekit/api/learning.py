"""Learning dictionaries and deep coders, on arrays."""

from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from sparsekit.api.arrays import as_recordings
from sparsekit.deep.fitting.corpus import gather
from sparsekit.deep.fitting.design import USUAL_RATE
from sparsekit.deep.fitting.fit import USUAL_STEPS, Fit
from sparsekit.io.stored.deep_coders import load_deep_coder, save_deep_coder
from sparsekit.io.stored.dictionaries import AnyDictionary, as_dictionary, load_dictionary, save_dictionary
from sparsekit.learn.dictionary import Settings, learn_dictionary
from sparsekit.learn.waveforms import Learned, learn_atoms
from sparsekit.models.deep_coder import Checkpoint, DeepCoder
from sparsekit.models.dictionary import Dictionary

__all__ = [
    "ksvd",
    "learn_atoms",
    "learn_deep_coder",
    "learn_dict",
    "load_dictionary",
    "save_deep_coder",
    "save_dictionary",
]


def ksvd(
    signals: ArrayLike,
    n_atoms: int,
    *,
    sparsity: int | None = None,
    max_error: float | None = None,
    iterations: int | None = None,
    seed: int = 0,
    exact: bool = False,
    init: ArrayLike | None = None,
    max_coherence: float | None = None,
    callback: Callable[[Learned], object] = lambda learned: None,
    threads: int | None = None,
) -> Learned:
    """Learn `n_atoms` unit atoms, `sparsity` of which code each row of `signals`.

    With `max_error` a row gets only as many as bring the norm of its residual down to that.

    The result has `.atoms`, as rows, and `.errors`: the share of the signals' energy that is left at the
    start and after each iteration. `callback` gets the same after each. By default large problems get 3
    iterations and small ones up to 80. `exact` updates each atom by an SVD.
    """
    return learn_atoms(
        signals,
        n_atoms,
        sparsity=sparsity,
        max_error=max_error,
        method="ksvd-exact" if exact else "ksvd",
        iterations=iterations,
        seed=seed,
        init=init,
        max_coherence=max_coherence,
        callback=callback,
        threads=threads,
    )


def learn_dict(
    audio: ArrayLike | Sequence[np.ndarray],
    rate: int,
    *,
    method: str = "ksvd",
    n_atoms: int | None = None,
    frame: int | None = None,
    sparsity: int | None = None,
    iterations: int | None = None,
    max_coherence: float | None = None,
    init: AnyDictionary | None = None,
    seed: int = 0,
    threads: int | None = None,
) -> Dictionary:
    """Waveform atoms and spectra from a recording, or a list of them, as `sparsekit learn-dict` does."""
    recordings = [(recording, None) for recording in as_recordings(audio, rate)]
    start = None if init is None else as_dictionary(init)
    settings = Settings(method, n_atoms, frame, sparsity, iterations, max_coherence, None, start, seed)
    return learn_dictionary(recordings, settings, threads=threads).dictionary


def learn_deep_coder(
    clean: ArrayLike | Sequence[np.ndarray],
    noise: ArrayLike | Sequence[np.ndarray],
    rate: int,
    *,
    keep: ArrayLike | Sequence[np.ndarray] = (),
    rooms: ArrayLike | Sequence[np.ndarray] = (),
    steps: int = USUAL_STEPS,
    init: DeepCoder | str | Path | None = None,
    seed: int = 0,
    callback: Callable[[Checkpoint], object] = lambda checkpoint: None,
    threads: int | None = None,
) -> DeepCoder:
    """A model for `denoise`, as `sparsekit learn-dict --method deep` fits it. It needs torch.

    Each kind of audio is a recording or a list of them. `keep` is other sound that must survive, and `rooms`
    are impulse responses. `callback` gets the `.step`, `.loss` and `.model` after each step.
    """
    groups = [as_recordings(audio, rate) for audio in (clean, noise, keep, rooms)]
    first = load_deep_coder(init) if isinstance(init, str | Path) else init
    fit = Fit(steps, None if first else max(rate, USUAL_RATE), seed, first)
    for checkpoint in fit.run(gather([*groups[:2], *(group or None for group in groups[2:])], seed), threads):
        callback(checkpoint)
    return checkpoint.model
