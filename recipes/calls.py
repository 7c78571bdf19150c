"""Write made-up whistles, trills and howls, from which the speech model learns that a call is not noise.

Usage: python recipes/calls.py FOLDER [CLIPS]
"""

import sys
from pathlib import Path

import numpy as np
import soundfile

RATE = 16_000
SECONDS = 5


def syllable(rng, pitch, seconds, roll_off):
    time = np.linspace(0, 1, int(seconds * RATE))
    knots = rng.normal(0, rng.uniform(0.02, 0.35), rng.integers(2, 6))
    octaves = np.interp(time, np.linspace(0, 1, len(knots)), knots)
    octaves += rng.choice([0, 0.03, 0.12]) * np.sin(2 * np.pi * 10 ** rng.uniform(0.6, 2) * seconds * time)
    frequency = pitch * 2**octaves
    phase = 2 * np.pi * np.cumsum(frequency) / RATE
    partials = (
        np.sin(n * phase) * (n * frequency < RATE / 2) * n**-roll_off * rng.uniform(0.3, 1)
        for n in range(1, 13)
    )
    return sum(partials) * np.abs(np.sin(np.pi * time)) ** rng.uniform(0.3, 2)


def song(rng):
    # Higher calls are quicker and purer.
    pitch = 10 ** rng.uniform(2.3, 3.2) if rng.random() < 0.3 else rng.uniform(1500, 6500)
    seconds, roll_off = min(400 / pitch * 2 ** rng.uniform(-1.5, 1.5), 1.5), rng.uniform(1, 2 + pitch / 1000)
    repertoire = [
        syllable(rng, pitch * 2 ** rng.normal(0, 0.2), seconds * rng.uniform(0.5, 1.5), roll_off)
        for _ in range(rng.integers(1, 7))
    ]
    pieces, gap = [], rng.uniform(0.1, 2) * seconds * RATE
    while sum(map(len, pieces)) < SECONDS * RATE:
        pieces += [
            repertoire[rng.integers(len(repertoire))] * rng.uniform(0.3, 1),
            np.zeros(int(rng.exponential(gap))),
        ]
    echo = rng.standard_normal(RATE // 4) * np.logspace(0, -3, RATE // 4) * rng.uniform(0, 0.04)
    echo[0] = 1
    return np.convolve(np.concatenate(pieces)[: SECONDS * RATE], echo)[: SECONDS * RATE]


def main(folder, clips=70):
    Path(folder).mkdir(parents=True, exist_ok=True)
    for index in range(int(clips)):
        audio = song(np.random.default_rng(index))
        soundfile.write(f"{folder}/{index}.flac", audio * 0.9 / np.abs(audio).max(), RATE)


if __name__ == "__main__":
    main(*sys.argv[1:])
