"""Wall time of `denoise` on one and two cores: python benchmarks/batches.py FOLDER_OF_AUDIO"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import soundfile

RATE, CLIPS, LONG_MINUTES = 16000, 1000, 60
paths = sorted(path for path in Path(sys.argv[1]).rglob("*") if path.suffix in (".wav", ".flac"))
audio = np.concatenate([soundfile.read(path, always_2d=True)[0][:, 0] for path in paths[:100]])
audio = np.resize(audio / 2, 60 * LONG_MINUTES * RATE)

SETS = {"clips": (CLIPS, RATE), "takes": (240, 15 * RATE), "long": (1, len(audio))}
with tempfile.TemporaryDirectory() as folder:
    for name, (count, size) in SETS.items():
        source = Path(folder, name)
        source.mkdir()
        for index in range(count):
            soundfile.write(source / f"{index}.wav", audio[index * size :][:size], RATE)
        seconds = []
        for jobs in (1, 2):
            start = time.monotonic()
            command = ["denoise", source, "-o", f"{source}{jobs}", "--quiet", f"--jobs={jobs}"]
            subprocess.run([sys.executable, "-m", "sparsekit", *command], check=True)
            seconds.append(time.monotonic() - start)
        times = "{:.2f} s on one core and {:.2f} s on two".format(*seconds)
        print(f"{count} x {size // RATE} s: {times}, {seconds[0] / seconds[1]:.2f} times as fast")
