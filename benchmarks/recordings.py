"""What the benchmarks on whole recordings share."""

import numpy as np
import soundfile
import soxr

from sparsekit import Dictionary
from sparsekit.learn.spectra import learn_spectra
from sparsekit.transforms.stft import Stft

RATE = 16000


def clips(folder, rate=RATE):
    """The WAV and FLAC files under a folder, in mono."""
    paths = sorted(path for path in folder.rglob("*") if path.suffix in (".wav", ".flac"))
    read = (soundfile.read(path, dtype="float32", always_2d=True) for path in paths)
    return [soxr.resample(audio.mean(axis=1), own_rate, rate) for audio, own_rate in read]


def talkers(folder):
    """Each subfolder's files, brought to one level and joined."""
    folders = sorted(folder.iterdir())
    return [np.concatenate([0.03 * clip / clip.std() for clip in clips(each)]) for each in folders]


def dictionary(audio, rate=RATE, method=None):
    return Dictionary(None, rate, learn_spectra([audio], rate, method=method))


def si_sdr(source, estimate):
    target = source * (source @ estimate) / (source @ source)
    return 10 * np.log10((np.sum(target**2) + 1e-20) / (np.sum((target - estimate) ** 2) + 1e-20))


def gain(sources, estimates):
    """The mean SI-SDR in dB, over that of the mixture."""
    pairs = zip(sources, estimates, strict=True)
    return np.mean([si_sdr(source, estimate) - si_sdr(source, sum(sources)) for source, estimate in pairs])


def masked(mixture, masks, size):
    stft = Stft(size, size // 4)
    return stft.inverse(stft.forward(mixture) * masks, len(mixture))
