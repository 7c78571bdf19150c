"""Accuracy on a labelled corpus: python benchmarks/classify.py FOLDER LABEL FOLD [SETTING=VALUE ...]

FOLDER/index.csv has a `file` column, and the columns that LABEL and FOLD name. Each fold is the test set in
turn, or only the one named `test` if there is one. The settings are those of `sparsekit.learn_classes`.
"""

import csv
import sys
import time
from pathlib import Path

import numpy as np
import soundfile as sf

import sparsekit

folder, label, fold, *pairs = sys.argv[1:]
settings = {name: int(value) if value.isdigit() else value for name, value in (p.split("=") for p in pairs)}
rows = list(csv.DictReader(Path(folder, "index.csv").read_text().splitlines()))
rows.sort(key=lambda row: (row[label], row["file"]))
rate, folds, scores = sf.info(Path(folder, rows[0]["file"])).samplerate, {row[fold] for row in rows}, []

for held_out in ["test"] if "test" in folds else sorted(folds):
    training, test = (
        [
            (sf.read(Path(folder, r["file"]), dtype="float32")[0], r[label])
            for r in rows
            if (r[fold] == held_out) == side
        ]
        for side in (False, True)
    )
    began = time.process_time()
    classifier = sparsekit.learn_classes(*zip(*training, strict=True), rate, threads=1, **settings)
    seconds = time.process_time() - began
    scores.append(
        np.mean([sparsekit.classify(clip, rate, classifier).label == truth for clip, truth in test])
    )
    print(
        f"fold {held_out}: {scores[-1]:.2%}, cross-validated {classifier.accuracy:.2%}, {seconds:.0f} CPU s",
        flush=True,
    )
print(f"mean: {np.mean(scores):.2%}")
