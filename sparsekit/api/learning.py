"""Dictionary learning, on arrays."""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import ArrayLike

from sparsekit.api.arrays import as_recording
from sparsekit.io.dictionaries import load_dictionary, save_dictionary
from sparsekit.learn.dictionary import Settings, learn_dictionary
from sparsekit.learn.waveforms import Learned, learn_atoms
from sparsekit.models.dictionary import Dictionary

__all__ = ["ksvd", "learn_atoms", "learn_dict", "load_dictionary", "save_dictionary"]


def ksvd(
    signals: ArrayLike,
    n_atoms: int,
    *,
    sparsity: int,
    iterations: int | None = None,
    seed: int = 0,
    exact: bool = False,
    init: ArrayLike | None = None,
    max_coherence: float | None = None,
    callback: Callable[[Learned], object] = lambda learned: None,
    threads: int | None = None,
) -> Learned:
    """Learn `n_atoms` unit atoms, `sparsity` of which code each row of `signals`.

    The result has `.atoms`, as rows, and `.errors`: the share of the signals' energy that is left at the
    start and after each iteration. `callback` gets the same after each. By default large problems get 3
    iterations and small ones up to 80. `exact` updates each atom by an SVD.
    """
    return learn_atoms(
        signals,
        n_atoms,
        sparsity=sparsity,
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
    init: Dictionary | None = None,
    seed: int = 0,
    threads: int | None = None,
) -> Dictionary:
    """Waveform atoms and spectra from a recording, or a list of them, as `sparsekit learn-dict` does."""
    several = isinstance(audio, list | tuple) and all(isinstance(clip, np.ndarray) for clip in audio)
    recordings = [(as_recording(clip, rate), None) for clip in (audio if several else [audio])]  # type: ignore[union-attr]
    settings = Settings(method, n_atoms, frame, sparsity, iterations, max_coherence, None, init, seed)
    return learn_dictionary(recordings, settings, threads=threads).dictionary
