"""`restore` on damage of known size, beside ffmpeg: python benchmarks/restore.py FOLDER [RATE]

Up to six recordings' first five seconds are used, in mono.
"""

import sys
import time
from pathlib import Path

import numpy as np
from peers import by_program
from recordings import clips

from sparsekit import restore

rate = int(sys.argv[2]) if len(sys.argv) > 2 else 44100
cleans = [clip[: 5 * rate] for clip in clips(Path(sys.argv[1]), rate)[:6]]
rng = np.random.default_rng(0)


def report(name, originals, damaged, peer=None, **choices):
    def gain(outputs):
        trios = zip(originals, damaged, outputs, strict=True)
        return np.mean([10 * np.log10(np.sum((a - b) ** 2) / np.sum((a - c) ** 2)) for a, b, c in trios])

    began = time.process_time()
    ours = [restore(audio, rate, threads=1, **choices) for audio in damaged]
    speed = sum(map(len, damaged)) / rate / (time.process_time() - began)
    line = f"{name}: gains {gain(ours):.1f} dB at {speed:.0f} times real time"
    if peer:
        command = f"ffmpeg -i a.wav -af {peer} -c:a pcm_f32le b.wav"
        line += f"; ffmpeg {peer} {gain([by_program(command, audio, rate) for audio in damaged]):.1f} dB"
    print(line)


for percent in (2, 10):
    louder = [clean * np.float32(0.5 / np.percentile(np.abs(clean), 100 - percent)) for clean in cleans]
    report(f"{percent}% clipped", louder, [audio.clip(-0.5, 0.5) for audio in louder], "adeclip")

for milliseconds in (2, 10, 50):
    gaps = [(start, start + milliseconds / 1000) for start in (0.6, 1.3, 2.0)]
    holed = [clean.copy() for clean in cleans]
    for audio in holed:
        for start, end in gaps:
            audio[round(start * rate) : round(end * rate)] = 0
    report(f"gaps of {milliseconds} ms", cleans, holed, gaps=gaps)

clicked = [clean.copy() for clean in cleans]
for audio in clicked:
    level = 3 * audio.std()
    for start in range(rate // 10, len(audio) - rate // 10, rate // 5):
        length = rng.integers(1, rate // 2000)
        audio[start : start + length] += level * rng.normal(size=length)
crackling = []
for clean in cleans:
    ticks, count = np.zeros(len(clean)), 200 * len(clean) // rate
    ticks[rng.integers(len(clean), size=count)] = rng.standard_t(3, count)
    ticks = np.convolve(ticks, [1, 0.5, -0.7, -0.6, -0.2], "same")
    crackling.append(clean + np.float32(ticks * clean.std() / ticks.std() / 10))
report("crackle", cleans, crackling, "adeclick", clicks=True)
report("clicks", cleans, clicked, "adeclick", clicks=True)
