"""Fit the speech model on an NVIDIA GPU, with the mixtures, loss and steps of `learn-dict --method deep`.

Usage: python recipes/fit_on_gpu.py WORK MINUTES OUTPUT, where WORK is as recipes/gather left it.

The GPU learns from mixtures much faster than processors make them. So every core but two makes new ones, and
each step draws from the latest STOCK of them. Timing decides which those are, so no two fits are the same.
"""

import mmap
import multiprocessing
import os
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import soundfile
import torch

from sparsekit.deep.fitting import descent
from sparsekit.deep.fitting.corpus import Corpus
from sparsekit.deep.fitting.design import USUAL_RATE, standard_design
from sparsekit.deep.fitting.loss import Batch, loss, prepare
from sparsekit.deep.fitting.mixtures import Mixer
from sparsekit.deep.fitting.sounds import Sounds
from sparsekit.deep.network import take_steps
from sparsekit.models.deep_coder import DeepCoder
from sparsekit.threads import serial_blas
from sparsekit.transforms.excerpts import Clip

BATCH = 96
STOCK = 24_000  # 45 GB
PARCEL = 8  # mixtures that a process hands over at once
SLOTS = 4  # parcels that each may have waiting
EXAMPLE_AXES = Batch(cues=0, noisy=0, targets=1, cross=1, present=0)


def read_corpus(work):
    def clip(path):
        audio, rate = soundfile.read(path, dtype="float32", always_2d=True)
        return Clip(audio.mean(axis=1), rate)

    with ThreadPoolExecutor() as pool:
        folders = (Path(work, name) for name in ("voice", "noise", "keep", "rooms"))
        return Corpus(*(list(pool.map(clip, sorted(folder.rglob("*.*")))) for folder in folders))


def parcel(mixer, design, number):
    """A `Batch` with its examples first in every array."""
    batch = prepare([mixer.example(number * PARCEL + index) for index in range(PARCEL)], design)
    return [array.movedim(axis, 0) for array, axis in zip(batch, EXAMPLE_AXES, strict=True)]


class Stock:
    """The latest mixtures, on the GPU. Make it before any other use of the GPU, since it forks."""

    def __init__(self, corpus, design):
        torch.set_num_threads(1)
        sounds, makers = Sounds(corpus, USUAL_RATE, design.frame), max(1, os.cpu_count() - 2)
        shapes = [array.shape for array in parcel(Mixer(sounds, 0), design, 0)]
        self._slots = [shared((makers, SLOTS, *shape)) for shape in shapes]
        self._filled, self._taken = (shared((makers,), torch.int32).numpy() for _ in range(2))
        for maker in range(makers):
            work = Mixer(sounds, maker), design, maker
            multiprocessing.get_context("fork").Process(target=self._make, args=work, daemon=True).start()
        for slots in self._slots:  # pinned, so that they are copied at full speed
            torch.cuda.cudart().cudaHostRegister(slots.data_ptr(), slots.nbytes, 0)
        self._arrays = [torch.zeros((STOCK, *shape[1:]), device="cuda") for shape in shapes]
        self._size = torch.zeros((), device="cuda")
        self.count = 0
        while self.count < 4 * BATCH:
            self.renew()

    def _make(self, mixer, design, maker):
        with serial_blas():
            while True:
                number = int(self._filled[maker])
                arrays = parcel(mixer, design, number)
                while number - self._taken[maker] >= SLOTS:
                    time.sleep(0.002)
                for slots, array in zip(self._slots, arrays, strict=True):
                    slots[maker, number % SLOTS] = array
                self._filled[maker] += 1

    def renew(self):
        """Take in the waiting parcels. No step may be under way."""
        filled = self._filled.copy()
        for maker, (first, last) in enumerate(zip(self._taken, filled, strict=True)):
            for number in range(first, last):
                for array, slots in zip(self._arrays, self._slots, strict=True):
                    array[self.count % STOCK :][:PARCEL].copy_(
                        slots[maker, number % SLOTS], non_blocking=True
                    )
                self.count += PARCEL
        self._size.fill_(min(self.count, STOCK))
        torch.cuda.synchronize()
        self._taken[:] = filled

    def draw(self):
        picks = (torch.rand(BATCH, device="cuda") * (self._size - 0.5)).long()
        return Batch(
            *(array[picks].movedim(0, axis) for array, axis in zip(self._arrays, EXAMPLE_AXES, strict=True))
        )


def shared(shape, dtype=torch.float32):
    """Zeros that forked processes share."""
    return torch.frombuffer(mmap.mmap(-1, int(np.prod(shape)) * dtype.itemsize), dtype=dtype).view(shape)


def recorded(step):
    """`step` as one CUDA graph, since starting its thousands of small kernels takes longer than they run."""
    with torch.cuda.stream(torch.cuda.Stream()):
        for _ in range(3):
            step()
    torch.cuda.synchronize()
    with torch.cuda.graph(graph := torch.cuda.CUDAGraph()):
        step()
    return graph.replay


def fit(stock, model, seconds):
    """Yields the step, the running loss and the model, every 20 s and at the end."""
    weights = {name: torch.tensor(array, device="cuda") for name, array in model.weights.items()}
    momenta = [torch.zeros_like(array) for array in weights.values()]
    size, usual = torch.zeros((), device="cuda"), torch.zeros((), device="cuda")
    constants = {}

    def constant(values, like):
        """A graph cannot copy from the processor's memory."""
        if (key := values.tobytes()) not in constants:
            constants[key] = torch.from_numpy(values).to(like)
        return constants[key]

    def step():
        batch = stock.draw()
        working = {name: array.bfloat16().requires_grad_() for name, array in weights.items()}
        codes = take_steps(
            model.design, working, batch.cues.bfloat16(), descent.TORCH._replace(constant=constant)
        )
        cost = loss(codes, batch, model.design)
        gradients = [
            each.float().nan_to_num(0, 0, 0) for each in torch.autograd.grad(cost, list(working.values()))
        ]
        length = torch.nn.utils.get_total_norm(gradients) + 1e-12
        for arrays in zip(weights.values(), momenta, gradients, strict=True):
            descent.move(size, length, *arrays)
        usual.lerp_(cost.detach().nan_to_num(), 0.005)

    replay, steps, reported = recorded(step), 0, 0
    began = time.monotonic()
    while (spent := time.monotonic() - began) < seconds or reported < seconds:
        size.fill_(descent.STEP_SIZE * descent.pace(steps, min(spent / seconds, 1)))
        replay()
        stock.renew()
        steps += 1
        if spent >= min(reported + 20, seconds):
            reported = spent
            arrays = {name: array.cpu().numpy() for name, array in weights.items()}
            yield steps, usual.item(), DeepCoder(arrays, model.rate, model.design)


def main(work, minutes, output):
    from sparsekit import save_deep_coder

    model = descent.untrained(standard_design(USUAL_RATE), USUAL_RATE, seed=0)
    stock = Stock(read_corpus(work), model.design)
    for steps, cost, fitted in fit(stock, model, 60 * float(minutes)):
        print(f"step {steps}: loss {cost:.4f}, {stock.count} mixtures", flush=True)
        save_deep_coder(fitted, output)


if __name__ == "__main__":
    main(*sys.argv[1:])
