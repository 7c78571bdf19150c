"""Write laughs, which read speech lacks, so that the speech model takes them for voice.

Usage: python recipes/laughs.py SOUNDFONT FOLDER. Most are made up. The rest are the sound font's one laugh.
"""

import sys
from pathlib import Path

import mido
import numpy as np
import soundfile
from compose import render
from scipy.signal import iirpeak, lfilter

RATE = 16_000
VOWELS = [(750, 1250, 2600, 3600), (580, 1750, 2600, 3700), (520, 1400, 2500, 3500), (350, 2200, 2900, 3800)]


def bout(rng, pitch, formants):
    """Ha-ha-ha: bursts of breath with voice in them, that fall in pitch and in level."""
    seconds, pace = rng.uniform(0.6, 1.8), rng.uniform(4, 6.5)
    time = np.arange(int(seconds * RATE)) / RATE
    within = time * pace % 1
    wander = np.interp(time, np.linspace(0, seconds, 60), rng.normal(0, 0.03, 60))
    octaves = wander + rng.uniform(0, 0.7) * (0.5 - time / seconds) + rng.normal(0.1, 0.25) * (0.5 - within)
    frequency = pitch * 2**octaves
    phase = 2 * np.pi * np.cumsum(frequency) / RATE
    roll_off = rng.uniform(0.5, 1.3)
    voice = sum(np.cos(n * phase) * (n * frequency < RATE / 2) / n**roll_off for n in range(1, 40))
    voicing = np.sin(np.pi * np.minimum(within / rng.uniform(0.35, 0.75), 1)) ** 1.5
    breath = (
        rng.standard_normal(len(time)) * rng.uniform(0.1, 0.7) * (0.25 + np.sin(np.pi * (within + 0.15)) ** 4)
    )
    source = (voice * voicing + breath) * np.sin(np.pi * (time / seconds) ** 0.4)
    return sum(
        lfilter(*iirpeak(each, each / rng.uniform(90, 220), RATE), source) * 0.6**n
        for n, each in enumerate(formants)
    )


def main(soundfont, folder):
    Path(folder).mkdir(parents=True, exist_ok=True)
    for index in range(26):
        rng = np.random.default_rng(index)
        pitch, vowel = 150 * 2 ** rng.uniform(0, 1.8), VOWELS[rng.choice(4, p=[0.4, 0.25, 0.25, 0.1])]
        bouts = (
            bout(rng, pitch * rng.uniform(0.8, 1.25), np.multiply(vowel, rng.uniform(0.9, 1.2)))
            for _ in range(4)
        )
        audio = np.concatenate([np.pad(each, (0, rng.integers(RATE // 2))) for each in bouts])
        soundfile.write(f"{folder}/{index}.flac", audio * 0.9 / np.abs(audio).max(), RATE)
    for note in range(52, 64):
        choice = (
            mido.Message("control_change", control=0, value=1),
            mido.Message("program_change", program=126),
        )
        keys = (
            mido.Message("note_on", note=note, velocity=110),
            mido.Message("note_off", note=note, time=2400),
        )
        render(
            mido.MidiFile(tracks=[mido.MidiTrack([*choice, *keys])]),
            soundfont,
            f"{folder}/note{note}.flac",
            2.5,
        )


if __name__ == "__main__":
    main(*sys.argv[1:])
