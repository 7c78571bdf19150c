"""What `learn-classes` makes: a sparse-coded net, or exemplars of each class."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from sparsekit.models.spectra import Spectra

SOLVERS = ("omp", "lars")
MOST_ATOMS = 2048
# The places of a view, from low to high in frequency, are pooled in this many groups.
GROUPS = 3
# Each signed atom in each group has an early sum, a late sum and a maximum.
POOLS = 3


class Layer(NamedTuple):
    """A dictionary of whitened patches."""

    mean: np.ndarray  # (features,)
    whitening: np.ndarray  # (features, dimension)
    atoms: np.ndarray  # (atoms, dimension)

    def cells(self, places: int) -> int:
        """How many signed atoms there are in all groups, for patches at so many places."""
        return 2 * len(self.atoms) * min(GROUPS, places)

    def whiten(self, patches: np.ndarray) -> np.ndarray:
        """Each patch's norm becomes its square root, so that strong ones don't drown the others."""
        whitened = patches @ self.whitening - self.mean @ self.whitening
        return whitened / (np.vecdot(whitened, whitened)[:, None] + np.float32(1e-6)) ** 0.25


class Stack(NamedTuple):
    """A layer for each view of the input, and perhaps one on top that codes the first one's codes."""

    layers: tuple[Layer, ...]
    top: Layer | None
    solver: str
    sparsity: int


class Centres(NamedTuple):
    """Where each class's pooled codes lie, once `means` are taken off and they are multiplied by `scales`."""

    means: np.ndarray
    scales: np.ndarray
    directions: np.ndarray  # (features, classes)
    usual: np.ndarray  # the cosine of each class's own examples with its direction


class Net(NamedTuple):
    """Pooled codes @ weights + biases are the logarithms of the classes' odds."""

    stack: Stack
    weights: np.ndarray
    biases: np.ndarray
    centres: Centres | None = None


class AudioNet(NamedTuple):
    """A net, and the (bins, bands) filters that make its patches of a spectrogram."""

    net: Net
    filters: np.ndarray


class Exemplars(NamedTuple):
    """A class's odds are its share of the activations to the power `sharpness`."""

    spectra: Spectra
    owners: np.ndarray  # each atom's class, or the number of classes for an atom of noise
    sharpness: float
    usual_misfit: float | None = None  # that few held-out examples pass: see `Matcher.weigh`


@dataclass(frozen=True, eq=False)
class Classifier:
    """`confusion` counts cross-validated examples by true class (rows) and by the class given (columns)."""

    labels: tuple[str, ...]
    rate: int
    model: AudioNet | Exemplars
    confusion: np.ndarray

    @property
    def method(self) -> str:
        return "net" if isinstance(self.model, AudioNet) else "exemplar"

    @property
    def accuracy(self) -> float | None:
        """From 0 to 1, or None if there were too few examples to hold any out."""
        return float(np.trace(self.confusion) / self.confusion.sum()) if self.confusion.any() else None
