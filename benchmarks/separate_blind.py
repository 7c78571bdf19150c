"""`separate --sources` beside its peers: python benchmarks/separate_blind.py TALKERS_FOLDER

Each talker has a folder of speech, of which 12 seconds are used. Figures are the mean SI-SDR gain in the
first channel, and the CPU time. It needs pyroomacoustics.
"""

import sys
import time
from functools import partial
from itertools import combinations, permutations
from pathlib import Path

import numpy as np
import pyroomacoustics as pra
from recordings import RATE, gain, masked, talkers
from scipy.signal import fftconvolve

import sparsekit
from sparsekit.transforms.stft import Stft

LENGTH, ROOM = 12 * RATE, [6, 5, 3]
ANGLES = np.radians([17, 42, 75])
PANS = np.c_[np.cos(ANGLES), np.sin(ANGLES)]
rng = np.random.default_rng(0)
np.random.seed(0)  # ILRMA starts from the global generator


def in_room(pair):
    """Two talkers 1.2 m from microphones 8 cm apart, with a reverberation time of 0.2 s."""
    absorption, order = pra.inverse_sabine(0.2, ROOM)
    room = pra.ShoeBox(ROOM, fs=RATE, materials=pra.Material(absorption), max_order=order)
    for angle in np.radians(rng.normal([45, 125], 8)):
        room.add_source([3 + 1.2 * np.cos(angle), 2 + 1.2 * np.sin(angle), 1.4])
    room.add_microphone_array(np.array([[2.96, 2, 1.3], [3.04, 2, 1.3]]).T).compute_rir()
    return [np.stack([fftconvolve(pair[k], heard[k])[:LENGTH] for heard in room.rir], axis=1) for k in (0, 1)]


def ours(count, mixture):
    return [part[:, 0] for part in sparsekit.separate(mixture, RATE, sources=count, threads=1).parts.values()]


def binary_masks(mixture):
    nearest = np.abs(np.tensordot(PANS, Stft(1024, 256).forward(mixture.T), 1)).argmax(axis=0)
    return masked(mixture[:, 0], nearest == np.arange(3)[:, None, None], 1024)


def unmixed(method, size, mixture):
    stft = Stft(size, size // 4)
    return stft.inverse(
        method(stft.forward(mixture.T).transpose(1, 2, 0), n_iter=50).transpose(2, 0, 1), LENGTH
    )


def show(name, split, scenes):
    began = time.process_time()
    results = [split(sum(images)) for images in scenes]
    seconds = (time.process_time() - began) / len(scenes)
    gains = [
        max(gain([image[:, 0] for image in images], order) for order in permutations(parts))
        for images, parts in zip(scenes, results, strict=True)
    ]
    print(f"{name}: {np.mean(gains):.1f} dB in {seconds:.2f} s", flush=True)


voices = [voice[:LENGTH] for voice in talkers(Path(sys.argv[1]))]
panned = [list(map(np.outer, trio, PANS, strict=True)) for trio in combinations(voices, 3)]
show("panned", partial(ours, 3), panned)
show("panned, binary masks told the directions", binary_masks, panned)
rooms = [in_room(pair) for pair in combinations(voices, 2)]
show("room", partial(ours, 2), rooms)
for frame in (2048, 6144):
    show(f"room, AuxIVA on frames of {frame}", partial(unmixed, pra.bss.auxiva, frame), rooms)
    show(f"room, ILRMA on frames of {frame}", partial(unmixed, pra.bss.ilrma, frame), rooms)
show(
    "one channel", partial(ours, 2), [[voice[:, None] for voice in pair] for pair in combinations(voices, 2)]
)
