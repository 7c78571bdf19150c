"""Write short pieces of random music, from which the speech model learns what not to remove.

Usage: python recipes/compose.py SOUNDFONT FOLDER [PIECES]. It needs mido and the fluidsynth program.
"""

import subprocess
import sys
import tempfile
from pathlib import Path

import mido
import numpy as np
import soundfile

SECONDS = 7
RATE = 44_100
TICKS_PER_SECOND = 960  # at MIDI's default tempo and resolution
DRUM_CHANNEL = 9
SCALES = [(0, 2, 4, 5, 7, 9, 11), (0, 2, 3, 5, 7, 8, 10), (0, 3, 5, 7, 10)]
# General MIDI's instruments, without the sound effects, and with the voices three times more.
PROGRAMS = [*range(96), *range(104, 119), *[52, 53, 54] * 3]
SUSTAINING = [*range(16, 24), *range(16, 21), *range(40, 44), *range(56, 92)]
KITS, SYNTHESISERS = (0, 8, 16, 24, 25, 25), [38, 39, *range(80, 88), *range(96, 104), 118, 119, 121]
# A rock band's guitars and bass, whose distortion is the music that sounds most like noise.
BAND = [(29, 30), (33, 34, 36), (27, 29, 30, 18), (30, 81, 48)]


def part(rng, channel, beat, pitches, programs):
    """One player's messages, each with its time in seconds."""
    yield 0, mido.Message("program_change", channel=channel, program=int(rng.choice(programs)))
    yield (
        0,
        mido.Message("control_change", channel=channel, control=1, value=int(rng.choice([0, 0, 40, 110]))),
    )
    drums = channel == DRUM_CHANNEL
    kit = rng.integers(35, 82, 4).tolist() if rng.random() < 0.3 else [36, 36, 38, 42, 42, 46, 49, 51]
    pace = beat * rng.choice([0.25, 0.5] if drums else [0.25, 0.5, 0.5, 1, 1, 2, 4])
    place, voices, time = rng.integers(4, len(pitches) - 8), rng.choice([1, 1, 2, 3]), 0.0
    while time < SECONDS:
        length = pace * rng.choice([1, 1, 1, 2])
        place = np.clip(place + rng.integers(-2, 3), 0, len(pitches) - 5)
        for note in rng.choice(kit, voices) if drums else pitches[place : place + 2 * voices : 2]:
            key = {"channel": channel, "note": int(note)}
            yield time, mido.Message("note_on", velocity=int(rng.integers(60, 120)), **key)
            yield time + length * rng.uniform(0.7, 1), mido.Message("note_off", **key)
        time += length


def piece(rng):
    scale, key = SCALES[rng.integers(len(SCALES))], rng.integers(12)
    pitches = [note for note in range(33, 96) if (note - key) % 12 in scale]
    if rng.random() < 0.3:
        players, beat = dict(enumerate(BAND[: rng.integers(2, 5)])), rng.uniform(0.3, 0.55)
        players[DRUM_CHANNEL], pitches = (0, 16), pitches[:22]
    else:
        players, beat = dict.fromkeys(range(rng.choice([1, 1, 2, 3, 5])), PROGRAMS), rng.uniform(0.35, 0.9)
        if rng.random() < 0.4:
            players[DRUM_CHANNEL] = PROGRAMS
    return score_of(part(rng, channel, beat, pitches, programs) for channel, programs in players.items())


def held_notes(rng):
    """A note or a chord that comes after a pause and lasts for seconds, which is easily taken for hum."""
    start, length, root = rng.uniform(0.2, 1.5), rng.uniform(2, 5), int(rng.integers(36, 80))
    events = [(0, mido.Message("program_change", program=int(rng.choice(SUSTAINING))))]
    for note in (root, root + 7, root + 16)[: rng.choice([1, 1, 1, 2, 3])]:
        events.append((start, mido.Message("note_on", note=note, velocity=100)))
        events.append((start + length, mido.Message("note_off", note=note)))
    return score_of([events])


def dense_drums(rng):
    """Several drummers at once, and perhaps a synthesiser, which leave no moment of quiet."""
    beat, pitches = rng.uniform(0.3, 0.6), list(range(30, 70, 2))
    parts = [part(rng, DRUM_CHANNEL, beat, pitches, KITS) for _ in range(rng.integers(1, 4))]
    return score_of([*parts, *[part(rng, 0, beat / 2, pitches, SYNTHESISERS)] * (rng.random() < 0.6)])


def score_of(parts):
    events = sorted((event for played in parts for event in played), key=lambda event: event[0])
    ticks = np.diff([round(time * TICKS_PER_SECOND) for time, _ in events], prepend=0)
    messages = (message.copy(time=int(wait)) for wait, (_, message) in zip(ticks, events, strict=True))
    return mido.MidiFile(tracks=[mido.MidiTrack(messages)])


def render(score, soundfont, path, seconds, drive=0):
    with tempfile.TemporaryDirectory() as scratch:
        score.save(f"{scratch}/score.mid")
        options = ["-niq", "-r", str(RATE), "-O", "float", "-o", "synth.dynamic-sample-loading=1"]
        files = ["-F", f"{scratch}/take.wav", soundfont, f"{scratch}/score.mid"]
        subprocess.run(["fluidsynth", *options, *files], check=True, capture_output=True)
        audio, rate = soundfile.read(f"{scratch}/take.wav", frames=int(seconds * RATE))
    if peak := np.abs(audio).max():
        mono = audio.mean(axis=1) / peak
        soundfile.write(path, 0.9 * (np.tanh(drive * mono) if drive else mono), rate)


def main(soundfont, folder, pieces=200):
    Path(folder).mkdir(parents=True, exist_ok=True)
    for index in range(int(pieces)):
        render(piece(np.random.default_rng(index)), soundfont, f"{folder}/{index}.flac", SECONDS)
    for index in range(int(pieces) // 2):
        rng = np.random.default_rng([1, index])
        render(held_notes(rng), soundfont, f"{folder}/held{index}.flac", SECONDS)
        render(dense_drums(rng), soundfont, f"{folder}/drums{index}.flac", SECONDS, 30 ** rng.random())


if __name__ == "__main__":
    main(*sys.argv[1:])
