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
