"""Fit a deep coder end to end on noisy mixtures."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import torch
from torch.nn.functional import conv2d

from sparsekit.deep.fitting.corpus import Corpus
from sparsekit.deep.fitting.loss import loss, prepare
from sparsekit.deep.fitting.mixtures import Mixer
from sparsekit.deep.fitting.sounds import Sounds
from sparsekit.deep.network import Arithmetic, take_steps
from sparsekit.models.deep_coder import Checkpoint, DeepCoder, Design, link_name
from sparsekit.threads import serial_blas, thread_count

BATCHES, BATCH = 2, 8  # a step learns from so many batches of so many examples
STEP_SIZE = 4e-3
MOMENTUM = 0.9
DECAY = 0.05

type Weights = dict[str, torch.Tensor]

# bfloat16 doubles the speed of a processor that has it, and slows any other to a crawl.
PRECISION = torch.bfloat16 if torch.cpu.get_capabilities().get("avx512_bf16") else torch.float32


def _convolve(code: torch.Tensor, matrices: torch.Tensor, spacing: int) -> torch.Tensor:
    times, places = matrices.shape[:2]
    if times == places == 1:
        return code @ matrices[0, 0]
    if places == 1:
        # Convolution is quickest along one long axis, on which a step in time passes over a row's places.
        spacing *= code.shape[2]
        code, matrices = code.flatten(1, 2)[:, None], matrices.transpose(0, 1)
        dilation, padding = (1, spacing), (0, times // 2 * spacing)
    else:
        dilation, padding = (spacing, 1), (times // 2 * spacing, places // 2)
    kernel = matrices.permute(3, 2, 0, 1)
    return conv2d(code.movedim(3, 1), kernel, padding=padding, dilation=dilation).movedim(1, 3)


TORCH = Arithmetic(
    _convolve, torch.add, torch.relu, lambda values, like: torch.from_numpy(values).to(like.dtype)
)


def untrained(design: Design, rate: int, seed: int) -> DeepCoder:
    rng = np.random.default_rng(seed)
    weights = {name: np.zeros(shape, np.float32) for name, shape in design.shapes().items()}
    started = set()
    for number, step in enumerate(design.steps):
        # Small links make each later step of a code begin as nearly no change.
        spread = 0.25 if step.target in started or step.linear else 1
        started.add(step.target)
        for index in range(len(step.links)):
            matrices = weights[link_name(number, index)]
            matrices += rng.normal(0, spread / np.sqrt(matrices[..., 0].size), matrices.shape)
    return DeepCoder(weights, rate, design)


def start(model: DeepCoder) -> Checkpoint:
    """The beginning of a fit, which leaves `model` as it is."""
    weights = {name: array.copy() for name, array in model.weights.items()}
    momenta = {name: np.zeros_like(array) for name, array in weights.items()}
    return Checkpoint(0, 0.0, DeepCoder(weights, model.rate, model.design), momenta)


def fit(
    corpus: Corpus, begun: Checkpoint, *, steps: int, seed: int, threads: int | None
) -> Iterator[Checkpoint]:
    """Fit a denoiser, by `descend`."""
    design = begun.model.design
    mixer = Mixer(Sounds(corpus, begun.model.rate, design.frame), seed)

    def cost_of(number: int, weights: Weights) -> torch.Tensor:
        batch = prepare([mixer.example(number * BATCH + index) for index in range(BATCH)], design)
        return loss(take_steps(design, weights, batch.cues.to(PRECISION), TORCH), batch, design)

    return descend(cost_of, begun, steps=steps, step_size=STEP_SIZE, threads=threads)


def descend(
    cost_of: Callable[[int, Weights], torch.Tensor],
    begun: Checkpoint,
    *,
    steps: int,
    step_size: float,
    threads: int | None,
) -> Iterator[Checkpoint]:
    """Go on from `begun` to `steps`, yielding after each. `cost_of` gives that of the batch with a number.

    A resumed run ends as an unbroken one does, on any number of threads.
    """
    torch.set_num_threads(1)
    usual = begun.loss
    weights = [torch.from_numpy(array) for array in begun.model.weights.values()]
    momenta = [torch.from_numpy(begun.momenta[name]) for name in begun.model.weights]

    def learn_from(number: int) -> tuple[float, tuple[torch.Tensor, ...]]:
        working = [array.to(PRECISION, copy=True).requires_grad_() for array in weights]
        cost = cost_of(number, dict(zip(begun.model.weights, working, strict=True)))
        return cost.item(), torch.autograd.grad(cost, working)

    with ThreadPoolExecutor(min(thread_count(threads), BATCHES)) as pool, serial_blas():
        for step in range(begun.step, steps):
            costs, parts = zip(
                *pool.map(learn_from, range(step * BATCHES, (step + 1) * BATCHES)), strict=True
            )
            gradients = [torch.stack(each).float().sum(0) for each in zip(*parts, strict=True)]
            # Every step counts alike, so that a freak one cannot throw the fit.
            length = torch.nn.utils.get_total_norm(gradients) + 1e-12
            size = step_size * min((step + 1) / 50, 1, (1 - step / steps) / 0.8)
            list(pool.map(partial(_descend, size, length), weights, momenta, gradients))
            usual += (float(np.mean(costs)) - usual) / min(step + 1, 200)
            yield begun._replace(step=step + 1, loss=usual)


def _descend(
    size: float, length: torch.Tensor, array: torch.Tensor, momentum: torch.Tensor, gradient: torch.Tensor
) -> None:
    momentum.lerp_(gradient.div_(length), 1 - MOMENTUM)
    array.mul_(1 - size * DECAY).sub_(_evened(gradient.lerp_(momentum, MOMENTUM)), alpha=size)


def _evened(direction: torch.Tensor) -> torch.Tensor:
    """A link's direction with its singular values made alike, as in Muon (Jordan and others, 2024).

    torch has this optimiser, but always works it in bfloat16.
    """
    matrix = direction.reshape(-1, direction.shape[-1])
    matrix = matrix / (matrix.norm() + 1e-20)
    if direction.ndim == 2:  # thresholds
        return 0.3 * matrix.numel() ** 0.5 * matrix
    inputs, outputs = matrix.shape
    matrix = (matrix.T if inputs > outputs else matrix).to(PRECISION)
    for _ in range(5):
        gram = matrix @ matrix.T
        matrix = matrix.addmm(gram.addmm(gram, gram, beta=-4.775, alpha=2.0315), matrix, beta=3.4445)
    # A matrix with more inputs moves each entry less, so that its outputs move as much.
    scale = 2 * (max(inputs, outputs) / inputs) ** 0.5
    return (matrix.T if inputs > outputs else matrix).float().reshape(direction.shape) * scale
