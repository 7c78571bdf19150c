"""The whole command's speed in each mode, at 16 kHz: python benchmarks/separate_speed.py TALKERS_FOLDER

Three talkers, each with a folder of speech, are mixed for two minutes. Start-up and files are included.
"""

import resource
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import soundfile
from recordings import RATE, dictionary, talkers

import sparsekit

SECONDS = 120
MODES = {
    "layers": "mono.wav",
    "a dictionary per source": "mono.wav -d 0.npz -d 1.npz",
    "one dictionary": "mono.wav -d 0.npz",
    "three panned": "stereo.wav --sources 3",
    "room": "stereo.wav --sources 2 --method room",
    "one channel": "mono.wav --sources 2",
}

voices = np.array([np.resize(voice, SECONDS * RATE) for voice in talkers(Path(sys.argv[1]))[:3]])
with tempfile.TemporaryDirectory() as folder:
    soundfile.write(f"{folder}/mono.wav", voices[0] + voices[1], RATE)
    soundfile.write(f"{folder}/stereo.wav", voices.T @ [[0.9, 0.2], [0.7, 0.7], [0.2, 0.9]], RATE)
    for index in (0, 1):
        sparsekit.save_dictionary(dictionary(voices[index]), f"{folder}/{index}.npz")
    for mode, arguments in MODES.items():
        command = [
            sys.executable,
            "-m",
            "sparsekit",
            "separate",
            *arguments.split(),
            "-qf",
            "-j1",
            "-o",
            "out",
        ]
        before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
        subprocess.run(command, cwd=folder, check=True)
        seconds = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before
        print(f"{mode}: {SECONDS / seconds:.0f} times real time", flush=True)
