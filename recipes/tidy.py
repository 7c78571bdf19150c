"""Take the floor and the clicks at either end out of read speech, so that it can serve as a clean target.

Usage: python recipes/tidy.py FOLDER RECORDING...
"""

import sys
from pathlib import Path

import numpy as np
import soundfile

from sparsekit.transforms.stft import Stft
from sparsekit.transforms.tracking import running, running_mean

PAUSE_FRAMES = 14  # kept before the first vowel and after the last


def tidied(audio, rate):
    stft = Stft.lasting(0.032, rate)
    spectrogram = stft.forward(audio)
    power = np.abs(spectrogram) ** 2
    totals = power.sum(axis=1)
    quietest = power[totals <= np.percentile(totals[totals > 0], 8)]
    # A clip with no pause has speech in its quietest frames, and must not lose it.
    floor = np.minimum(running_mean(quietest.mean(axis=0), 1), power.mean(axis=0) / 30)
    smooth = running_mean(running_mean(power, 1).T, 1).T
    gains = np.clip(1 - 1.8 * floor / (smooth + 1e-20), 0.1, 1)

    # A vowel lasts, and lies under 1 kHz. A mouse's click does neither.
    low = running(np.minimum, power[:, 3:32].sum(axis=1), 2)
    vowels = np.flatnonzero(low > low.max() / 300)
    frames = np.arange(len(power))
    inside = np.minimum(frames - vowels[0], vowels[-1] - frames) + PAUSE_FRAMES + 3
    result = stft.inverse(spectrogram * gains * np.clip(inside / 4, 0, 1)[:, None], len(audio))
    return np.trim_zeros(result)


def main(folder, *paths):
    Path(folder).mkdir(parents=True, exist_ok=True)
    for path in paths:
        audio = tidied(*(read := soundfile.read(path, dtype="float32")))
        soundfile.write(
            f"{folder}/{Path(path).stem}.wav", audio * 0.9 / np.abs(audio).max(), read[1], "FLOAT"
        )


if __name__ == "__main__":
    main(*sys.argv[1:])
