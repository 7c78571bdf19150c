"""Sparse non-negative matrix factorisation, in one batch or online. Atoms may last several frames."""

import numpy as np

from sparsekit.models.spectra import unit_atoms
from sparsekit.solvers.convolutive import TINY, ConvolutiveCode, patches_of

_PIECE_FRAMES = 128
_STEPS_PER_PIECE = 10
_FORGETTING = 0.8


def sparse_nmf(frames: np.ndarray, atoms: np.ndarray, rng: object = None, rounds: int = 60) -> np.ndarray:
    """Improve unit (atoms, context, bands) on `levelled` frames.

    The update is for atoms held at unit norm (Le Roux, Weninger and Hershey, 2015). Normalising after a plain
    update would let the atoms undo the penalty.
    """
    code = ConvolutiveCode(frames, atoms)
    for _ in range(rounds):
        code.step(hurry=False)
        atoms = _updated(atoms, *_evidence(code, atoms))
        code.use(atoms)
    return atoms


def online_nmf(
    frames: np.ndarray, atoms: np.ndarray, rng: np.random.Generator, passes: int = 5
) -> np.ndarray:
    """The same, from one short piece at a time and running sums (Wang, Vipperla and Evans, 2011)."""
    pieces = np.array_split(frames, -(-len(frames) // _PIECE_FRAMES))
    # The starting atoms count as evidence, or the first piece would wipe out all that it lacks.
    explained, use = atoms * _PIECE_FRAMES, np.full((len(atoms), 1, 1), _PIECE_FRAMES, np.float32)
    # Evidence fades over a part of a pass, so that the atoms hear the whole of the audio.
    kept = _FORGETTING ** min(1, 8 / len(pieces))
    for _ in range(passes):
        for index in rng.permutation(len(pieces)):
            pull, push = _evidence(ConvolutiveCode(pieces[index], atoms).solve(_STEPS_PER_PIECE), atoms)
            explained, use = kept * explained + atoms * pull, kept * use + push
            atoms = unit_atoms(explained / use + TINY)
    return atoms


def _evidence(code: ConvolutiveCode, atoms: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The negative and the positive part of the divergence's gradient in the atoms."""
    activations = code.activations()
    ratios = patches_of(code.frames / (code.model() + TINY), code.context)
    return (activations.T @ ratios).reshape(atoms.shape), activations.sum(axis=0)[:, None, None]


def _updated(atoms: np.ndarray, pull: np.ndarray, push: np.ndarray) -> np.ndarray:
    def along(gradient: np.ndarray) -> np.ndarray:
        return atoms * np.sum(atoms * gradient, axis=(1, 2), keepdims=True)

    return unit_atoms(atoms * (pull + along(push)) / (push + along(pull) + TINY) + TINY)
