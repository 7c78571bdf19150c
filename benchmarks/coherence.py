"""CPU time of the coherence report on one thread: python benchmarks/coherence.py"""

import time

import numpy as np
from threadpoolctl import threadpool_limits

import sparsekit

rng = np.random.default_rng(0)
planted = rng.standard_normal((256, 64))
planted[200] = planted[[3, 77, 130]].sum(axis=0)
large = rng.standard_normal((16384, 512), np.float32)
cases = {
    "dirac+hadamard:16": ("dirac+hadamard:16", 60),
    "Gaussian 12x24": (rng.standard_normal((24, 12)), 60),
    "four dependent atoms in 64x256": (planted, 60),
    "Gaussian 512x16384, no search": (large, 0),
}
for name, (atoms, limit) in cases.items():
    for _ in range(2 if limit else 1):  # the first run loads the kernels
        start = time.process_time()
        spark = sparsekit.coherence(atoms, time_limit=limit, max_sparsity=2, threads=1)["spark"]
    print(f"{name}: spark {spark['lower']} to {spark['upper']} in {time.process_time() - start:.2f} s")
with threadpool_limits(1):
    start = time.process_time()
    for row in range(0, len(large), 1024):
        large[row : row + 1024] @ large[row:].T
print(f"half the bare Gram matrix of 512x16384: {time.process_time() - start:.2f} s")
