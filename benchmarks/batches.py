"""Wall time of `denoise` on one and two cores: python benchmarks/batches.py FOLDER_OF_AUDIO"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import soundfile

RATE, CLIPS, LONG_MINUTES = 16000, 1000, 10
paths = sorted(path for path in Path(sys.argv[1]).rglob("*") if path.suffix in (".wav", ".flac"))
audio = np.concatenate([soundfile.read(path, always_2d=True)[0][:, 0] for path in paths[:100]])
audio = np.resize(audio, max(CLIPS, 60 * LONG_MINUTES) * RATE)

with tempfile.TemporaryDirectory() as folder:
    for name, size in {"clips": RATE, "long": 60 * LONG_MINUTES * RATE}.items():
        source = Path(folder, name)
        source.mkdir()
        for index in range(len(audio) // size):
            soundfile.write(source / f"{index}.wav", audio[index * size :][:size], RATE)
        seconds = []
        for jobs in (1, 2):
            start = time.monotonic()
            command = ["denoise", source, "-o", f"{source}{jobs}", "--quiet", f"--jobs={jobs}"]
            subprocess.run([sys.executable, "-m", "sparsekit", *command], check=True)
            seconds.append(time.monotonic() - start)
        one, two = seconds
        print(
            f"{len(audio) // size} x {size // RATE} s: {one:.2f} s on one core, {two:.2f} s on two, {one / two:.2f}x"
        )
