"""A few steps of non-negative sparse coding, unrolled, with every matrix and threshold fitted.

The first code is max(0, analysis(cues) − threshold), and each step is code ← max(0, code + links(code) −
threshold), after LISTA (Gregor and LeCun, 2010). Adding the analysis again at each step fitted worse.

There are two codes. Small patch atoms are shared by every place in frequency, and follow harmonics and
onsets. Full-band atoms, at half the frame rate, hear a second of context and steer the patches' last steps.

`forward` uses only what numpy and torch have in common, so fitting and use run the same code.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from sparsekit.models.deep_inputs import BANDS, CUES

Array = Any  # numpy's or torch's
Links = tuple[tuple[int, int], ...]

PATCH_BANDS = 8
PLACES = BANDS // PATCH_BANDS
PATCH_ATOMS = 32
WIDE_ATOMS = 128

# Each step's links, as (frames, places) from a coefficient to those that it listens to.
_TIME, _FREQUENCY = ((0, 0), (1, 0), (-1, 0)), ((0, 0), (0, 1), (0, -1))
_FAR = ((0, 0), (2, 0), (-2, 0))
EARLY_LINKS = (_FREQUENCY, _FAR)
LATE_LINKS = (_TIME, _FREQUENCY, _FAR)
WIDE_LINKS = tuple(((0, 0), (distance, 0), (-distance, 0)) for distance in (1, 2, 4, 8))
REACH = 40  # the frames on each side that a frame's result depends on, at most


def shapes() -> dict[str, tuple[int, ...]]:
    """The name and shape of every fitted array."""
    table: dict[str, tuple[int, ...]] = {
        "patch_analysis": (len(_TIME), PATCH_BANDS * CUES, PATCH_ATOMS),
        "patch_thresholds": (PLACES, PATCH_ATOMS),
        "wide_analysis": (PLACES * PATCH_ATOMS, WIDE_ATOMS),
        "wide_thresholds": (1, WIDE_ATOMS),
        "steering": (WIDE_ATOMS, PLACES * PATCH_ATOMS),
        "patch_atoms": (PATCH_ATOMS, PATCH_BANDS),
        "atoms": (WIDE_ATOMS, BANDS),
        "presence": (WIDE_ATOMS, 2),
        "presence_thresholds": (1, 2),
    }
    for stage, steps, places, atoms in (
        ("early", EARLY_LINKS, PLACES, PATCH_ATOMS),
        ("wide", WIDE_LINKS, 1, WIDE_ATOMS),
        ("late", LATE_LINKS, PLACES, PATCH_ATOMS),
    ):
        for step, links in enumerate(steps):
            table[f"{stage}{step}_links"] = (len(links), atoms, atoms)
            table[f"{stage}{step}_thresholds"] = (places, atoms)
    return table


@dataclass(frozen=True)
class DeepCoder:
    """Fitted arrays, as `shapes` names them, for audio at `rate`."""

    weights: Mapping[str, np.ndarray]
    rate: int


class Fitting(NamedTuple):
    """All that is needed to go on with a fit. The arrays change in place at its next step."""

    step: int
    loss: float  # a running mean
    weights: Mapping[str, np.ndarray]
    momenta: Mapping[str, np.ndarray]


class Coding(NamedTuple):
    gain_logits: Array  # (frames, signals, BANDS)
    presence_logits: Array  # (frames / 2, signals, 2): the wanted sound, and another sound to keep
    patch_code: Array  # (frames, signals, PLACES * PATCH_ATOMS)
    wide_code: Array  # (frames / 2, signals, WIDE_ATOMS)


def forward(weights: Mapping[str, Array], cues: Array) -> Coding:
    """Code cues of shape (frames, signals, BANDS, CUES), with an even number of frames. Time wraps round."""
    frames, signals = cues.shape[:2]

    def linked(code: Array, matrices: Array, links: Links, places: int) -> Array:
        # A code has a row for each frame, signal and place, so a move in time or in frequency is one of rows.
        total = code @ matrices[0]
        for matrix, (time, place) in zip(matrices[1:], links[1:], strict=True):
            heard, move = code @ matrix, (time * signals * places + place) % len(code)
            if place:  # nothing lies beyond the lowest and the highest place
                heard[places - 1 if place > 0 else 0 :: places] = 0
            total[move:] += heard[: len(code) - move]
            total[:move] += heard[len(code) - move :]
        return total

    def shrink(values: Array, thresholds: Array) -> Array:
        # In place, through a view in which a row holds every place of one frame.
        rows = values.reshape(-1, math.prod(thresholds.shape))
        rows -= thresholds.reshape(-1)
        # numpy's clip with two bounds is three times as fast as its maximum.
        return values.clip(0, np.inf, out=values) if isinstance(values, np.ndarray) else values.relu()

    def refine(code: Array, stage: str, steps: tuple[Links, ...]) -> Array:
        for step, links in enumerate(steps):
            thresholds = weights[f"{stage}{step}_thresholds"]
            total = linked(code, weights[f"{stage}{step}_links"], links, len(thresholds))
            total += code
            code = shrink(total, thresholds)
        return code

    def to_frames(fast: Array, slow: Array) -> Array:
        return (fast.reshape(frames // 2, 2, -1) + slow.reshape(frames // 2, 1, -1)).reshape(fast.shape)

    patches = linked(cues.reshape(-1, PATCH_BANDS * CUES), weights["patch_analysis"], _TIME, PLACES)
    patches = refine(shrink(patches, weights["patch_thresholds"]), "early", EARLY_LINKS)

    pairs = patches.reshape(frames // 2, 2, -1).sum(1).reshape(-1, PLACES * PATCH_ATOMS)
    wide = refine(shrink(pairs @ weights["wide_analysis"], weights["wide_thresholds"]), "wide", WIDE_LINKS)

    patches = refine(to_frames(patches, wide @ weights["steering"]), "late", LATE_LINKS)
    gains = to_frames(patches @ weights["patch_atoms"], wide @ weights["atoms"])
    presence = wide @ weights["presence"] - weights["presence_thresholds"]
    return Coding(
        gains.reshape(frames, signals, BANDS),
        presence.reshape(-1, signals, 2),
        patches.reshape(frames, signals, -1),
        wide.reshape(-1, signals, WIDE_ATOMS),
    )
