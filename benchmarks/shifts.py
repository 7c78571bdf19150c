"""Shift-invariant atoms on other audio: python benchmarks/shifts.py TRAINING_FOLDER HELD_OUT_FOLDER

Every dictionary is coded by our pursuit, so only the learning differs. SPORCO (pip install sporco) learns by
ADMM consensus, from the same start and the same 20 s as the row after it.
"""

import sys
import time
from functools import partial
from importlib.util import find_spec
from pathlib import Path

import numpy as np
from recordings import RATE, clips

import sparsekit

training, others = clips(Path(sys.argv[1])), clips(Path(sys.argv[2]))
held_out = np.concatenate([clip[: 3 * RATE] / clip[: 3 * RATE].std() for clip in others[:10]])
usual = np.array([sparsekit.encode(held_out, RATE, snr=snr).count for snr in (10, 20)])


def show(name, learn):
    began = time.process_time()
    dictionary = learn()
    seconds, shares = time.process_time() - began, []
    for snr, count in zip((10, 20), usual, strict=True):
        try:
            shares.append(
                f"{sparsekit.encode(held_out, RATE, snr=snr, dictionary=dictionary).count / count:.2f}"
            )
        except sparsekit.SparsekitError:
            shares.append("not reached")
    print(f"| {name} | {' | '.join(shares)} | {seconds:.0f} |", flush=True)


def ours(audio, **settings):
    return lambda: sparsekit.learn_dict(audio, RATE, method="shift-invariant", threads=1, **settings)


def by_sporco(signals, start, rounds, penalty):
    from sporco.dictlrn.cbpdndl import ConvBPDNDictLearn

    settings = {"MaxMainIter": rounds, "CBPDN": {"rho": 50 * penalty + 0.5}, "CCMOD": {"rho": 10.0}}
    options = ConvBPDNDictLearn.Options(settings, dmethod="cns")
    learner = ConvBPDNDictLearn(start.T, signals.T, penalty, options, dmethod="cns", dimK=1, dimN=1)
    return sparsekit.Dictionary(learner.solve().squeeze().T, RATE, shift_invariant=True)


print("| Dictionary | To 10 dB | To 20 dB | CPU s to learn |\n|---|--:|--:|--:|")
show("`ksvd`, in frames", lambda: sparsekit.learn_dict(training, RATE, threads=1))
show("`gammatone:512x96`", lambda: "gammatone:512x96")
show("the learner's start", ours(training, iterations=0))
show("`shift-invariant`", ours(training))
if find_spec("sporco"):
    short = np.array(
        [
            clip[RATE : 2 * RATE] / clip[RATE : 2 * RATE].std()
            for clip in training[:: len(training) // 20][:20]
        ]
    )
    start = ours(list(short), n_atoms=32, frame=256, iterations=0)().atoms
    show("32 atoms of 256, their start", lambda: sparsekit.Dictionary(start, RATE, shift_invariant=True))
    for penalty in (0.3, 1.5):
        show(f"by SPORCO, 60 rounds at a penalty of {penalty}", partial(by_sporco, short, start, 60, penalty))
    show("by `shift-invariant`, 20 rounds", ours(list(short), n_atoms=32, frame=256, iterations=20))
