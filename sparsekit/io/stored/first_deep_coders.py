"""Migrate a deep coder of format version 1, which had one fixed design, to the form that later ones state."""

from collections.abc import Mapping

import numpy as np

from sparsekit.models.deep_coder import (
    CUES,
    GAINS,
    PRESENCE,
    DeepCoder,
    Design,
    Grid,
    Link,
    Step,
    link_name,
    thresholds_name,
)

_FRAME, _MIRRORED = 512, 40
_BAND_WIDTHS = (1,) * 96 + (2,) * 32 + (3,) * 31 + (4,)
_GRIDS = {
    CUES: Grid(1, 20, 32),
    "patch": Grid(1, 20, 32),
    "wide": Grid(2, 1, 128),
    GAINS: Grid(1, 20, 8),
    PRESENCE: Grid(2, 1, 2),
}
_NEAR, _FAR, _ACROSS = Link("patch", times=3), Link("patch", times=3, spacing=2), Link("patch", places=3)


def first_shapes() -> dict[str, tuple[int, ...]]:
    """The arrays of a version 1 file, all of which had one design. Later files state their own."""
    table: dict[str, tuple[int, ...]] = {
        "patch_analysis": (3, 32, 32),
        "patch_thresholds": (20, 32),
        "wide_analysis": (640, 128),
        "wide_thresholds": (1, 128),
        "steering": (128, 640),
        "patch_atoms": (32, 8),
        "atoms": (128, 160),
        "presence": (128, 2),
        "presence_thresholds": (1, 2),
    }
    for stage, steps, places, atoms in (("early", 2, 20, 32), ("wide", 4, 1, 128), ("late", 3, 20, 32)):
        for step in range(steps):
            table[f"{stage}{step}_links"] = (3, atoms, atoms)
            table[f"{stage}{step}_thresholds"] = (places, atoms)
    return table


def migrated(old: Mapping[str, np.ndarray], rate: int) -> DeepCoder:
    steps: list[Step] = []
    weights: dict[str, np.ndarray] = {}

    def add(target: str, links: dict[Link, np.ndarray], thresholds: str = "", linear: bool = False) -> None:
        for index, (link, matrices) in enumerate(links.items()):
            # Three matrices were for a coefficient's own place, the one before and the one after.
            ordered = matrices[[1, 0, 2]] if matrices.ndim == 3 else matrices
            weights[link_name(len(steps), index)] = ordered.reshape(
                link.times, link.places, *matrices.shape[-2:]
            )
        zeros = np.zeros(_GRIDS[target][1:], np.float32)
        weights[thresholds_name(len(steps))] = old[f"{thresholds}_thresholds"] if thresholds else zeros
        steps.append(Step(target, tuple(links), linear))

    def refine(stage: str, *links: Link) -> None:
        for number, link in enumerate(links):
            add(link.source, {link: old[f"{stage}{number}_links"]}, f"{stage}{number}")

    add("patch", {Link(CUES, times=3): old["patch_analysis"]}, "patch")
    refine("early", _ACROSS, _FAR)
    # It heard the sum of two frames, where a link takes their mean.
    add("wide", {Link("patch"): 2 * old["wide_analysis"]}, "wide")
    refine("wide", *(Link("wide", times=3, spacing=spacing) for spacing in (1, 2, 4, 8)))
    add("patch", {Link("wide"): old["steering"]}, linear=True)
    refine("late", _NEAR, _ACROSS, _FAR)
    add(GAINS, {Link("patch"): old["patch_atoms"], Link("wide"): old["atoms"]}, linear=True)
    add(PRESENCE, {Link("wide"): old["presence"]}, "presence", linear=True)
    return DeepCoder(weights, rate, Design(_FRAME, _BAND_WIDTHS, False, _GRIDS, tuple(steps), _MIRRORED))
