"""Exemplars: patches of the training audio as atoms (Gemmeke, Virtanen and Hurmalainen, 2011)."""

import numpy as np

from sparsekit.solvers.convolutive import patches_of

# Loud patches decide how well a source is told from others, and pauses only hold its background.
_LOUDNESS_BIAS = 1.5


def draw_exemplars(frames: np.ndarray, n_atoms: int, context: int, rng: np.random.Generator) -> np.ndarray:
    """Up to `n_atoms` different (context, bands) patches of the frames, each at its own level."""
    loudness = patches_of(frames.sum(axis=1, keepdims=True, dtype=float), context).sum(axis=1)
    # The largest weights over exponential variates are a weighted sample without replacement.
    keys = loudness**_LOUDNESS_BIAS / rng.standard_exponential(len(frames))
    centres = np.argsort(-keys, kind="stable")[: min(n_atoms, np.count_nonzero(keys))]
    padded = np.pad(frames, ((context // 2, context), (0, 0)))
    return padded[centres[:, None] + np.arange(context)]
