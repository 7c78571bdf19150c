"""Fit a deep coder to recordings: the settings, their checks, and the way in. It loads torch only to fit."""

from collections.abc import Iterator
from dataclasses import dataclass
from importlib.util import find_spec
from numbers import Integral

from sparsekit.deep.fitting.corpus import Corpus
from sparsekit.deep.fitting.design import USUAL_RATE, standard_design
from sparsekit.errors import SparsekitError
from sparsekit.limits import HIGHEST_RATE
from sparsekit.models.deep_coder import Checkpoint, DeepCoder, Design
from sparsekit.transforms.bands import LOWEST_RATE

USUAL_STEPS = 2000


def require_torch(model: str) -> None:
    if not find_spec("torch"):
        raise SparsekitError(f"fitting {model} needs torch: install sparsekit with its `train` extra")


@dataclass(frozen=True)
class Fit:
    """`rate` is by default that of `init`, the coder to start from, or else USUAL_RATE."""

    steps: int = USUAL_STEPS
    rate: int | None = None
    seed: int = 0
    init: DeepCoder | None = None

    def __post_init__(self) -> None:
        limits = {"steps": (1, 10**7), "seed": (0, 2**63), "rate": (LOWEST_RATE, HIGHEST_RATE)}
        for name, (low, high) in limits.items():
            value = self.model_rate if name == "rate" else getattr(self, name)
            if not (isinstance(value, Integral) and low <= int(value) <= high):
                raise SparsekitError(f"{name} must be a whole number from {low} to {high}, not {value!r}")
        require_torch("a deep coder")

    @property
    def model_rate(self) -> int:
        return self.rate or (self.init.rate if self.init else USUAL_RATE)

    @property
    def design(self) -> Design:
        return self.init.design if self.init else standard_design(self.model_rate)

    def fingerprint(self, corpus: Corpus) -> str:
        """A checkpoint suits only the fit that has its fingerprint."""
        return f"{self.model_rate} {self.seed} {corpus.digest()}"

    def run(
        self, corpus: Corpus, threads: int | None, resumed: Checkpoint | None = None
    ) -> Iterator[Checkpoint]:
        """Yields the beginning, and then after each step."""
        from sparsekit.deep.fitting import descent

        rate = self.model_rate
        if self.init:
            model = DeepCoder(self.init.weights, rate, self.init.design)
        else:
            model = descent.untrained(standard_design(rate), rate, self.seed)
        yield (begun := resumed or descent.start(model))
        yield from descent.fit(corpus, begun, steps=self.steps, seed=self.seed, threads=threads)
