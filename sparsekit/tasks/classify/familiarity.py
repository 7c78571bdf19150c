"""Whether a sound is like the class that wins it, since a softmax only says which class it is most like."""

import numpy as np

from sparsekit.models.classifier import Centres
from sparsekit.models.rows import unit_rows

# Of a class's usual likeness: the shares at which a sound is not familiar at all, and wholly.
_SHARES = (0.45, 0.9)
_USUAL_QUANTILE = 0.35
_MOST_USUAL = 0.6  # examples that are more alike than this were recorded alike, as new sounds will not be
# Of the exemplars' usual misfit: the multiples at which a sound is wholly familiar, and not at all.
_MISFIT_RATIOS = (1.0, 1.5)
_MISFIT_QUANTILE, _LEAST_MISFIT = 0.9, 0.02


def familiarities(centres: Centres, features: np.ndarray) -> np.ndarray:
    """For each class, from 0 to 1. A class whose own examples are not alike finds everything familiar."""
    cosines = _direction((features - centres.means) * centres.scales) @ centres.directions
    shares = np.divide(cosines, centres.usual, out=np.ones_like(cosines), where=centres.usual > 0)
    return np.interp(shares, _SHARES, (0, 1))


def class_directions(
    standard: np.ndarray, classes: np.ndarray, folds: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The (features, classes) directions of standardised features, and each one's usual held-out cosine."""
    directions, usual = [], []
    for kind in range(classes.max() + 1):
        own = np.flatnonzero(classes == kind)
        rows = unit_rows(standard[own])[0]
        directions.append(_direction(total := rows.sum(axis=0)))
        held_out = (rows[folds[own] == fold] for fold in np.unique(folds[own]))
        cosines = np.concatenate([held @ _direction(total - held.sum(axis=0)) for held in held_out])
        usual.append(np.quantile(cosines, _USUAL_QUANTILE) if len(own) > 1 else 0)
    return np.stack(directions, axis=1), np.minimum(usual, _MOST_USUAL, dtype=np.float32)


def usual_misfit(held_out: np.ndarray) -> float | None:
    """From the misfits of examples that the exemplars were not drawn from."""
    return max(float(np.quantile(held_out, _MISFIT_QUANTILE)), _LEAST_MISFIT) if len(held_out) else None


def familiarity_by_fit(misfit: float, usual: float) -> float:
    """From 0 to 1. Exemplars explain a sound badly if it is like none of them."""
    return float(np.interp(misfit / usual, _MISFIT_RATIOS, (1, 0)))


def _direction(vector: np.ndarray) -> np.ndarray:
    return unit_rows(vector[None])[0][0]
