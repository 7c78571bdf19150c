"""Files of recognisers."""

from pathlib import Path

import numpy as np

from sparsekit.io.outputs import Target
from sparsekit.io.stored.deep_coders import coder_arrays, read_weights
from sparsekit.io.stored.designs import read_design
from sparsekit.io.stored.npz import Archive, write_npz
from sparsekit.limits import HIGHEST_RATE
from sparsekit.models.deep_coder import CUES, STATES, DeepCoder, Design, Grid
from sparsekit.models.recogniser import Recogniser, Vocabulary
from sparsekit.tasks.recognise.hearing import CUES_PER_BAND, OVERLAP, STRIDE

KIND, VERSION = "recogniser", 1


def save_recogniser(model: Recogniser, path: Target) -> None:
    """Write a file that `transcribe -m` reads."""
    words, *tables = model.vocabulary
    named = {name: table.astype("<i4") for name, table in zip(Vocabulary._fields[1:], tables, strict=True)}
    arrays = {
        **coder_arrays(model.coder, np.float16),
        "filters": model.filters,
        "words": " ".join(words),
        **named,
    }
    write_npz(path, KIND, VERSION, arrays, compress=True)


def load_recogniser(path: str | Path) -> Recogniser:
    with Archive(path) as archive:
        return read_recogniser(archive)


def read_recogniser(archive: Archive) -> Recogniser:
    rate = archive.require(KIND, VERSION).integer("rate", 1000, HIGHEST_RATE)
    design = read_design(archive, _is_for_recognising)
    filters = archive.array("filters", "f", (design.frame // 2 + 1, design.bands)).astype(np.float32)
    tables = (
        archive.array(name, "i", (None, width)).astype(np.int64)
        for name, width in zip(Vocabulary._fields[1:], (2, 2, 3), strict=True)
    )
    vocabulary = Vocabulary(tuple(archive.text("words").split(" ")), *tables)
    if not (
        _is_sound(vocabulary, design.grids[STATES].atoms) and 0 <= filters.min() <= filters.max() <= 1.001
    ):
        raise archive.error("its words or filters are damaged: learn or copy the model again")
    return Recogniser(DeepCoder(read_weights(archive, design.shapes()), rate, design), filters, vocabulary)


def _is_for_recognising(design: Design) -> bool:
    cues, states = design.grids[CUES], design.grids[STATES]
    return (
        (cues.stride, cues.places * cues.atoms) == (1, design.bands * CUES_PER_BAND)
        and states == Grid(STRIDE, 1, states.atoms)
        and (design.stride, design.frame % OVERLAP, design.steps[-1].target) == (STRIDE, 0, STATES)
    )


def _is_sound(vocabulary: Vocabulary, outputs: int) -> bool:
    """The search trusts every number, and ends only if each pair of words has a chance under 1."""
    words, pronunciations, units, pairs = vocabulary
    everyone = np.arange(len(words) + 1)
    return (
        all(table.size and table.min() >= 0 for table in (pronunciations, units, pairs))
        and np.array_equal(np.unique(pronunciations[:, 0]), everyone[:-1])
        and pronunciations[:, 1].min() > 0
        and pronunciations[:, 1].sum() == len(units)
        and vocabulary.outputs <= outputs
        and all(np.array_equal(np.unique(column), everyone) for column in pairs.T[:2])
        and pairs[:, 2].min() > 0
        and not (pairs[:, :2] == len(words)).all(axis=1).any()
    )
