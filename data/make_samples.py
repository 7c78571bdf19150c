"""Make data/samples from Debian's pocketsphinx-testdata, festvox-ru and sonic-pi-samples."""

from pathlib import Path

import numpy as np
import soundfile
import soxr

RATE, SECONDS = 16000, 6
SAMPLES = Path(__file__).parent / "samples"


def english(*numbers):
    folder = "/usr/share/pocketsphinx/test/data/librivox"
    names = [f"{folder}/sense_and_sensibility_01_austen_64kb-{number:04}.wav" for number in numbers]
    return np.concatenate([soundfile.read(name)[0] for name in names])


def russian(*numbers):
    (folder,) = Path("/usr/share/festival/voices/russian").glob("*/wav")
    return np.concatenate([soundfile.read(folder / f"ru_{number:04}.wav")[0] for number in numbers])


def sonic_pi(name):
    return soundfile.read(f"/usr/share/sonic-pi/samples/{name}.flac")[0]


def at_level(audio, decibels):
    """Scaled to an RMS level and rounded to 16 bits, so that sums are exact."""
    return np.rint(audio * 10 ** (decibels / 20) / np.sqrt(np.mean(audio**2)) * 32768) / 32768


def save(name, audio, rate=RATE):
    assert np.abs(audio).max() < 1
    soundfile.write(SAMPLES / name, np.rint(audio * 32768).astype(np.int16), rate)


save("english.flac", english(870, 880, 890, 930))
save("russian.flac", russian(1, 2, 3))

voices = [at_level(voice[: SECONDS * RATE], -26) for voice in (english(920), russian(6))]
save("mixture-english.flac", voices[0])
save("mixture-russian.flac", voices[1])
save("mixture.wav", sum(voices))

hiss = soxr.resample(sonic_pi("vinyl_hiss").mean(axis=1), 44100, RATE)
spectrum = np.fft.rfft(np.random.default_rng(0).standard_normal(len(hiss)))
pink = np.fft.irfft(spectrum / np.sqrt(np.fft.rfftfreq(len(hiss), 1 / RATE) + 100), len(hiss))
noise = at_level(at_level(hiss, -6) + at_level(pink, 0), -31)
speech = at_level(russian(4)[: SECONDS * RATE], -26)
save("noisy-reference.flac", speech)
save("noisy.wav", speech + noise[: len(speech)])
save("noise.flac", noise[len(speech) :])

guitar, drums = (sonic_pi(name)[: SECONDS * 44100] for name in ("guit_em9", "loop_compus"))
save("music.flac", at_level(guitar, -23) + at_level(drums, -27), 44100)
