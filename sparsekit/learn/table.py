"""Every learner behind `learn-dict --method`. The command line reads this without numpy."""

from collections.abc import Callable
from importlib import import_module
from typing import Any, Literal, NamedTuple

from sparsekit.errors import SparsekitError

MOST_ATOMS, MOST_FRAME = 8192, 4096


class Learner(NamedTuple):
    summary: str
    learns: Literal["waveforms", "spectra", "shifted atoms", "deep coder"] = "waveforms"
    # As module:name. For waveforms it improves a `Round`, and for spectra it takes the frames, the starting
    # atoms and a random generator. Exemplars need none, and the last two kinds have one learner each.
    function: str | None = None
    iterates: bool = True
    by_error: bool = True  # whether its best atoms are those with the least error, and not its last
    is_neural: bool = False  # whether its function is a `Network`
    usual_atoms: int = 0  # of spectra, as is the next
    context: int = 1

    def load(self) -> Callable[..., Any] | None:
        if not self.function:
            return None
        module, name = self.function.split(":")
        found = getattr(import_module(f"sparsekit.learn.{module}"), name)
        return import_module("sparsekit.learn.neural.descent").Descent(found) if self.is_neural else found


def _neural(summary: str, network: str) -> Learner:
    return Learner(summary, function=f"neural.{network}", by_error=False, is_neural=True)


LEARNERS = {
    "ksvd": Learner("K-SVD with the fast update", function="ksvd:ksvd"),
    "ksvd-exact": Learner(
        "K-SVD with a singular value decomposition for each atom", function="ksvd:exact_ksvd"
    ),
    "online": Learner("online learning under an ℓ1 penalty", function="online:online", by_error=False),
    "simco": Learner("simultaneous codeword optimisation", function="simco:simco"),
    "gad": Learner(
        "the greedy adaptive dictionary",
        function="greedy_adaptive:greedy_adaptive",
        iterates=False,
        by_error=False,
    ),
    "k-sparse": _neural("the winner-take-all autoencoder", "k_sparse:KSparse"),
    "contractive": _neural("the contractive autoencoder", "contractive:Contractive"),
    "denoising": _neural("the denoising autoencoder", "denoising:Denoising"),
    "rbm": _neural("the sparse restricted Boltzmann machine", "rbm:SparseRbm"),
    "group-rbm": _neural("the same with sparse groups of atoms", "group_rbm:GroupRbm"),
    "spike-and-slab": _neural("spike-and-slab sparse coding", "spike_and_slab:SpikeAndSlab"),
    "shift-invariant": Learner("a few atoms that may start at any sample", "shifted atoms"),
    "exemplars": Learner("spectra picked from the audio", "spectra", usual_atoms=1000, context=5),
    "nmf": Learner("spectra by sparse NMF", "spectra", "nmf:sparse_nmf", usual_atoms=64),
    "convolutive-nmf": Learner(
        "runs of spectra by online convolutive NMF", "spectra", "nmf:online_nmf", usual_atoms=64, context=3
    ),
    "deep": Learner("a model for denoise --model, fitted against --noise", "deep coder"),
}


def find_learner(name: str, *learns: str) -> Learner:
    """The learner of this name, among those that learn one of these kinds."""
    choices = [other for other, learner in LEARNERS.items() if learner.learns in learns]
    if name in choices:
        return LEARNERS[name]
    problem = f"there is no method {name!r}"
    if name in LEARNERS:
        problem = f"{name} learns {LEARNERS[name].learns}, not {' or '.join(learns)}"
    raise SparsekitError(f"{problem}: choose from {', '.join(choices)}")
