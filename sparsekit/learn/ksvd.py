"""K-SVD (Aharon, Elad and Bruckstein, 2006): refit each atom and its values to the signals that use it.

The exact update is the leading singular pair of what those signals lack without the atom. The fast one is a
single power step towards it from the present pair (Rubinstein, Zibulevsky and Elad, 2008), and costs
5 × dimension multiplications for each coefficient.

Near a good dictionary most of that step is chance, which fits the training signals and spoils the atom for
all others. There the fast update shortens it, as James and Stein would, by the share of its energy that
unrelated residuals would give. From a poor start it is taken whole, since chance is what leads away from
saddle points.
"""

import numpy as np

from sparsekit.compiled import kernel
from sparsekit.learn.round import Round, leading_direction

# Frames overlap, so chance does more than it would with independent signals.
CAUTION = 1.3


def ksvd(state: Round) -> np.ndarray:
    atoms, uses = state.atoms.copy(), state.codes.tocsc()
    _sweep(atoms, state.residual, uses.indptr, uses.indices, uses.data, CAUTION * state.trusted)
    return atoms


def exact_ksvd(state: Round) -> np.ndarray:
    atoms, uses, residual = state.atoms.copy(), state.codes.tocsc(), state.residual
    for index in np.flatnonzero(np.diff(uses.indptr)):
        span = slice(*uses.indptr[index : index + 2])
        users = uses.indices[span]
        lack = residual[users] + np.outer(uses.data[span], atoms[index])
        atoms[index] = leading_direction(lack)
        residual[users] = lack - np.outer(lack @ atoms[index], atoms[index])
    return atoms


@kernel
def _sweep(
    atoms: np.ndarray,
    residual: np.ndarray,
    starts: np.ndarray,
    users: np.ndarray,
    values: np.ndarray,
    cautions: np.ndarray,
) -> None:
    size, zero = atoms.shape[1], atoms.dtype.type(0)
    old, pull = np.empty(size, atoms.dtype), np.empty(size, atoms.dtype)
    for index in range(len(atoms)):
        atom, weight, chance = atoms[index], 0.0, 0.0
        for sample in range(size):
            old[sample], pull[sample] = atom[sample], 0
        for use in range(starts[index], starts[index + 1]):
            row, value, error = residual[users[use]], values[use], zero
            for sample in range(size):
                pull[sample] += value * row[sample]
                error += row[sample] * row[sample]
            weight, chance = weight + value**2, chance + float(value) ** 2 * error
        strength, chance = 0.0, cautions[index] * chance
        for sample in range(size):
            strength += float(pull[sample]) ** 2
        if not strength > chance:
            continue
        energy = overlap = zero
        for sample in range(size):
            atom[sample] += pull[sample] * ((1 - chance / strength) / weight)
            energy += atom[sample] * atom[sample]
        for sample in range(size):
            atom[sample] /= np.sqrt(energy)
            overlap += atom[sample] * old[sample]
        for use in range(starts[index], starts[index + 1]):
            row, before = residual[users[use]], values[use]
            after = before * overlap
            for sample in range(size):
                after += row[sample] * atom[sample]
            for sample in range(size):
                row[sample] += before * old[sample] - after * atom[sample]
