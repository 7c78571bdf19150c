"""Atoms, speed and bitrates of `encode`, beside three codecs: python benchmarks/encode.py MUSIC_FOLDER

The recordings are brought to one level and joined, in mono at 44.1 kHz. The codecs need ffmpeg.
"""

import sys
import time
from pathlib import Path

import numpy as np
from peers import by_program
from recordings import clips
from scipy.signal import correlate

from sparsekit import decode, encode

RATE = 44100
audio = np.concatenate([0.05 * clip / clip.std() for clip in clips(Path(sys.argv[1]), RATE)])


def snr(estimate):
    """After undoing a codec's delay."""
    delay = max(0, correlate(estimate, audio).argmax() - len(audio) + 1)
    error = np.pad(estimate, (0, len(audio)))[delay : delay + len(audio)] - audio
    return 10 * np.log10(np.sum(audio**2) / np.sum(error**2))


for effort in ("fast", "normal", "best"):
    for target in (20, 30):
        began = time.process_time()
        count = encode(audio, RATE, snr=target, effort=effort, threads=1).count
        print(f"{effort}, {target} dB: {count} coefficients in {time.process_time() - began:.2f} s")

for kbps in (32, 64):
    scores = {"sparsekit": snr(decode(encode(audio, RATE, bitrate=kbps)))}
    for codec, suffix in (("libopus", "opus"), ("libmp3lame", "mp3"), ("aac", "m4a")):
        there = f"ffmpeg -i a.wav -c:a {codec} -b:a {kbps}k c.{suffix}"
        back = f"ffmpeg -i c.{suffix} -ar {RATE} -c:a pcm_f32le b.wav"
        scores[codec] = snr(by_program(f"{there} && {back}", audio, RATE))
    print(f"{kbps} kbit/s:", ", ".join(f"{name} {score:.1f} dB" for name, score in scores.items()))
