"""`separate -d` beside scikit-learn's NMF: python benchmarks/separate.py TALKERS SONGS NOISES

Each talker has a subfolder of speech, and each song one of two stems. The last 8 seconds of two sources are
mixed, and the rest is for learning. Figures are mean SI-SDR gains in dB.
"""

import sys
import warnings
from itertools import combinations
from pathlib import Path

import numpy as np
from recordings import RATE, clips, dictionary, gain, masked, talkers
from sklearn.decomposition import non_negative_factorization

import sparsekit
from sparsekit.learn.table import LEARNERS
from sparsekit.transforms.stft import Stft

SONG_RATE = 22050
METHODS = [name for name, learner in LEARNERS.items() if learner.learns == "spectra"]
warnings.simplefilter("ignore")


def nmf(audio, size, **options):
    magnitudes = 30 * np.abs(Stft(size, size // 4).forward(audio))
    return non_negative_factorization(
        magnitudes, solver="mu", beta_loss="kullback-leibler", max_iter=100, random_state=0, **options
    )


def by_nmf(mixture, bases, size):
    weights = np.hsplit(nmf(mixture, size, H=np.vstack(bases), update_H=False)[0], 2)
    models = np.array([weight @ basis + 1e-9 for weight, basis in zip(weights, bases, strict=True)])
    return masked(mixture, models / models.sum(axis=0), size)


def measure(title, sources, pairs, rate, size):
    training, held_out = [each[: -8 * rate] for each in sources], [each[-8 * rate :] for each in sources]

    def show(name, models, split):
        gains = [
            gain([held_out[a], held_out[b]], split(held_out[a] + held_out[b], models[a], models[b]))
            for a, b in pairs
        ]
        print(f"{title}, {name}: {np.mean(gains):.1f}", flush=True)

    def ours(mixture, *models):
        return sparsekit.separate(mixture, rate, dict(zip("ab", models, strict=False))).parts.values()

    for method in METHODS:
        models = [dictionary(audio, rate, method) for audio in training]
        show(method, models, ours)
        if method == "exemplars":
            show("the first one's exemplars only", models, lambda mixture, first, _: ours(mixture, first))
    bases = [nmf(audio, size, n_components=20, init="random")[1] for audio in training]
    show("scikit-learn", bases, lambda mixture, *both: by_nmf(mixture, both, size))


voices = talkers(Path(sys.argv[1]))
measure("talkers", voices, list(combinations(range(len(voices)), 2)), RATE, 1024)
stems = [stem for song in sorted(Path(sys.argv[2]).iterdir()) for stem in clips(song, SONG_RATE)]
measure("songs", stems, np.arange(len(stems)).reshape(-1, 2), SONG_RATE, 2048)

gains = []
for voice, noise in zip(voices * 2, clips(Path(sys.argv[3]))[::2], strict=False):
    pair = [voice[-8 * RATE :], np.resize(noise, 8 * RATE)]
    pair[1] *= pair[0].std() / pair[1].std()
    parts = sparsekit.separate(sum(pair), RATE, {"voice": dictionary(voice[: -8 * RATE])}).parts
    gains.append(gain(pair, parts.values()))
print(f"talker in noise, the talker's exemplars only: {np.mean(gains):.1f}")
