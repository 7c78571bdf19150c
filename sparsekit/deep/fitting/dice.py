"""The random choices from which mixtures are made."""

from collections.abc import Sequence

import numpy as np


class Dice(np.random.Generator):
    def __init__(self, seed: Sequence[int]) -> None:
        super().__init__(np.random.PCG64(seed))

    def chance(self, probability: float) -> bool:
        return self.random() < probability

    def level(self, low: float, high: float) -> float:
        """A gain between two levels in dB."""
        return 10 ** (self.uniform(low, high) / 20)

    def ratio(self, low: float, high: float) -> float:
        """A number that is as likely to lie in one octave of this range as in another."""
        return low * (high / low) ** self.random()

    def hiss(self, length: int) -> np.ndarray:
        return self.standard_normal(length, np.float32)

    def curve(self, places: np.ndarray, knots: int | np.integer, spread: float) -> np.ndarray:
        """Gains at ascending `places`, through evenly spaced knots whose levels have this spread in dB."""
        levels = np.interp(places, np.linspace(places[0], places[-1], knots), self.normal(0, spread, knots))
        return (10 ** (levels / 20)).astype(np.float32)
