"""Split a recording into parts that add up to it: by dictionaries or a model, blindly, or into layers."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import lru_cache, partial
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np

from sparsekit.errors import SparsekitError, Warn
from sparsekit.models.deep_coder import DeepCoder
from sparsekit.models.spectra import Spectra
from sparsekit.solvers.convolutive import TINY
from sparsekit.solvers.masking import extract, shares_of, split, stretch_sizes
from sparsekit.solvers.sources import ANY_SOUND, Sources
from sparsekit.tasks.separate.contrast import Contrast, learn_contrast
from sparsekit.tasks.separate.doubts import doubted
from sparsekit.tasks.separate.scenes import find_scene
from sparsekit.threads import serial_blas
from sparsekit.transforms.bands import LOWEST_RATE, Bands
from sparsekit.transforms.blocks import Recording, at_unit_peak, blended, stretches
from sparsekit.transforms.sampling import by_lottery
from sparsekit.transforms.stft import Stft

BLIND_METHODS = ("panned", "room")
MOST_BLIND_SOURCES = 8
MOST_BLIND_CHANNELS = 32
REST = "residual"

# Blind methods learn from this much of a recording, in pieces from all over it.
_SAMPLE_SECONDS = 40
_SAMPLE_VALUES = 2_400_000
_SAMPLE_PIECES = 20
# Channels are copies of one if all else in them has less than this share of the power.
_LEAST_DIVERSITY = 1e-5
_VOTES_WEIGHT, _MODEL_WEIGHT = 0.7, 0.45
_STEPS_BESIDE_VOTES = 12  # the usual 20 take nearly twice as long, and gain under 0.1 dB


class Parts(NamedTuple):
    """`blocks` are (samples, names, channels). `figures` has the method, and any directions found."""

    names: list[str]
    blocks: Iterator[np.ndarray]
    figures: dict[str, Any]


@dataclass
class Separator:
    """The choices of `separate`, with what it has learned from the dictionaries so far."""

    dictionaries: Mapping[str, Spectra] = field(default_factory=dict)
    sources: int | None = None
    method: str | None = None
    model: DeepCoder | None = None
    judge: DeepCoder | None = None  # the speech model, which says when one dictionary is of little use
    _contrasts: dict[int, Contrast] = field(default_factory=dict, repr=False)

    def __post_init__(self) -> None:
        if self.model and (self.dictionaries or self.sources):
            raise SparsekitError("a model, dictionaries and sources are three ways to separate: give one")
        if self.model and self.model.design.gains_per_band == 1:
            raise SparsekitError("this model is too old to tell music from noise: fit it again")
        if self.sources is None:
            if self.method:
                raise SparsekitError("method is for blind separation: give the number of sources too")
        elif self.dictionaries:
            raise SparsekitError("dictionaries and sources are two ways to separate: give one")
        elif not (isinstance(self.sources, Integral) and 2 <= self.sources <= MOST_BLIND_SOURCES):
            raise SparsekitError(f"sources must be from 2 to {MOST_BLIND_SOURCES}, not {self.sources}")
        if self.method not in (None, *BLIND_METHODS):
            raise SparsekitError(f"method must be {' or '.join(BLIND_METHODS)}, not {self.method!r}")
        if [name.casefold() for name in self.dictionaries] == [REST]:
            raise SparsekitError(f"{REST} is the name of the other part: rename the dictionary")

    def prepare(self) -> None:
        """Learn now what most recordings will need, so that a batch's workers don't each do it again."""
        if len(self.dictionaries) > 1:
            spectra = list(self.dictionaries.values())
            self._sharing(Sources.at_rate(spectra, spectra[0].rate))

    def split(self, recording: Recording, threads: int | None, warn: Warn) -> Parts:
        """Blind separation reads the recording once here, and again as the blocks are taken."""
        if self.model:
            from sparsekit.tasks.separate.speech import PARTS, split_speech

            return Parts(list(PARTS), split_speech(recording, self.model, threads), {"method": "model"})
        if self.sources:
            with serial_blas():
                function, stft, figures = self._blind(recording, self.sources, warn)
            names = [f"source{index + 1}" for index in range(self.sources)]
        elif self.dictionaries:
            names = list(self.dictionaries)
            sources = Sources.at_rate(list(self.dictionaries.values()), recording.rate)
            stft = sources.bands.stft
            if len(names) == 1:
                function = partial(extract, sources=sources, kind=ANY_SOUND)
                figures = {"method": "one dictionary"}
                names.append(REST)
            else:
                function = partial(split, sources=sources, share=self._sharing(sources))
                figures = {"method": "dictionaries"}
        else:
            from sparsekit.tasks.separate.layers import LAYERS, split_layers

            return Parts(list(LAYERS), split_layers(recording, threads=threads), {"method": "layers"})
        sizes = stretch_sizes(recording, stft, len(names))
        blocks = blended(function, recording.blocks(), *sizes, threads)
        if self.judge and len(self.dictionaries) == 1:
            blocks = doubted(blocks, recording.rate, self.judge, warn)
        return Parts(names, blocks, figures)

    def _sharing(self, sources: Sources) -> Callable[[np.ndarray], np.ndarray]:
        # Other atoms are only parts of sounds, so mixtures of them would teach nothing true.
        if not all(spectra.exemplars for spectra in self.dictionaries.values()):
            return partial(_coded_shares, sources)
        if (bands := sources.atoms[0].shape[2]) not in self._contrasts:
            context = min(atoms.shape[1] for atoms in sources.atoms)
            exemplars = (atoms.tobytes() for atoms in sources.with_context(context))
            self._contrasts[bands] = _contrast_of(sources.bands, (context, bands), *exemplars)
        return partial(_joint_shares, sources, self._contrasts[bands])

    def _blind(
        self, recording: Recording, count: int, warn: Warn
    ) -> tuple[Callable[[np.ndarray], np.ndarray], Stft, dict[str, Any]]:
        rate, channels = recording.rate, recording.channels
        if rate < LOWEST_RATE or channels > MOST_BLIND_CHANNELS:
            raise SparsekitError(
                f"blind separation takes up to {MOST_BLIND_CHANNELS} channels at {LOWEST_RATE} Hz or more, "
                f"not {channels} at {rate} Hz"
            )
        if self.method and channels < (needed := count if self.method == "room" else 2):
            raise SparsekitError(f"the {self.method} method needs {needed} channels here, not {channels}")
        signals = _sample(recording)
        if not signals.any():
            return partial(_equal_parts, count), Stft.lasting(0.1, rate), {"method": "silence"}
        powers, axes = np.linalg.eigh(signals.astype(float) @ signals.T)
        if powers[:-1].sum() < _LEAST_DIVERSITY * powers[-1]:
            from sparsekit.tasks.separate.grouping import group_atoms

            if channels > 1:
                warn("the channels hold the same signal, so they tell nothing of where the sources are")
            warn("from one channel, and with no dictionaries, voices or instruments gain only about 2 dB")
            groups = group_atoms(axes[:, -1] @ signals, rate, count)
            sources = Sources.at_rate([groups.spectra], rate)
            function = partial(split, sources=sources, share=groups.shares)
            return function, sources.bands.stft, {"method": "one channel"}

        scene = find_scene(signals, rate, count, self.method)
        if scene.blurred:
            warn(f"{count} directions fit badly: expect little. A room needs a channel for each source")
        directions = [
            {"gains": gains.tolist(), "delays_ms": ((delays - delays.min()) * 1000 / rate).tolist()}
            for gains, delays in scene.directions
        ]
        method = "panned" if scene.demixing is None else "room"
        return scene.split, scene.stft, {"method": method, "directions": directions}


@lru_cache(1)
def _contrast_of(bands: Bands, shape: tuple[int, int], *exemplars: bytes) -> Contrast:
    """A loop in Python gives the same dictionaries again and again, and should learn from them once."""
    with serial_blas():
        arrays = [np.frombuffer(each, np.float32).reshape(-1, *shape) for each in exemplars]
        return learn_contrast(arrays, bands.frequencies[: shape[1]])


def _joint_shares(sources: Sources, contrast: Contrast, frames: np.ndarray) -> np.ndarray:
    """The votes that tell the sources apart, and what each one's exemplars can explain, err differently."""
    explained = sources.explain(frames, _STEPS_BESIDE_VOTES)
    odds = contrast.shares(frames) ** _VOTES_WEIGHT * (explained + TINY) ** _MODEL_WEIGHT
    return odds / odds.sum(axis=0)


def _coded_shares(sources: Sources, frames: np.ndarray) -> np.ndarray:
    return shares_of(sources.explain(frames))


def _equal_parts(count: int, samples: np.ndarray) -> np.ndarray:
    return np.repeat(samples[:, None] / count, count, axis=1)


def _sample(recording: Recording) -> np.ndarray:
    """A short recording whole, or pieces of a long one, more often loud ones, as (channels, samples)."""
    size = min(_SAMPLE_SECONDS * recording.rate, _SAMPLE_VALUES // recording.channels) // _SAMPLE_PIECES
    rng = np.random.default_rng(0)
    drawn = (
        (np.abs(samples).mean(dtype=float) / rng.standard_exponential(), samples.copy())
        for samples, _, _ in stretches(recording.blocks(), size, 0)
    )
    nothing = np.zeros((0, recording.channels), np.float32)
    return at_unit_peak(np.concatenate([nothing, *by_lottery(drawn, _SAMPLE_PIECES)]))[0]
