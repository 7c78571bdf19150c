"""Fit the deep coder end to end on noisy mixtures."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np
import torch

from sparsekit.learn.deep_loss import loss, prepare
from sparsekit.learn.deep_mixtures import Corpus, Mixer
from sparsekit.learn.excerpts import sample_excerpts
from sparsekit.models.deep_coder import DeepCoder, Fitting, forward, shapes
from sparsekit.transforms.blocks import Recording

BATCH = 12
STEP_SIZE = 2.5e-3
MOMENTUM = 0.9
DECAY = 0.08


def gather(groups: Sequence[Iterable[Recording]], rate: int, seed: int) -> Corpus:
    """The clean recordings, the noises and any to keep. Past about two hours, a group is sampled."""
    rng = np.random.default_rng(seed)
    samples = (sample_excerpts(((one, None) for one in group), rate, rng, room=40) for group in groups)
    return Corpus(*(sample.excerpts for sample in samples))


def start(seed: int, coder: DeepCoder | None = None) -> Fitting:
    rng, weights = np.random.default_rng(seed), {}
    for name, shape in shapes().items():
        # Small links make each step begin as nearly no change.
        spread = 0 if name.endswith("thresholds") else 1 if name == "patch_analysis" else 0.25
        drawn = rng.normal(0, spread, shape) / np.sqrt(np.prod(shape[:-1]))
        weights[name] = (coder.weights[name] if coder else drawn).astype(np.float32)
    return Fitting(0, 0.0, weights, {name: np.zeros_like(array) for name, array in weights.items()})


def fit(
    corpus: Corpus, rate: int, begun: Fitting, *, steps: int, seed: int, threads: int
) -> Iterator[Fitting]:
    """Go on from `begun` to `steps`, yielding after each. A resumed run ends as an unbroken one does."""
    torch.set_num_threads(threads)
    mixer, usual = Mixer(corpus, rate), begun.loss
    weights = {name: torch.from_numpy(array).requires_grad_() for name, array in begun.weights.items()}
    for step in range(begun.step, steps):
        batch = prepare(mixer.examples(BATCH, (seed, step)))
        cost = loss(forward(weights, batch.cues), batch)
        gradients = [gradient.numpy() for gradient in torch.autograd.grad(cost, list(weights.values()))]
        # Every batch counts alike, so that a freak one cannot throw the fit.
        length = np.sqrt(sum(np.vdot(gradient, gradient) for gradient in gradients)) + 1e-12
        size = STEP_SIZE * min((step + 1) / 50, 1, (1 - step / steps) / 0.7)
        for (name, array), gradient in zip(begun.weights.items(), gradients, strict=True):
            momentum = begun.momenta[name]
            momentum += (1 - MOMENTUM) * (gradient / length - momentum)
            direction = MOMENTUM * momentum + (1 - MOMENTUM) * gradient / length
            array -= size * (_evened(direction, name) + DECAY * array)
        usual += (cost.item() - usual) / min(step + 1, 200)
        yield begun._replace(step=step + 1, loss=usual)


def _evened(direction: np.ndarray, name: str) -> np.ndarray:
    """The direction with its singular values made alike, as in Muon (Jordan and others, 2024).

    torch has this optimiser, but works it in bfloat16, which most CPUs take very slowly.
    """
    matrix = direction.reshape(-1, direction.shape[-1])
    matrix = matrix / (np.linalg.norm(matrix) + 1e-20)
    if name.endswith("thresholds"):
        return (0.3 * matrix.size**0.5 * matrix).reshape(direction.shape)
    tall = len(matrix) > matrix.shape[1]
    matrix = matrix.T if tall else matrix
    for _ in range(5):
        gram = matrix @ matrix.T
        matrix = 3.4445 * matrix + (2.0315 * gram @ gram - 4.775 * gram) @ matrix
    # A matrix with more inputs moves each entry less, so that its outputs move as much.
    inputs = direction.size // direction.shape[-1]
    return (matrix.T if tall else matrix).reshape(direction.shape) * (2 * (max(matrix.shape) / inputs) ** 0.5)
