"""Every learner behind `learn-dict --method`. The command line reads this without numpy."""

from typing import NamedTuple

from sparsekit.errors import SparsekitError

MOST_ATOMS, MOST_FRAME = 8192, 4096


class Learner(NamedTuple):
    summary: str
    # For waveform atoms, the function of a `Round` as module:name. `learn.spectra` knows the others by name.
    function: str | None = None
    iterates: bool = True
    by_error: bool = (
        True  # whether its best atoms leave the least error. If it has another aim, they are its last
    )


LEARNERS = {
    "ksvd": Learner("K-SVD with the fast update", "ksvd:ksvd"),
    "ksvd-exact": Learner("K-SVD with a singular value decomposition for each atom", "ksvd:exact_ksvd"),
    "online": Learner("online learning under an ℓ1 penalty", "online:online", by_error=False),
    "simco": Learner("simultaneous codeword optimisation", "simco:simco"),
    "gad": Learner(
        "the greedy adaptive dictionary", "greedy_adaptive:greedy_adaptive", iterates=False, by_error=False
    ),
    "exemplars": Learner("spectra picked from the audio"),
    "nmf": Learner("spectra by sparse NMF"),
    "convolutive-nmf": Learner("runs of spectra by online convolutive NMF"),
}


def find_learner(name: str) -> Learner:
    if name not in LEARNERS:
        raise SparsekitError(f"there is no method {name!r}: choose from {', '.join(LEARNERS)}")
    return LEARNERS[name]
