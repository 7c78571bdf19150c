"""What the benchmarks of solvers and learners share: frames of a folder of audio, and a clock."""

import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from sparsekit.io.audio.reader import AudioFile
from sparsekit.learn.frames import sample_frames
from sparsekit.transforms.excerpts import sample_excerpts


def frames(size: int, count: int, held_out: bool) -> np.ndarray:
    """Unit frames at 16 kHz from the folder on the command line. Every fifth file is held out."""
    paths = sorted(path for path in Path(sys.argv[1]).rglob("*") if path.suffix in (".wav", ".flac"))
    recordings = [(AudioFile(path), None) for index, path in enumerate(paths) if (index % 5 == 0) == held_out]
    rng = np.random.default_rng(0)
    rows = sample_frames(sample_excerpts(recordings, 16000, rng).excerpts, size, count, rng)
    return rows / np.linalg.norm(rows, axis=1, keepdims=True)


def timed(function: Callable[..., Any], *args: Any, repeats: int = 2, **kwargs: Any) -> tuple[float, Any]:
    """The least CPU time of some calls, and their result."""
    seconds = []
    for _ in range(repeats):
        began = time.process_time()
        result = function(*args, **kwargs)
        seconds.append(time.process_time() - began)
    return min(seconds), result


def snr(signals: np.ndarray, estimates: np.ndarray) -> float:
    return 10 * np.log10(np.sum(signals**2) / np.sum((signals - estimates) ** 2))
