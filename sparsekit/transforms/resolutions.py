"""STFTs of several sizes whose frames line up, so that one stream can be cut for all of them."""

import math
from dataclasses import dataclass

from sparsekit.transforms.stft import Stft


@dataclass(frozen=True)
class Resolutions:
    """Half-overlapping frames, each with `hop` times a power of two."""

    rate: int
    hop: int

    def lasting(self, seconds: float) -> Stft:
        doublings = round(math.log2(seconds * self.rate / (2 * self.hop)))
        hop = self.hop << doublings if doublings >= 0 else self.hop // math.gcd(self.hop, 1 << -doublings)
        return Stft(2 * hop, hop)
