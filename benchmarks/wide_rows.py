"""What `wide.py` times: every command, solver and learner, each with its peer."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import peers
import soxr

import sparsekit


class Job(NamedTuple):
    line: str  # the command's arguments, where {} is the input
    python: Callable  # of (audio, rate)
    peer_name: str
    peer: Callable | None  # of (mono audio, rate)
    audio: str = "plain"  # or "clipped", "panned", "code", or a format: "m4a" or "mp4"
    main: bool = True  # whether it also gets an hour, and a thousand files


def call(name, *args, **options):
    return lambda audio, rate: getattr(sparsekit, name)(audio, rate, *args, threads=1, **options)


NO_PEER, NMF = ("", None), ("scikit-learn NMF", peers.by_nmf)
NOISEREDUCE = "noisereduce", peers.by_noisereduce
DEEPFILTERNET = "DeepFilterNet3", peers.by_deepfilternet
OPUS = "ffmpeg Opus", partial(peers.by_program, "ffmpeg -i a.wav -b:a 32k a.opus && cp a.wav b.wav")
ADECLIP = "ffmpeg adeclip", partial(peers.by_program, "ffmpeg -i a.wav -af adeclip b.wav")

JOBS = {
    "clean": Job("clean {} -o out/", call("clean"), *DEEPFILTERNET),
    "denoise": Job("denoise {} -o out/", call("denoise"), *DEEPFILTERNET),
    "denoise, M4A": Job("denoise {} -o out/", None, *DEEPFILTERNET, "m4a", main=False),
    "denoise, video": Job("denoise {} -o out/", None, *DEEPFILTERNET, "mp4", main=False),
    "denoise --dereverb": Job(
        "denoise {} --dereverb -o out/", call("denoise", dereverb=True), *DEEPFILTERNET, main=False
    ),
    "denoise general": Job(
        "denoise {} --model general -o out/", call("denoise", model="general"), *NOISEREDUCE, main=False
    ),
    "denoise -d": Job("denoise {} -d a.npz -o out/", call("denoise", dictionary="a.npz"), *NMF, main=False),
    "encode": Job("encode {} -o out/", call("encode"), *NO_PEER),
    "encode --bitrate": Job("encode {} --bitrate 32 -o out/", call("encode", bitrate=32), *OPUS, main=False),
    "encode -d": Job(
        "encode {} -d gabor:256x1024 --snr 20 -o out/",
        call("encode", dictionary="gabor:256x1024", snr=20),
        *NO_PEER,
        main=False,
    ),
    "encode, shift-invariant": Job(
        "encode {} -d gammatone:512 --snr 15 -o out/",
        call("encode", dictionary="gammatone:512", snr=15),
        *NO_PEER,
        main=False,
    ),
    "decode": Job(
        "decode {} -o out/", lambda code, rate: sparsekit.decode(code, threads=1), *NO_PEER, "code"
    ),
    "separate": Job("separate {} -o out/", call("separate"), "librosa hpss", peers.by_hpss),
    "separate -d -d": Job(
        "separate {} -d a.npz -d b.npz -o out/", call("separate", ["a.npz", "b.npz"]), *NMF, main=False
    ),
    "separate --sources": Job(
        "separate {} --sources 3 -o out/", call("separate", sources=3), *NO_PEER, "panned", main=False
    ),
    "restore": Job("restore {} -o out/", call("restore"), *ADECLIP, "clipped"),
    "detect": Job(
        "detect {}",
        call("detect"),
        "Silero",
        lambda audio, rate: peers.by_silero(soxr.resample(audio, rate, 16000)),
    ),
    "learn-dict": Job("learn-dict {} -o out/learned.npz", call("learn_dict"), *NMF),
    "classify": Job(
        "classify {} -m classes.npz",
        lambda audio, rate: sparsekit.classify(
            audio, rate, sparsekit.load_classifier("classes.npz"), threads=1
        ),
        "librosa MFCC",
        peers.by_mfcc,
    ),
    "transcribe": Job(
        "transcribe {} -m words.npz",
        lambda audio, rate: sparsekit.transcribe(
            audio, rate, sparsekit.load_recogniser("words.npz"), threads=1
        ),
        *NO_PEER,
    ),
    "compare": Job(
        "compare {} {}", lambda audio, rate: sparsekit.compare(audio, audio / 2, rate), *NO_PEER, main=False
    ),
    "info": Job("info {}", None, *NO_PEER),
}

# Commands whose input is not one recording.
OTHERS = {
    "coherence": "coherence a.npz --time-limit 0",
    "coherence with spark": "coherence dirac+hadamard:8",
    "learn-classes": "learn-classes classes -o out/classes.npz",
}


def spams_for(solver, signals, atoms):
    """The name of a solver's peer, and a call of it."""
    import spams

    if solver in ("omp", "omp-textbook"):
        return "SPAMS", partial(spams.omp, signals.T, atoms.T, L=16, eps=0.0, lambda1=0.0, numThreads=1)
    if solver in ("lasso", "nonnegative-lasso", "lars", "psd"):
        positive = solver.startswith("non")
        return "SPAMS", partial(spams.lasso, signals.T, D=atoms.T, lambda1=0.1, pos=positive, numThreads=1)
    return NO_PEER
