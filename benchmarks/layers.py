"""Tonal and transient layers beside librosa's hpss: python benchmarks/layers.py NOTES_FOLDER DRUMS_FOLDER

Each recording of held notes is added to a recording of drums, at equal power, for three seconds at 44.1 kHz.
It needs librosa.
"""

import sys
import time
from itertools import cycle
from pathlib import Path

import librosa
import numpy as np
from recordings import clips

from sparsekit.tasks.separate.layers import split_layers
from sparsekit.transforms.blocks import ArrayRecording

RATE, LENGTH = 44100, 3 * 44100


def levelled(folder: str) -> list[np.ndarray]:
    loaded = [np.resize(clip, LENGTH) for clip in clips(Path(folder), RATE)]
    return [0.1 * clip / clip.std() for clip in loaded]


def ours(mixture: np.ndarray) -> np.ndarray:
    return np.concatenate(list(split_layers(ArrayRecording(mixture[:, None], RATE), threads=1)))[:, :2, 0].T


pairs = np.array(list(zip(levelled(sys.argv[1]), cycle(levelled(sys.argv[2])))))
for name, split in {"sparsekit": ours, "librosa hpss": librosa.effects.hpss}.items():
    split(pairs[0, 0])
    began = time.process_time()
    errors = pairs - np.array([split(notes + drums) for notes, drums in pairs])
    speed = len(pairs) * LENGTH / RATE / (time.process_time() - began)
    scores = 10 * np.log10(np.sum(pairs**2, axis=2) / np.sum(errors**2, axis=2))
    tonal, transient = scores.mean(axis=0)
    print(f"{name}: tonal {tonal:.1f} dB, transient {transient:.1f} dB, {speed:.0f} times real time")
