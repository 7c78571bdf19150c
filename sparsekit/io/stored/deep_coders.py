"""Files of fitted deep coders, the one for speech among them, and checkpoints of their fitting."""

from collections.abc import Mapping
from functools import cache
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from sparsekit.errors import SparsekitError
from sparsekit.io.outputs import Target
from sparsekit.io.stored.designs import design_text, is_for_denoising, read_design
from sparsekit.io.stored.npz import Archive, write_npz
from sparsekit.limits import HIGHEST_RATE
from sparsekit.models.deep_coder import Checkpoint, DeepCoder, Design, shapes
from sparsekit.tasks.denoise import BUILT_IN_MODELS
from sparsekit.transforms.bands import LOWEST_RATE

KIND = "deep-coder"
CHECKPOINT_KIND = "deep-coder checkpoint"
VERSION = 2
SPEECH_MODEL = Path(__file__).parents[2] / "speech.npz"
_LARGEST_WEIGHT = 100  # fitted ones are under 10, and far larger ones could overflow float32


def save_deep_coder(model: DeepCoder, path: Target) -> None:
    """Write a file that `denoise --model` reads."""
    write_npz(path, KIND, VERSION, coder_arrays(model, np.float16))


def load_deep_coder(path: str | Path) -> DeepCoder:
    """Read a file, or the model that ships with sparsekit if `path` is the string "speech"."""
    if path == "speech":
        return _speech_model()
    with Archive(path) as archive:
        return read_deep_coder(archive)


def load_denoiser(name: str | Path) -> DeepCoder:
    """The coder behind a name that `denoise --model` takes."""
    if name in BUILT_IN_MODELS:
        return _speech_model()
    if not Path(name).exists():
        raise SparsekitError(f"there is no model {str(name)!r}: give auto, speech, general or a file")
    return load_deep_coder(name)


def read_deep_coder(archive: Archive) -> DeepCoder:
    rate = archive.require(KIND, VERSION).integer("rate", LOWEST_RATE, HIGHEST_RATE)
    if archive.version == 1:
        from sparsekit.io.stored.first_deep_coders import migrated

        return migrated(read_weights(archive, shapes()), rate)
    design = read_design(archive, is_for_denoising)
    return DeepCoder(read_weights(archive, design.shapes()), rate, design)


@cache
def _speech_model() -> DeepCoder:
    return load_deep_coder(SPEECH_MODEL)


def save_checkpoint(checkpoint: Checkpoint, fingerprint: str, path: Target) -> None:
    momenta = {f"momentum_{name}": array for name, array in checkpoint.momenta.items()}
    facts: dict[str, ArrayLike] = {
        "step": checkpoint.step,
        "loss": checkpoint.loss,
        "fingerprint": fingerprint,
    }
    write_npz(
        path, CHECKPOINT_KIND, VERSION, {**facts, **coder_arrays(checkpoint.model, np.float32), **momenta}
    )


def load_checkpoint(path: Path, fingerprint: str, design: Design) -> Checkpoint:
    """Of the fit that has this fingerprint and this design."""
    with Archive(path) as archive:
        if archive.require(CHECKPOINT_KIND, VERSION).text("fingerprint") != fingerprint:
            raise archive.error(
                "it is from other audio, or another rate, seed or version: delete it to start again"
            )
        step, loss = archive.integer("step", 0, 1 << 31), archive.number("loss")
        model = DeepCoder(
            read_weights(archive, design.shapes()), archive.integer("rate", 1, HIGHEST_RATE), design
        )
        return Checkpoint(step, loss, model, read_weights(archive, design.shapes(), "momentum_"))


def coder_arrays(model: DeepCoder, precision: type) -> dict[str, ArrayLike]:
    weights: dict[str, ArrayLike] = {name: array.astype(precision) for name, array in model.weights.items()}
    return {"rate": model.rate, "design": design_text(model.design), **weights}


def read_weights(
    archive: Archive, table: Mapping[str, tuple[int, ...]], prefix: str = ""
) -> dict[str, np.ndarray]:
    arrays = {}
    for name, shape in table.items():
        with np.errstate(over="ignore"):
            arrays[name] = archive.array(prefix + name, "f", shape).astype(np.float32)
        if np.abs(arrays[name]).max() > _LARGEST_WEIGHT:
            raise archive.error(f"it has weights over {_LARGEST_WEIGHT}, which no fit gives: fit it again")
    return arrays
