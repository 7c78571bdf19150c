"""The learners of waveform atoms on held-out audio: python benchmarks/learners.py FOLDER"""

from importlib.util import find_spec

import numpy as np
from frames import frames, snr, timed

import sparsekit
from sparsekit.learn.table import LEARNERS
from sparsekit.learn.waveforms import learn_atoms

SIZE, ATOMS, SPARSITY = 256, 1024, 16
training, held_out = frames(SIZE, 20000, False), frames(SIZE, 4000, True)


def show(name: str, seconds: float, atoms: np.ndarray) -> None:
    atoms = np.float32(atoms / np.linalg.norm(atoms, axis=1, keepdims=True))
    snrs = [
        snr(rows, sparsekit.omp(rows, atoms, sparsity=SPARSITY) @ atoms)
        for rows in (training[:4000], held_out)
    ]
    coherence, spread = np.abs(np.triu(atoms @ atoms.T, 1)).max(), np.abs(atoms).sum(axis=1).mean()
    print(f"| {name} | {len(atoms)} | {snrs[0]:.2f} | {snrs[1]:.2f}", end=" ")
    print(f"| {coherence:.2f} | {spread:.1f} | {seconds:.1f} |")


def learn(name: str, count: int = ATOMS, **settings: object) -> None:
    seconds, learned = timed(
        learn_atoms, training, count, sparsity=SPARSITY, threads=1, repeats=1, **settings
    )
    show(name, seconds, learned.atoms)


for method in ("ksvd", "online"):
    learn_atoms(training[:100], 32, sparsity=2, method=method, iterations=1)  # loads the kernels
print("| Dictionary | Atoms | Training SNR | Held-out SNR | Coherence | ℓ1 norm | CPU s |")
print("|---|--:|--:|--:|--:|--:|--:|")
show("PCA", *timed(lambda: np.linalg.eigh(training.T @ training)[1].T))
for name in ("dct:256", "gabor:256x1024"):
    show(f"`{name}`", 0, sparsekit.load_dictionary(name).atoms)
learn("The learners' start", iterations=0)
for method in ("ksvd", "ksvd-exact", "online", "simco"):
    learn(f"`{method}`", method=method)
for method in (name for name, learner in LEARNERS.items() if learner.is_neural):
    learn(f"`{method}`", method=method)
learn("`gad`", SIZE, method="gad")
learn("`ksvd`, `--max-coherence 0.5`", max_coherence=0.5)
show("Random training frames", 0, training[-ATOMS:])
for method in ("ksvd", "online", "simco", "k-sparse", "spike-and-slab"):
    learn(f"`{method}` from those frames", method=method, init=training[-ATOMS:])
if find_spec("spams"):
    import spams

    settings = {"K": ATOMS, "lambda1": 0.1, "batchsize": 512, "iter": 100, "numThreads": 1, "verbose": False}
    show("SPAMS `trainDL`", *timed(lambda: spams.trainDL(training.T, mode=2, **settings).T, repeats=1))
