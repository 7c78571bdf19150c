"""Files of fitted deep coders, the one for speech among them, and checkpoints of their fitting."""

from collections.abc import Mapping
from functools import cache
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from sparsekit.io.npz import Archive, write_npz
from sparsekit.limits import HIGHEST_RATE
from sparsekit.models.deep_coder import DeepCoder, Fitting, shapes
from sparsekit.transforms.bands import LOWEST_RATE

KIND = "deep-coder"
CHECKPOINT_KIND = "deep-coder checkpoint"
VERSION = 1
SPEECH_MODEL = Path(__file__).parent.parent / "speech.npz"
_LARGEST_WEIGHT = 100  # fitted ones are under 10, and far larger ones could overflow float32


def save_deep_coder(coder: DeepCoder, path: str | Path) -> None:
    halves = {name: array.astype(np.float16) for name, array in coder.weights.items()}
    write_npz(path, KIND, VERSION, {"rate": coder.rate, **halves})


def load_deep_coder(path: str | Path) -> DeepCoder:
    """Read a file, or the model that ships with sparsekit if `path` is the string "speech"."""
    if path == "speech":
        return _speech_model()
    with Archive(path) as archive:
        return read_deep_coder(archive)


def read_deep_coder(archive: Archive) -> DeepCoder:
    archive.require(KIND, VERSION)
    return DeepCoder(_arrays(archive, ""), archive.integer("rate", LOWEST_RATE, HIGHEST_RATE))


@cache
def _speech_model() -> DeepCoder:
    return load_deep_coder(SPEECH_MODEL)


def save_checkpoint(fitting: Fitting, fingerprint: str, path: Path) -> None:
    momenta = {f"momentum_{name}": array for name, array in fitting.momenta.items()}
    facts: dict[str, ArrayLike] = {"step": fitting.step, "loss": fitting.loss, "fingerprint": fingerprint}
    write_npz(path, CHECKPOINT_KIND, VERSION, {**facts, **fitting.weights, **momenta})


def load_checkpoint(path: Path, fingerprint: str) -> Fitting:
    with Archive(path) as archive:
        if archive.require(CHECKPOINT_KIND, VERSION).text("fingerprint") != fingerprint:
            raise archive.error("it is from other audio, or another rate or seed: delete it to start again")
        step, loss = archive.integer("step", 0, 1 << 31), archive.number("loss")
        return Fitting(step, loss, _arrays(archive, ""), _arrays(archive, "momentum_"))


def _arrays(archive: Archive, prefix: str) -> Mapping[str, np.ndarray]:
    arrays = {name: archive.array(prefix + name, "f", shape) for name, shape in shapes().items()}
    if any(np.abs(array).max() > _LARGEST_WEIGHT for array in arrays.values()):
        raise archive.error(f"it has weights over {_LARGEST_WEIGHT}, which no fit gives: fit it again")
    return {name: array.astype(np.float32) for name, array in arrays.items()}
