"""The solvers at equal sparsity, and beside SPAMS: python benchmarks/solvers.py FOLDER [SOLVER ...]"""

import sys
from importlib.util import find_spec

import numpy as np
from frames import frames, snr, timed

import sparsekit
from sparsekit.solvers.coder import Coder
from sparsekit.solvers.table import SOLVERS, Stop

SPARSITY, COPIES = 16, 20
atoms, signals = np.float32(sparsekit.load_dictionary("gabor:256x1024").atoms), frames(256, 100, True)

print(
    "| Solver | Atoms per frame | SNR (dB) | SNR after a refit (dB) | µs per frame |\n|---|--:|--:|--:|--:|"
)
for name in sys.argv[2:] or SOLVERS:
    solver, coder, stop = SOLVERS[name], Coder(atoms, name), Stop(SPARSITY)
    if "sparsity" not in solver.stops:
        # Each frame gets the limit that gives it as many atoms, by bisection.
        low, high = np.full((2, len(signals)), [[0.003], [1.0]])
        for _ in range(8):
            middle = np.sqrt(low * high)
            dense = np.diff(coder.code(signals, Stop(**{solver.stops[0]: middle})).indptr) > SPARSITY
            low, high = np.where(dense, middle, low), np.where(dense, high, middle)
        stop = Stop(**{solver.stops[0]: high})
    coder.code(signals[:1], Stop(**{solver.stops[0]: 1}))  # loads the kernel
    seconds, codes = timed(coder.code, signals, stop, repeats=1)
    if seconds < 0.1:
        repeated = Stop(*(np.tile(limit, COPIES) if np.ndim(limit) else limit for limit in stop))
        seconds = timed(coder.code, np.tile(signals, (COPIES, 1)), repeated)[0] / COPIES
    chosen = [atoms[support] for support in np.split(codes.indices, codes.indptr[1:-1])]
    refitted = np.array(
        [np.linalg.lstsq(own.T, signal)[0] @ own for own, signal in zip(chosen, signals, strict=True)]
    )
    figures = (
        f"{codes.nnz / len(signals):.1f} | {snr(signals, codes @ atoms):.1f} | {snr(signals, refitted):.1f}"
    )
    print(f"| `{name}` | {figures} | {1e6 * seconds / len(signals):,.0f} |", flush=True)

if find_spec("spams") and not sys.argv[2:]:
    import spams

    print(
        "\n| Solver | Samples × atoms | Stop | Frames per second | SPAMS | Ratio |\n|---|---|---|--:|--:|--:|"
    )
    for name, size, count, number, rule in [
        ("omp", 64, 256, 60000, {"sparsity": 8}),
        ("omp", 256, 1024, 15000, {"sparsity": 16}),
        ("omp", 512, 2048, 5000, {"sparsity": 32}),
        ("omp", 256, 1024, 4000, {"sparsity": 128, "max_error": 0.3}),
        ("lasso", 256, 1024, 2000, {"penalty": 0.1}),
        ("lasso", 256, 1024, 2000, {"penalty": 0.03}),
    ]:
        atoms, signals = frames(size, count, False), frames(size, number, True)
        ours, _ = timed(sparsekit.solve, signals, atoms, name, threads=1, **rule)
        if name == "omp":
            settings = {"L": rule["sparsity"], "eps": rule.get("max_error", 0.0) ** 2, "lambda1": 0.0}
            theirs, _ = timed(spams.omp, signals.T, atoms.T, numThreads=1, **settings)
        else:
            settings = {"D": atoms.T, "lambda1": rule["penalty"], "mode": 2, "numThreads": 1}
            theirs = min(
                timed(spams.lasso, signals.T, cholesky=c, repeats=1, **settings)[0] for c in (False, True)
            )
        speeds = f"{len(signals) / ours:,.0f} | {len(signals) / theirs:,.0f} | {theirs / ours:.1f}"
        print(
            f"| `{name}` | {size} × {count} | {', '.join(f'{k} {v}' for k, v in rule.items())} | {speeds} |"
        )

print("\n| Penalty | `lasso`'s atoms | `psd`'s atoms | Its objective, over the least | Times as fast |")
print("|---|--:|--:|--:|--:|")
atoms, signals = frames(256, 1024, False), frames(256, 3000, True)
for penalty in (0.1, 0.03, 0.01):
    (slow, exact), (quick, predicted) = (
        timed(sparsekit.solve, signals, atoms, name, penalty=penalty, threads=1) for name in ("lasso", "psd")
    )
    least, reached = (
        np.sum((signals - codes @ atoms) ** 2) / 2 + penalty * abs(codes).sum()
        for codes in (exact, predicted)
    )
    counts = f"{exact.nnz / len(signals):.0f} | {predicted.nnz / len(signals):.0f}"
    print(f"| {penalty} | {counts} | {reached / least:.2f} | {slow / quick:.1f} |")
