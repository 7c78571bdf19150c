"""Write drum-machine loops from recorded hits, so that the speech model can tell a beat from footsteps.

Usage: python recipes/beats.py SAMPLES FOLDER, where SAMPLES is Sonic Pi's folder of them.
"""

import sys
from pathlib import Path

import numpy as np
import soundfile
import soxr
from scipy.signal import butter, sosfilt

RATE, SECONDS, LOOPS = 48_000, 6, 120
STEPS = 16  # in a bar
# For each player: its samples, its odds of a hit on a beat, halfway and elsewhere, and those of its playing.
PLAYERS = [
    (("bd_", "drum_bass", "drum_heavy", "elec_soft", "elec_hollow"), (0.7, 0.2, 0.08), 0.95),
    (
        ("sn_", "drum_snare", "elec_snare", "elec_hi", "elec_mid", "elec_lo", "elec_filt"),
        (0.5, 0.1, 0.1),
        0.9,
    ),
    (("drum_cymbal", "drum_splash", "elec_cymbal", "elec_tick"), (0.8, 0.9, 0.5), 0.9),
    (("drum_tom", "drum_cowbell", "elec_", "glitch_", "perc_s"), (0.2, 0.3, 0.25), 0.6),
    (("bass_", "glitch_bass", "mehackit_robot", "ambi_drone"), (0.5, 0.5, 0.2), 0.5),
]


def track(rng, paths, odds, step):
    """One player, who repeats a bar."""
    hit, rate = soundfile.read(rng.choice(paths), always_2d=True)
    hit = soxr.resample(hit.mean(axis=1), rate * 2 ** rng.uniform(-0.4, 0.4), RATE)
    hit = hit[: int(step * 2 ** rng.uniform(0, 4))]
    hit *= np.minimum(np.linspace(8, 0, len(hit)), 1) / np.abs(hit).max()
    bar = (rng.random(STEPS) < np.resize([odds[0], odds[2], odds[1], odds[2]], STEPS)) * rng.uniform(
        0.5, 1, STEPS
    )
    audio = np.zeros(SECONDS * RATE)
    for index, start in enumerate(np.arange(0, len(audio), step).astype(int)):
        audio[start : start + len(hit)] += hit[: len(audio) - start] * bar[index % STEPS]
    return audio * 10 ** rng.uniform(-0.6, 0)


def loop(rng, samples):
    step = RATE * 15 / rng.uniform(75, 175)
    audio = sum(
        track(rng, [path for path in samples if path.name.startswith(names)], odds, step)
        for names, odds, chance in PLAYERS * rng.integers(1, 3)
        if rng.random() < chance
    )
    audio = np.tanh(audio * 20 ** rng.random() ** 2 / np.abs(audio).max())
    if rng.random() < 0.25:
        audio = sosfilt(butter(2, 1500 * 8 ** rng.random(), fs=RATE, output="sos"), audio)
    return 0.9 * audio / np.abs(audio).max()


def main(samples, folder):
    Path(folder).mkdir(parents=True, exist_ok=True)
    paths = sorted(Path(samples).glob("*.flac"))
    for index in range(LOOPS):
        soundfile.write(f"{folder}/{index}.flac", loop(np.random.default_rng(index), paths), RATE)


if __name__ == "__main__":
    main(*sys.argv[1:])
