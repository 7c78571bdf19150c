"""A deep coder: steps of non-negative sparse coding, unrolled, with every matrix and threshold fitted.

A coder keeps several codes of one spectrogram, each on its own grid in time and frequency. A step renews one
of them, as code ← max(0, code + links(codes) − thresholds), after LISTA (Gregor and LeCun, 2010).
`deep.network` runs the steps. This module only says what they are.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

# What every design is given, a denoiser's two results, and a recogniser's one.
CUES, GAINS, PRESENCE, STATES = "cues", "gains", "presence", "states"


class Grid(NamedTuple):
    """The shape of one code: `atoms` coefficients at each place in frequency, every `stride` frames."""

    stride: int
    places: int
    atoms: int


class Link(NamedTuple):
    """What a step hears of the code `source`.

    It hears `times` rows that lie `spacing` apart, and `places` neighbouring places, all centred on its own.
    Rows and places are those of the coarser of the two grids. With `averaged`, each row is first replaced by
    the mean of those up to that many away.
    """

    source: str
    times: int = 1
    spacing: int = 1
    places: int = 1
    averaged: int = 0


class Step(NamedTuple):
    """Renews the code `target`. A `linear` step keeps negative values, as the results need."""

    target: str
    links: tuple[Link, ...]
    linear: bool = False


@dataclass(frozen=True)
class Design:
    """All the sizes and links of a coder.

    Frames have `frame` samples, and their bins are pooled into bands of `band_widths`. Beyond a recording's
    ends a coder hears `mirrored` frames of its reflection, and then zeros.
    """

    frame: int
    band_widths: tuple[int, ...]
    phase_cues: bool
    grids: Mapping[str, Grid]
    steps: tuple[Step, ...]
    mirrored: int = 0

    @property
    def bands(self) -> int:
        return len(self.band_widths)

    @property
    def band_centres(self) -> np.ndarray:
        """In bins."""
        return np.cumsum(self.band_widths) - (np.array(self.band_widths) + 1) / 2

    @property
    def gains_per_band(self) -> int:
        """3 if it also tells voice from music and a room's echoes from the dry sound, or else 1."""
        return self.grids[GAINS].places * self.grids[GAINS].atoms // self.bands

    @property
    def stride(self) -> int:
        """The fewest frames that make whole rows of every code."""
        return math.lcm(*(grid.stride for grid in self.grids.values()))

    @property
    def reach(self) -> int:
        """The most frames of cues, on each side, that a frame's results depend on."""
        reaches = {CUES: 0}
        for step in self.steps:
            own, heard = self.grids[step.target].stride, [reaches.get(step.target, 0)]
            for link in step.links:
                stride = max(own, self.grids[link.source].stride)
                rows = link.times // 2 * link.spacing + link.averaged
                heard.append(reaches[link.source] + rows * stride + stride - own)
            reaches[step.target] = max(heard)
        results = [step.target for step in self.steps if step.linear]
        return max(reaches[name] + self.grids[name].stride - 1 for name in results)

    def shapes(self) -> dict[str, tuple[int, ...]]:
        """The name and shape of every fitted array. A link's is (times, places, inputs, outputs)."""
        table: dict[str, tuple[int, ...]] = {}
        for number, step in enumerate(self.steps):
            target = self.grids[step.target]
            for index, link in enumerate(step.links):
                source = self.grids[link.source]
                shared = min(source.places, target.places)
                inputs, outputs = (grid.places // shared * grid.atoms for grid in (source, target))
                table[link_name(number, index)] = (link.times, link.places, inputs, outputs)
            table[thresholds_name(number)] = (target.places, target.atoms)
        return table


def link_name(step: int, link: int) -> str:
    return f"step{step}_link{link}"


def thresholds_name(step: int) -> str:
    return f"step{step}_thresholds"


@dataclass(frozen=True)
class DeepCoder:
    """Fitted arrays, as the design's `shapes` names them, for audio at `rate`."""

    weights: Mapping[str, np.ndarray]
    rate: int
    design: Design

    @property
    def atoms(self) -> np.ndarray:
        """(atoms, bands): what each coefficient of the gains' coarsest source adds to their logits."""
        design = self.design
        number, step = next(each for each in enumerate(design.steps) if each[1].target == GAINS)
        _, index = min((design.grids[link.source].places, i) for i, link in enumerate(step.links))
        matrix = self.weights[link_name(number, index)].sum(axis=(0, 1))[:, :: design.gains_per_band]
        return np.kron(np.eye(design.bands // matrix.shape[1], dtype=np.float32), matrix)


class Checkpoint(NamedTuple):
    """All that is needed to go on with a fit. The arrays change in place at its next step."""

    step: int
    loss: float  # a running mean
    model: DeepCoder
    momenta: Mapping[str, np.ndarray]


def shapes() -> dict[str, tuple[int, ...]]:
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
