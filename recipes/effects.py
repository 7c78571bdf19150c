"""Cut noises and music out of free games, which have far more kinds of them than the recordings do.

Usage: python recipes/effects.py SHARE FOLDER. It writes FOLDER/noise and FOLDER/music.
"""

import re
import sys
import zipfile
from collections import defaultdict
from pathlib import Path

import numpy as np
import soundfile
import soxr

RATE = 48_000
NOISE_SECONDS, MUSIC_SECONDS = 10, 12
ARCHIVE = "games/0ad/mods/public/public.zip"
# For each source, its folder in SHARE, and the paths of its noises and of its music.
SOURCES = {
    "0ad": (
        ARCHIVE,
        r"audio/(ambient/(day|water|weather|building/amb_farm)|attack|resource"
        r"|actor/(gate|ship|singlesteps|\w+/movement|fauna/animal/(chicken|horse_idle|peacock_c|pig_\d)))",
        r"audio/music",
    ),
    "eclipse": (
        "games/redeclipse/data/sounds",
        r"ambience/(?!waka|teleport|jump|morph/(ambient|critical|outdoor))|player/(\w+step|land)"
        r"|sfx/(bounce|burning|debris|extinguish|shell|spl)",
        r"music|theme|original",
    ),
    "flare": ("games/flare/mods", r"\w+/soundfx/(environment/(?!teleporter)|inventory|steps)", None),
    "lugaru": ("games/lugaru/Sounds", r"(?!Music|Console|Alarm|Rabbit)", None),
    "minetest": ("games/minetest/games/minetest_game/mods", r"(?!.*player)", None),
    "scratch": (
        "scratch/Media/Sounds",
        r"Effects/(?!Bell)|Human/(Finger|Foot|Slurp)|Animal/(Bird|Cricket|Dog|Duck|Goose|HorseG)",
        r"Music Loops/(?!Cave|Drip|Garden|Human)|Vocals/(?!Beat)",
    ),
}


def read(place, pattern):
    """The mono audio of each path that starts with `pattern`, with its name."""
    top = zipfile.Path(place) if place.is_file() else place
    names = top.root.namelist() if place.is_file() else (str(p.relative_to(top)) for p in top.rglob("*"))
    for name in sorted(names):
        if pattern and re.match(pattern, name) and name.endswith((".ogg", ".wav", ".mp3")):
            with (top / name).open("rb") as file:
                audio, rate = soundfile.read(file, 200 * RATE, dtype="float32", always_2d=True)
            yield re.sub(r"\W", "_", Path(name).stem.lower()), soxr.resample(audio.mean(axis=1), rate, RATE)


def write(path, audio):
    soundfile.write(path, audio * 0.9 / np.abs(audio).max(), RATE)


def write_noises(folder, source, sounds):
    """The takes of one sound go in one file, so that a sound with many is not drawn more often."""
    groups = defaultdict(list)
    for name, audio in sounds:
        groups[re.sub(r"_?\d+[ab]?$", "", name)].append(audio)
    for name, takes in groups.items():
        share = max(NOISE_SECONDS * RATE // len(takes), RATE // 2)
        # A long ambience fades in, so its start is passed over.
        parts = [take[max(0, len(take) - 3 * share) // 2 :][:share] for take in takes]
        write(folder / f"{source}_{name}.flac", np.concatenate(parts)[: NOISE_SECONDS * RATE])


def write_music(folder, source, pieces):
    length = MUSIC_SECONDS * RATE
    for name, audio in pieces:
        starts = [len(audio) // 4, len(audio) * 2 // 3] if len(audio) > 4 * length else [0]
        for index, start in enumerate(starts):
            write(folder / f"{source}_{name}_{index}.flac", audio[start : start + length])


def main(share, folder):
    noise, music = Path(folder, "noise"), Path(folder, "music")
    noise.mkdir(parents=True, exist_ok=True)
    music.mkdir(exist_ok=True)
    for source, (place, noises, pieces) in SOURCES.items():
        write_noises(noise, source, read(Path(share, place), noises))
        write_music(music, source, read(Path(share, place), pieces))


if __name__ == "__main__":
    main(*sys.argv[1:])
