"""What each part of the recogniser gains: python benchmarks/words.py AN4 NOISES [STEPS [VARIANT...]]

AN4 has transcripts.csv, lexicon.txt, and train/ with a folder for each speaker. Every fifth speaker is set
aside to measure on, in quiet, with NOISES 10 dB down, and at 8 kHz. It needs jiwer.
"""

import csv
import sys
import time
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from unittest.mock import patch

import numpy as np
import soundfile
import soxr
from jiwer import wer
from recordings import RATE, clips

import sparsekit
from sparsekit.deep.network import NUMPY, take_steps
from sparsekit.models.deep_coder import Grid, Link, Step
from sparsekit.tasks.recognise import examples, fitting, hearing, vocabulary

corpus, noises, rng = Path(sys.argv[1]), clips(Path(sys.argv[2])), np.random.default_rng(0)
speakers = sorted(path.name for path in (corpus / "train").iterdir())
training, held_out = [], []
for row in csv.DictReader((corpus / "transcripts.csv").read_text().splitlines()):
    part, speaker, _ = row["file"].split("/")
    if part == "train":
        (held_out if speaker in speakers[2::5] else training).append(
            (soundfile.read(corpus / row["file"])[0], row["text"])
        )


def noisy(audio):
    noise = noises[rng.integers(len(noises))]
    noise = np.resize(np.roll(noise, rng.integers(len(noise))), len(audio))
    return audio + noise * audio.std() / noise.std() / 10**0.5


conditions = [
    ([audio for audio, _ in held_out], RATE),
    ([noisy(audio) for audio, _ in held_out], RATE),
    ([soxr.resample(audio, RATE, 8000) for audio, _ in held_out], 8000),
]


def redesigned(change):
    usual = hearing.recogniser_design
    return {"recogniser_design": lambda *arguments: change(usual(*arguments))}


def long_span(design):
    spread = (
        step._replace(links=(step.links[0]._replace(spacing=spacing),))
        for step, spacing in zip(design.steps[-6:-1], (1, 1, 2, 3, 5), strict=True)
    )
    return replace(design, steps=(*design.steps[:-6], *spread, design.steps[-1]))


def full_band(design):
    grids = {**design.grids, "patch": Grid(1, 1, 192), "group": Grid(3, 1, 192)}
    first = Step("patch", (Link("cues", times=5),)), Step("group", (Link("patch", times=3),))
    return replace(design, grids=grids, steps=first + design.steps[3:])


VARIANTS = {
    "all": {},
    "no sharing across frequency": {hearing: redesigned(full_band)},
    "a span of 0.8 s": {hearing: redesigned(long_span)},
    "no sparsity penalty": {fitting: {"SPARSITY_WEIGHT": 0}},
    "no dropout": {fitting: {"DROPOUT": 0}},
    "no noise": {examples: {"NOISY": 0}},
    "no changed speed": {examples: {"SPEED": 1, "WARP": 1}},
    "no 8 kHz audio": {examples: {"NARROW": 0}},
    "no neighbours of phones": {vocabulary: {"_MOST_CONTEXTS": 0}},
    "no lexicon": {"lexicon": None},
    "90% pruned": {"prune": 0.9},
}


def errors_of(model):
    texts = [text for _, text in held_out]
    heard = (
        [sparsekit.transcribe(each, rate, model, threads=1).text for each in clips]
        for clips, rate in conditions
    )
    return [100 * wer(texts, each) for each in heard]


def active_share(model):
    bands = (
        hearing.powers_of(np.concatenate(conditions[0][0][:20]), hearing.stft_of(model.coder.design))
        @ model.filters
    )
    codes = take_steps(model.coder.design, model.coder.weights, hearing.cues_of(bands)[None, :3000], NUMPY)
    return np.mean(np.concatenate([codes[name].ravel() for name in ("patch", "group", "wide")]) > 0)


def measure(name, changes, steps):
    options = {"lexicon": corpus / "lexicon.txt"} | {
        key: value for key, value in changes.items() if isinstance(key, str)
    }
    with ExitStack() as stack:
        for module in changes.keys() - options.keys():
            stack.enter_context(patch.multiple(module, **changes[module]))
        began = time.process_time()
        model = sparsekit.learn_words(*zip(*training, strict=True), RATE, steps=steps, threads=1, **options)
    seconds, errors = time.process_time() - began, " | ".join(f"{each:.1f}" for each in errors_of(model))
    print(f"| {name} | {errors} | {active_share(model):.0%} | {seconds:.0f} |", flush=True)
    return model


if __name__ == "__main__":
    print("| Fitted with | Quiet | In noise | At 8 kHz | Active | CPU s |\n|---|--:|--:|--:|--:|--:|")
    for name in sys.argv[4:] or VARIANTS:
        measure(name, VARIANTS[name], int(sys.argv[3]) if len(sys.argv) > 3 else None)
