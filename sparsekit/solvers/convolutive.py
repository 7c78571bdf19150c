"""Sparse non-negative coding of a spectrogram by atoms that each last a few frames.

It lowers the Kullback-Leibler divergence plus an ℓ1 penalty by the multiplicative updates of convolutive NMF
(Smaragdis, 2007). Those crawl on coherent atoms, so the updates have momentum, and after the first few each
run of frames keeps only its most promising atoms. A step costs 4 * frames * atoms * context * bands flops.
"""

import numpy as np

PENALTY = 0.15
# Keeps divisions finite and products clear of denormal numbers, among values that average 1.
TINY = np.float32(1e-9)
SILENT = np.float32(1e-6)

_RUN = 16  # frames that share their choice of atoms
_WIDE_STEPS = 5
_KEPT_ATOMS = 256
_MOMENTUM = 0.8
_STRIDE = 2.0
_FASTEST = 1.0  # in nepers a step


def patches_of(frames: np.ndarray, context: int) -> np.ndarray:
    """(frames, bands) to (frames, context * bands): each frame amid its neighbours, zeros past the ends."""
    padded = np.pad(frames, ((context // 2, (context - 1) // 2), (0, 0)))
    return np.concatenate([padded[lag : lag + len(frames)] for lag in range(context)], axis=1)


def frames_of(patches: np.ndarray, context: int) -> np.ndarray:
    """Overlap and add patches: the adjoint of `patches_of`."""
    lags = np.hsplit(patches, context)
    total = np.zeros((len(patches) + context - 1, lags[0].shape[1]), patches.dtype)
    for lag, frames in enumerate(lags):
        total[lag : lag + len(patches)] += frames
    return total[context // 2 :][: len(patches)]


def levelled(frames: np.ndarray) -> np.ndarray:
    """Frames as the coder wants them: float32, positive, and 1 on average unless they are silent."""
    return np.asarray(frames / (frames.mean() or 1) + SILENT, np.float32)


class ConvolutiveCode:
    """The activations of unit-norm (atoms, context, bands) in `levelled` frames, bettered by each `step`.

    `penalty` is the price of an activation, as a share of what the average atom adds to the model.
    """

    def __init__(self, frames: np.ndarray, atoms: np.ndarray, penalty: float = PENALTY) -> None:
        self.frames, self.context, self._penalty = frames, atoms.shape[1], penalty
        self._steps, self._wide_steps = 0, _WIDE_STEPS
        # Arrays are (runs, ...), with one run of all the frames until `_narrow` cuts it up.
        self._chosen = np.arange(len(atoms))[None]
        self.use(atoms)
        likeness = self._patches(frames) @ self._atoms.mT + TINY
        self._weights = (likeness / likeness.max(axis=2, keepdims=True)) ** 4 + SILENT
        self._weights *= self._patches(frames).sum(axis=2, keepdims=True) / self._cost() / self.context
        self._velocity = np.zeros_like(self._weights)

    def use(self, atoms: np.ndarray) -> None:
        """Go on with new values of the same atoms."""
        self._rows = atoms.reshape(len(atoms), -1)
        sums = self._rows.sum(axis=1)
        self._atoms = self._rows[self._chosen]
        self._prices = (sums + self._penalty * sums.mean() + TINY)[self._chosen][:, None]

    def step(self, rest: np.ndarray | np.float32 = TINY, *, hurry: bool = True) -> np.ndarray:
        """Update once, where `rest` is what other parts of the model explain. Gives frames / old model.

        Without `hurry` the update is the plain one, which stays stable while the atoms change too.
        """
        if hurry and self._steps == self._wide_steps and len(self._rows) > _KEPT_ATOMS:
            self._narrow()
        self._steps += 1

        # Momentum would overshoot in level, so each frame's level is put right by a plain update of its own.
        patches = self._weights @ self._atoms
        ratios = self._patches(self.frames / (self._frames(patches) + rest))
        levels = np.vecdot(patches, ratios)[..., None] / self._cost()
        self._weights *= levels
        ratio = self.frames / (self._frames(patches * levels) + rest)

        pull = self._patches(ratio) @ self._atoms.mT
        pull /= self._prices
        pull += TINY
        if hurry:
            self._velocity *= _MOMENTUM
            self._velocity += _STRIDE * np.log(pull)
            np.exp(np.clip(self._velocity, -_FASTEST, _FASTEST, out=self._velocity), out=pull)
        self._weights *= pull
        np.maximum(self._weights, TINY, out=self._weights)
        return ratio

    def solve(self, steps: int = 20, wide_steps: int = _WIDE_STEPS) -> ConvolutiveCode:
        """Every atom takes part in the first `wide_steps`."""
        self._wide_steps = wide_steps
        for _ in range(steps):
            self.step()
        return self

    def activations(self) -> np.ndarray:
        """(frames, atoms). An atom is centred on the frame of its activation."""
        dense = np.zeros((*self._weights.shape[:2], len(self._rows)), np.float32)
        np.put_along_axis(dense, self._chosen[:, None], self._weights, axis=2)
        return dense.reshape(-1, len(self._rows))[: len(self.frames)]

    def model(self, among: np.ndarray | None = None) -> np.ndarray:
        """(frames, bands): what all the atoms explain, or the share of each that `among` gives."""
        weights = self._weights if among is None else self._weights * among[self._chosen][:, None]
        return self._frames(weights @ self._atoms)

    def _narrow(self) -> None:
        shape = (-1, _RUN, len(self._rows))
        weights, velocity = self._weights.reshape(shape), self._velocity.reshape(shape)
        promise = weights * np.exp(2 * np.minimum(velocity, 1))
        promise /= np.sqrt(promise.sum(axis=2, keepdims=True) + TINY)
        self._chosen = np.argpartition(-promise.max(axis=1), _KEPT_ATOMS, axis=1)[:, :_KEPT_ATOMS]
        self._weights = np.take_along_axis(weights, self._chosen[:, None], axis=2)
        self._velocity = np.take_along_axis(velocity, self._chosen[:, None], axis=2)
        self._atoms, self._prices = self._rows[self._chosen], self._prices[0, 0][self._chosen][:, None]

    def _cost(self) -> np.ndarray:
        return self._weights @ self._prices.mT + TINY

    def _patches(self, frames: np.ndarray) -> np.ndarray:
        patches = patches_of(np.pad(frames, ((0, -len(frames) % _RUN), (0, 0))), self.context)
        return patches.reshape(len(self._chosen), -1, patches.shape[1])

    def _frames(self, patches: np.ndarray) -> np.ndarray:
        return frames_of(patches.reshape(-1, patches.shape[2]), self.context)[: len(self.frames)]
