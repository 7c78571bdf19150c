"""Classifier files."""

from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from sparsekit.errors import SparsekitError
from sparsekit.io.outputs import Target
from sparsekit.io.stored.dictionaries import from_archive
from sparsekit.io.stored.npz import Archive, write_npz
from sparsekit.limits import HIGHEST_RATE
from sparsekit.models.classifier import (
    MOST_ATOMS,
    POOLS,
    SOLVERS,
    AudioNet,
    Centres,
    Classifier,
    Exemplars,
    Layer,
    Net,
    Stack,
)
from sparsekit.tasks.classify.mel import BANDS, VIEWS, stft_at

KIND, VERSION = "classifier", 2
_TOP = "top"
# No fitted value comes near this, and no product of values under it overflows.
_LARGEST = 1e8


def save_classifier(classifier: Classifier, path: Target) -> None:
    """Write to a file, a pipe or `-`."""
    arrays: dict[str, ArrayLike] = {
        name: getattr(classifier, name) for name in ("method", "labels", "rate", "confusion")
    }
    match classifier.model:
        case AudioNet(Net(Stack(layers, top, solver, sparsity), weights, biases, centres), filters):
            arrays |= {
                f"centres_{name}": value for name, value in (centres._asdict() if centres else {}).items()
            }
            arrays["mel_filters"] = filters
            arrays |= {"solver": solver, "sparsity": sparsity, "weights": weights, "biases": biases}
            for prefix, layer in [*((f"view{i}", layer) for i, layer in enumerate(layers)), (_TOP, top)]:
                arrays |= {
                    f"{prefix}_{name}": value for name, value in (layer._asdict() if layer else {}).items()
                }
        case Exemplars(spectra, owners, sharpness, misfit):
            arrays |= {**spectra.to_arrays(), "owners": owners, "sharpness": sharpness}
            arrays |= {"usual_misfit": misfit} if misfit else {}
    write_npz(path, KIND, VERSION, arrays)


def load_classifier(path: str | Path) -> Classifier:
    with Archive(path) as archive:
        return read_classifier(archive)


def read_classifier(archive: Archive) -> Classifier:
    labels = tuple(archive.require(KIND, VERSION).array("labels", "U", (None,)).tolist())
    rate, method = archive.integer("rate", 1, HIGHEST_RATE), archive.text("method")
    if method not in ("net", "exemplar") or not 2 <= len(labels) == len(set(labels)):
        raise _damaged(archive)
    model = (
        _read_net(archive, len(labels), rate) if method == "net" else _read_exemplars(archive, len(labels))
    )
    if isinstance(model, Exemplars) and model.spectra.rate != rate:
        raise _damaged(archive)
    return Classifier(labels, rate, model, archive.array("confusion", "iu", (len(labels), len(labels))))


def _read_net(archive: Archive, classes: int, rate: int) -> AudioNet:
    def floats(name: str, *shape: int | None) -> np.ndarray:
        array = archive.array(name, "f", shape)
        if not (array.size and np.abs(array).max() < _LARGEST):
            raise _damaged(archive)
        return array.astype(np.float32, copy=False)

    def read_layer(prefix: str, features: int) -> Layer:
        whitening = floats(f"{prefix}_whitening", features, None)
        atoms = floats(f"{prefix}_atoms", None, whitening.shape[1])
        if len(atoms) > MOST_ATOMS or whitening.shape[1] > features:
            raise _damaged(archive)
        return Layer(floats(f"{prefix}_mean", features), whitening, atoms)

    layers = tuple(read_layer(f"view{index}", view.steps * view.bands) for index, view in enumerate(VIEWS))
    cells = [layer.cells(view.places) for layer, view in zip(layers, VIEWS, strict=True)]
    top = read_layer(_TOP, cells[0]) if f"{_TOP}_atoms" in archive else None
    if (solver := archive.text("solver")) not in SOLVERS:
        raise _damaged(archive)
    stack = Stack(layers, top, solver, archive.integer("sparsity", 1, MOST_ATOMS))
    features = POOLS * (sum(cells) + (top.cells(1) if top else 0))
    filters = (
        _first_filters(rate) if archive.version == 1 else floats("mel_filters", stft_at(rate).bins, BANDS)
    )
    if filters.min() < 0:
        raise _damaged(archive)
    centres = None
    if "centres_means" in archive:
        means, scales = floats("centres_means", features), floats("centres_scales", features)
        centres = Centres(
            means, scales, floats("centres_directions", features, classes), floats("centres_usual", classes)
        )
    return AudioNet(
        Net(stack, floats("weights", features, classes), floats("biases", classes), centres), filters
    )


def _first_filters(rate: int) -> np.ndarray:
    """Version 1 stored none. Its triangles were straight on the mel scale, and no narrower than a bin."""
    mels = np.log1p(np.fft.rfftfreq(stft_at(rate).size, 1 / rate) / 700)
    centres = np.linspace(0, mels[-1], BANDS + 2)[1:-1]
    weights = np.maximum(0, 1 - np.abs(mels[:, None] - centres) / max(centres[0], 0.6 * mels[1]))
    return (weights / weights.sum(axis=0)).astype(np.float32)


def _read_exemplars(archive: Archive, classes: int) -> Exemplars:
    if not (spectra := from_archive(archive).spectra):
        raise _damaged(archive)
    owners = archive.array("owners", "iu", (len(spectra.atoms),)).astype(np.int64)
    if set(owners.tolist()) - {classes} != set(range(classes)):
        raise _damaged(archive)
    misfit = archive.number("usual_misfit", 1 / _LARGEST, _LARGEST) if "usual_misfit" in archive else None
    return Exemplars(spectra, owners, archive.number("sharpness", 0, _LARGEST), misfit)


def _damaged(archive: Archive) -> SparsekitError:
    return archive.error("its parts don't fit together: learn the classifier again")
