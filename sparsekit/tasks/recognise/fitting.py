"""Fit a recogniser's coder from a flat start, with no timings (Hadian, Sameti, Povey and Khudanpur, 2018).

Every example is aligned afresh, over all the paths through its transcript. Its outputs are then moved towards
those paths, and away from the paths through any words at all.
"""

from collections.abc import Iterator, Sequence

import numpy as np
import torch

from sparsekit.deep.fitting.descent import PRECISION, TORCH, Weights, descend
from sparsekit.deep.network import take_steps
from sparsekit.models.deep_coder import CUES, STATES, Checkpoint
from sparsekit.tasks.recognise.examples import Examples
from sparsekit.tasks.recognise.graphs import Builder, Graph
from sparsekit.tasks.recognise.hearing import LARGEST_OUTPUT
from sparsekit.tasks.recognise.occupancy import occupancy

STEP_SIZE = 6e-3
DROPOUT = 0.1
SPARSITY_WEIGHT = 0.02
OUTPUT_WEIGHT = 0.01  # of the outputs' mean square, which nothing else holds down
_FEWEST_PRUNED = 4096  # a smaller link, such as the first, has no weights to spare
_PRUNING = (0.3, 0.7)  # the shares of the steps between which the weights are thinned out


def fit_words(
    examples: Examples,
    sentences: Sequence[Sequence[int]],
    builder: Builder,
    begun: Checkpoint,
    *,
    steps: int,
    prune: float,
    threads: int | None,
) -> Iterator[Checkpoint]:
    design, rivals, silence = begun.model.design, builder.any_words(), builder.transcript([])
    graphs = [builder.transcript(words) for words in sentences]

    def cost_of(number: int, weights: Weights) -> torch.Tensor:
        cues, held = examples.batch(number)
        rng = np.random.default_rng(number)

        def convolve(code: torch.Tensor, matrices: torch.Tensor, spacing: int) -> torch.Tensor:
            if DROPOUT and code.shape[2] == 1:
                kept = (rng.random(code.shape, np.float32) > DROPOUT) / np.float32(1 - DROPOUT)
                code = code * TORCH.constant(kept, code)
            return TORCH.convolve(code, matrices, spacing)

        codes = take_steps(
            design, weights, torch.from_numpy(cues).to(PRECISION), TORCH._replace(convolve=convolve)
        )
        outputs = codes[STATES][:, :, 0].float()
        truths = [silence if index is None else graphs[index] for index in held]
        contest, slopes = _contest(outputs.detach().numpy(), truths, rivals)
        # The sum has the contest's gradient, and then the difference gives it the contest's value.
        pull = (outputs * torch.from_numpy(slopes)).sum()
        sizes = sum(code.mean().float() for name, code in codes.items() if name not in (CUES, STATES))
        return (
            pull - pull.detach() + contest + SPARSITY_WEIGHT * sizes + OUTPUT_WEIGHT * outputs.square().mean()
        )

    for latest in descend(cost_of, begun, steps=steps, step_size=STEP_SIZE, threads=threads):
        # Quickly at first, and more gently as the weights that are left matter more (Zhu and Gupta, 2017).
        share = prune * (1 - np.interp(latest.step / steps, _PRUNING, (1, 0)) ** 3)
        for array in latest.model.weights.values() if share else ():
            if array.ndim == 4 and array.size > _FEWEST_PRUNED:
                array *= np.abs(array) > np.quantile(np.abs(array), share)
        yield latest


def _contest(outputs: np.ndarray, truths: Sequence[Graph], rivals: Graph) -> tuple[float, np.ndarray]:
    """By how much the rivals' paths outscore the true ones, for each row, and the gradient of that."""
    odds = np.exp(outputs.clip(-LARGEST_OUTPUT, LARGEST_OUTPUT))
    total, slopes, rows = 0.0, np.zeros_like(outputs), outputs.shape[0] * outputs.shape[1]
    for own, slope, truth in zip(odds, slopes, truths, strict=True):
        wanted = np.zeros_like(slope)
        if (score := occupancy(truth, own, wanted)) > -np.inf:
            total += occupancy(rivals, own, slope) - score
            slope -= wanted
    return total / rows, slopes / rows
