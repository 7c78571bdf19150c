"""What `wide.py` times: every command, solver and learner, each with its peer."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import peers

import sparsekit


class Job(NamedTuple):
    line: str  # the command's arguments, where {} is the input
    python: Callable  # of (audio, rate)
    peer_name: str
    peer: Callable  # of (mono audio, rate)
    audio: str = "plain"  # or "clipped", "panned" or "code"
    main: bool = True  # whether it also gets an hour, and a thousand files


def call(name, *args, **options):
    return lambda audio, rate: getattr(sparsekit, name)(audio, rate, *args, threads=1, **options)


FFT, NMF = ("bare FFT", peers.by_fft), ("scikit-learn NMF", peers.by_nmf)
NOISEREDUCE = "noisereduce", peers.by_noisereduce
OPUS = "ffmpeg Opus", partial(peers.by_program, "ffmpeg -i a.wav -b:a 32k a.opus && cp a.wav b.wav")
ADECLIP = "ffmpeg adeclip", partial(peers.by_program, "ffmpeg -i a.wav -af adeclip b.wav")

JOBS = {
    "denoise": Job("denoise {} -o out/", call("denoise"), *NOISEREDUCE),
    "denoise general": Job(
        "denoise {} --model general -o out/", call("denoise", model="general"), *NOISEREDUCE, main=False
    ),
    "denoise -d": Job("denoise {} -d a.npz -o out/", call("denoise", dictionary="a.npz"), *NMF, main=False),
    "encode": Job("encode {} -o out/", call("encode"), *FFT),
    "encode --bitrate": Job("encode {} --bitrate 32 -o out/", call("encode", bitrate=32), *OPUS, main=False),
    "encode -d": Job(
        "encode {} -d gabor:256x1024 --snr 20 -o out/",
        call("encode", dictionary="gabor:256x1024", snr=20),
        *FFT,
        main=False,
    ),
    "decode": Job("decode {} -o out/", lambda code, rate: sparsekit.decode(code, threads=1), *FFT, "code"),
    "separate": Job("separate {} -o out/", call("separate"), "librosa hpss", peers.by_hpss),
    "separate -d -d": Job(
        "separate {} -d a.npz -d b.npz -o out/", call("separate", ["a.npz", "b.npz"]), *NMF, main=False
    ),
    "separate --sources": Job(
        "separate {} --sources 3 -o out/", call("separate", sources=3), *FFT, "panned", main=False
    ),
    "restore": Job("restore {} -o out/", call("restore"), *ADECLIP, "clipped"),
    "detect": Job("detect {}", call("detect"), "WebRTC", peers.by_webrtc),
    "learn-dict": Job("learn-dict {} -o out/learned.npz", call("learn_dict"), *NMF),
    "classify": Job(
        "classify {} -m classes.npz",
        lambda audio, rate: sparsekit.classify(
            audio, rate, sparsekit.load_classifier("classes.npz"), threads=1
        ),
        "librosa MFCC",
        peers.by_mfcc,
    ),
    "compare": Job(
        "compare {} {}", lambda audio, rate: sparsekit.compare(audio, audio / 2, rate), *FFT, main=False
    ),
    "info": Job("info {}", None, *FFT),
}

# Commands whose input is not one recording. Their peer is the bare start of Python.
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
    if solver in ("lasso", "nonnegative-lasso", "lars"):
        positive = solver.startswith("non")
        return "SPAMS", partial(spams.lasso, signals.T, D=atoms.T, lambda1=0.1, pos=positive, numThreads=1)
    return "bare product", lambda: (signals @ atoms.T, atoms @ atoms.T)
