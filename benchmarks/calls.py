"""Finding an animal from one example: python benchmarks/calls.py ANIMALS BACKGROUNDS

ANIMALS has clips of about 5 s, named KIND_ANYTHING. A clip's first half is the example. Its second half is
put three times into 30 s of two backgrounds, once 6 dB down, with two calls of other kinds between. The peer
is the normalised cross-correlation of log spectrograms, at the threshold that gives it as many false seconds.
"""

import sys
import time
from pathlib import Path

import numpy as np
import soundfile
import soxr
from recordings import RATE, dictionary
from scipy.signal import fftconvolve

import sparsekit
from sparsekit.transforms.stft import Stft

CALLS, OTHERS, HOP = (4, 14, 24), (9, 19), 256
rng, times = np.random.default_rng(0), np.arange(30 * RATE // HOP) * HOP / RATE


def read(path):
    audio, rate = soundfile.read(path, dtype="float32", always_2d=True)
    mono = soxr.resample(audio.mean(axis=1), rate, RATE)
    return mono / mono.std()


def near(starts, margin):
    return np.any([(times > start - margin) & (times < start + 2 + margin) for start in starts], axis=0)


def correlation(example, field):
    template, levels = (np.log(np.abs(Stft(2 * HOP, HOP).forward(each)) + 0.1) for each in (example, field))
    loudest = np.convolve(np.exp(template).sum(axis=1), np.ones(30), "valid").argmax()
    template, levels = template[loudest:][:30], levels - np.median(levels, axis=0)
    template = template - template.mean()
    sums, squares = (np.convolve((levels**power).sum(axis=1), np.ones(30), "same") for power in (1, 2))
    products = fftconvolve(levels, template[::-1], "same", axes=0).sum(axis=1)
    return (products / np.sqrt(squares - sums**2 / template.size) / np.linalg.norm(template))[: len(times)]


def figures(marks):
    found = np.mean([(marks & near([start], 0)).any(axis=1) for start in CALLS])
    return found, np.mean(np.sum(marks & ~near(CALLS, 0.25), axis=1)) * HOP / RATE


halves = [
    (path.name.split("_")[0], *np.array_split(read(path)[: 5 * RATE], 2))
    for path in sorted(Path(sys.argv[1]).iterdir())
]
halves = [
    each
    for each in halves
    if len(each[2]) >= 2 * RATE and 0.4 < each[1].std() / each[2][: 2 * RATE].std() < 2.5
]
backgrounds = [np.resize(read(path), 30 * RATE) for path in sorted(Path(sys.argv[2]).iterdir())]
ours, theirs, seconds = [], [], 0.0
for kind, example, call in halves:
    field = sum(backgrounds[index] for index in rng.choice(len(backgrounds), 2, replace=False)) / 2**0.5
    strangers = [other[2] for other in halves if other[0] != kind]
    sounds = [call, call, call, *(strangers[index] for index in rng.choice(len(strangers), 2))]
    for start, sound, gain in zip(CALLS + OTHERS, sounds, (1, 0.5, 1, 1, 1), strict=True):
        field[start * RATE :][: 2 * RATE] += gain * sound[: 2 * RATE] / sound[: 2 * RATE].std()
    began = time.process_time()
    events = sparsekit.detect(field, RATE, {"call": dictionary(example)}, threads=1)
    seconds += time.process_time() - began
    ours.append(sum(((start <= times) & (times < end) for start, end, _ in events), 0 * times) > 0)
    theirs.append(correlation(example, field))
found, false = figures(np.array(ours))
peer = max(row for bar in np.linspace(0, 1, 201) if (row := figures(np.array(theirs) > bar))[1] <= false)
print(f"{len(halves)} animals: {found:.0%} found with {false:.2f} false s in 30; the peer {peer[0]:.0%}")
print(f"{30 * len(halves) / seconds:.0f} times real time")
