import numpy as np
import pytest
import soundfile
import soxr
from scipy.signal import butter, fftconvolve, sosfilt

import sparsekit
from sparsekit import SparsekitError
from sparsekit.io.stored.deep_coders import load_deep_coder
from sparsekit.tasks.denoise import choice, plan
from sparsekit.tasks.denoise.settings import Settings
from sparsekit.tasks.denoise.stream import Denoising
from sparsekit.transforms.blocks import ArrayRecording

RATE = 16000


def snr(reference, estimate):
    return 10 * np.log10(np.sum(reference**2) / (np.sum((reference - estimate) ** 2) + 1e-300))


def hiss(like, decibels, seed=0):
    return np.random.default_rng(seed).standard_normal(like.shape) * like.std() / 10 ** (decibels / 20)


def note(pitch, seconds):
    time = np.arange(seconds * RATE) / RATE
    return sum(np.sin(2 * np.pi * pitch * n * time + n * n) / n for n in range(1, 9)) / 10


@pytest.fixture(scope="module")
def voice(samples):
    return soundfile.read(samples / "noisy-reference.flac")[0]


@pytest.fixture(scope="module")
def other_voice(samples):
    """One that the speech model was not fitted on."""
    return soundfile.read(samples / "mixture-english.flac")[0]


@pytest.fixture(scope="module")
def noisy(samples):
    return soundfile.read(samples / "noisy.wav")[0]


@pytest.fixture(scope="module")
def music(samples):
    audio, rate = soundfile.read(samples / "music.flac")
    return soxr.resample(audio.mean(axis=1), rate, RATE)


@pytest.fixture(scope="module")
def dictionary(samples):
    return sparsekit.learn_dict([soundfile.read(samples / "english.flac")[0]], RATE)


@pytest.mark.parametrize("rate", [8000, 16000, 22050, 44100, 96000])
def test_speech_is_cleaned_at_any_rate_and_over_all_its_band(other_voice, rate):
    voice = soxr.resample(other_voice, RATE, rate)
    noise = hiss(voice, 5)
    left = sparsekit.denoise(voice + noise, rate) - voice
    for before, after in zip(
        *(np.array_split(abs(np.fft.rfft(x)) ** 2, 2) for x in (noise, left)), strict=True
    ):
        assert after.sum() < 0.7 * before.sum()
    assert left.std() < 0.75 * noise.std()


def test_keystrokes_go_from_the_treble_too(other_voice):
    voice = soxr.resample(np.pad(other_voice, (0, 2 * RATE)), RATE, 48000)
    keys = hiss(voice, -5) * np.exp(-(np.arange(len(voice)) % 11000) / 200)
    pause = slice(-48000, None)
    assert sparsekit.denoise(voice + keys, 48000)[pause].std() < 0.1 * keys[pause].std()


def test_a_music_bed_keeps_its_level_and_separates_from_the_voice(other_voice, music):
    bed = music[: len(other_voice)] * other_voice.std() / music.std() / 3
    both, mixture = np.c_[other_voice, bed], other_voice + bed
    for part, kept in zip(
        np.array_split(both, 3), np.array_split(sparsekit.denoise(mixture, RATE), 3), strict=True
    ):
        assert np.linalg.lstsq(part, kept)[0][1] > 0.75
    parts = sparsekit.separate(mixture + hiss(mixture, 20), RATE, model="speech").parts
    assert list(parts) == ["speech", "music", "noise"]
    assert snr(other_voice, parts["speech"]) > 10.5 and snr(bed, parts["music"]) > 1
    assert (
        snr(
            parts["speech"], sparsekit.denoise(sum(parts.values()), RATE, model="speech", max_attenuation=200)
        )
        > 60
    )


def test_the_floor_stays_level_in_a_long_pause(other_voice):
    audio = np.r_[other_voice, np.zeros(25 * RATE), other_voice]
    noise = hiss(audio, 10)
    pause = sparsekit.denoise(audio + noise, RATE)[len(other_voice) + RATE :][: 23 * RATE]
    assert pause.reshape(23, -1).std(axis=1).max() < 0.03 * noise.std()


def test_a_call_far_from_speech_is_kept_where_a_near_one_goes(other_voice):
    time = np.arange(RATE // 10) / RATE
    call = np.sin(2 * np.pi * 4000 * time * (1 + time)) * np.hanning(len(time)) * other_voice.std()
    audio = np.r_[other_voice, np.tile(np.pad(call, (0, 2 * RATE - len(call))), 30)]
    clean = sparsekit.denoise(
        audio + hiss(other_voice, 30).std() * np.random.default_rng(1).normal(size=len(audio)), RATE
    )
    levels = clean[len(other_voice) :].reshape(30, -1)[:, : len(call)] @ call / (call @ call)
    assert levels[2:10].max() < 0.3 and levels[-5:].min() > 0.8


def test_doubtful_words_are_speech_only_near_a_sure_one():
    trace = np.tile([0.92, 0, 1, 1], (1000, 1, 1))
    assert not choice.choose(trace, slice(None)).deep.any()
    trace[500:540, :, 0] = 0.99
    assert choice.choose(trace, slice(None)).deep.min() > 0.99


def test_an_outburst_with_a_hint_of_voice_is_kept_but_not_one_with_none():
    trace = np.tile([0.99, 0, 1, 0.01], (1000, 1, 1))
    trace[400:700] = [0, 0, 0, 0.01]
    trace[500:600, :, 3] = 1
    assert not choice.choose(trace, slice(500, 600)).outburst.any()
    trace[500:600, :, 0] = 0.15
    assert choice.choose(trace, slice(500, 600)).outburst.min() > 0.99


@pytest.mark.parametrize("channels", [1, 3])
def test_dereverb_takes_out_late_echoes_and_leaves_dry_speech(other_voice, channels):
    rng = np.random.default_rng(0)
    room = 0.025 * rng.standard_normal((8000, channels)) * np.exp(-np.arange(8000) / 1400)[:, None]
    room[0] = 1
    early, wet = (fftconvolve(other_voice[:, None], part)[: len(other_voice)] for part in (room[:800], room))
    assert snr(early, sparsekit.denoise(wet, RATE, dereverb=True)) > snr(early, wet) + (
        2 if channels == 1 else 3.5
    )
    assert snr(other_voice, sparsekit.denoise(other_voice, RATE, dereverb=True)) > 15


@pytest.mark.parametrize("rate", [16000, 44100])
def test_with_a_delay_output_keeps_up_and_costs_little(voice, noisy, rate):
    voice, noisy = (soxr.resample(audio, RATE, rate) for audio in (voice, noisy))
    given, out = [0], []

    class Live(ArrayRecording):
        def blocks(self):
            for block in np.array_split(self.samples, 300):
                assert given[0] - sum(map(len, out)) <= rate
                given[0] += len(block)
                yield block

    for block, _ in Denoising(
        Live(noisy[:, None], rate), Settings("auto", load_deep_coder("speech"), delay=1)
    ):
        out.append(block[:, 0])
    assert snr(voice, np.concatenate(out)) > snr(voice, sparsekit.denoise(noisy, rate)) - 1


@pytest.mark.parametrize("ending", ["dither", "fade"])
def test_a_quiet_ending_does_not_hide_the_noise(ending):
    held = note(440, 5)
    noisy = held + hiss(held, 10)
    tail = (
        np.random.default_rng(1).integers(-1, 2, 8000) / 32768
        if ending == "dither"
        else noisy[:RATE] * np.linspace(1, 0, RATE) ** 2
    )
    assert snr(held, sparsekit.denoise(np.r_[noisy, tail], RATE, model="general")[: len(held)]) > 18


def test_a_short_clip_is_cleaned():
    noise = np.random.default_rng(0).standard_normal(RATE // 4)
    assert sparsekit.denoise(noise, RATE, model="general").std() < 0.35 * noise.std()


def test_a_pause_shows_a_noise_that_the_music_covers(music):
    wanted = np.pad(music, (RATE, 0))
    rumble = sosfilt(butter(2, 300, fs=RATE, output="sos"), hiss(wanted, 0))
    noisy = wanted + rumble * wanted.std() / rumble.std() / 3
    assert sparsekit.denoise(noisy, RATE, model="general")[:12000].std() < 0.2 * noisy[:12000].std()


def test_a_pause_before_a_held_note_is_not_taken_for_a_fade():
    bowed = note(440, 3)
    clean = np.pad(bowed + hiss(bowed, 25, seed=1), (RATE // 2, 0))
    rumble = sosfilt(butter(4, 120, fs=RATE, output="sos"), hiss(clean, -8))
    assert (
        snr(clean, sparsekit.denoise(clean + rumble, RATE, model="general")) > snr(clean, clean + rumble) + 11
    )


def test_a_whine_that_lasts_through_a_pause_is_noise(music):
    clean = np.pad(music, (RATE // 2, 0))
    noise = hiss(clean, 24) + np.sin(np.arange(len(clean)) * 1.1) * clean.std() / 4
    assert snr(clean, sparsekit.denoise(clean + noise, RATE, model="general")) > snr(clean, clean + noise) + 4


def test_clean_input_comes_back(voice, music):
    assert snr(voice, sparsekit.denoise(voice, RATE)) > 25
    assert snr(music, sparsekit.denoise(music, RATE)) > 25


@pytest.mark.parametrize("model", ["auto", "general"])
@pytest.mark.parametrize("gain", [1e-20, 1e-3, 1e20])
def test_gain_does_not_matter(noisy, model, gain):
    usual = sparsekit.denoise(noisy, RATE, model=model)
    assert snr(usual, sparsekit.denoise(noisy * gain, RATE, model=model) / gain) > 80


@pytest.mark.parametrize("model", ["auto", "general"])
@pytest.mark.parametrize("rate", [16000, 22050])
def test_neither_the_stretches_nor_the_threads_matter(monkeypatch, noisy, music, model, rate):
    hum = note(50, 6)[: len(music)] / 20
    audio = np.r_[noisy, music + hiss(music, 15), noisy / 3, music + hum, music + hum, noisy, noisy]
    audio = soxr.resample(np.c_[audio, np.r_[audio[:300_000], audio[:299_999:-1]]], RATE, rate)
    whole = sparsekit.denoise(audio, rate, model=model)
    monkeypatch.setattr(plan, "_STRETCH_STEPS", (11, 11))
    cut = sparsekit.denoise(audio, rate, model=model, threads=1)
    assert snr(whole, cut) > 70
    np.testing.assert_array_equal(cut, sparsekit.denoise(audio, rate, model=model, threads=2))


def test_a_musical_intro_is_kept_and_the_talk_after_it_is_cleaned(voice, noisy, music):
    audio = np.r_[music, noisy]
    run = Denoising(ArrayRecording(audio[:, None], RATE), Settings("auto", load_deep_coder("speech")))
    clean = np.concatenate([block for block, _ in run])[:, 0]
    assert snr(music, clean[: len(music)]) > 15
    assert snr(voice, clean[len(music) :]) > snr(voice, noisy) + 3
    assert run.figures["model"] == "speech" and 0 < run.figures["active_share"] < 0.5


def test_a_faint_second_voice_survives(voice, samples):
    other = soundfile.read(samples / "mixture-russian.flac")[0]
    other *= voice.std() / other.std() / 10
    audio = np.r_[voice, other, voice]
    kept = sparsekit.denoise(audio + hiss(audio, 26), RATE)[len(voice) : -len(voice)]
    assert kept @ other / (other @ other) > 0.8


@pytest.mark.parametrize(
    ("rate", "pitch", "seconds"), [(16000, 3000, 0.1), (48000, 11000, 0.1), (384000, 90000, 0.005)]
)
def test_faint_calls_survive(rate, pitch, seconds):
    time = np.arange(int(seconds * rate)) / rate
    call = np.sin(2 * np.pi * pitch * time * (1 + time / seconds / 8)) * np.hanning(len(time))
    calls = np.tile(np.pad(call, rate // 4), 5)
    clean = sparsekit.denoise(calls + hiss(calls, -3), rate)
    assert clean @ calls / (calls @ calls) > 0.8 and snr(calls, clean) > 7


@pytest.mark.parametrize("pitch", [49, 61.74, 98, 123.47, 440])
def test_a_held_note_is_neither_noise_nor_hum(pitch):
    held = note(pitch, 12)
    assert snr(held, sparsekit.denoise(held, RATE)) > 25
    assert snr(held, sparsekit.denoise(held + hiss(held, 10), RATE)) > 13


@pytest.mark.parametrize("mains", [49.95, 60.03, 48.3, 51, 61.2])
def test_hum_goes_from_under_a_held_note(mains):
    held = note(329.63, 10)
    assert snr(held, sparsekit.denoise(held + note(mains, 10) / 3, RATE, model="general")) > 19


def test_noise_is_tracked_as_it_rises_and_falls():
    held = note(440, 45)
    levels = np.repeat([0.1, 1, 0.1], 15 * RATE)
    noise = hiss(held, 5) * levels
    left = sparsekit.denoise(held + noise, RATE, model="general") - held
    for start in (2, 18, 26, 32):
        second = slice(start * RATE, (start + 1) * RATE)
        assert left[second].std() < 0.4 * noise[second].std()


@pytest.mark.parametrize("length", [80_000, 81_024, 82_048])
@pytest.mark.parametrize("band", [1, 0.6])
def test_hiss_is_found_whatever_its_length_and_band(length, band):
    noise = soxr.resample(np.random.default_rng(0).standard_normal(length + 9), band * RATE, RATE)[:length]
    assert sparsekit.denoise(noise, RATE, model="general").std() < 0.25 * noise.std()


def test_the_stereo_image_holds_still(voice):
    wanted = np.outer(voice, [0.9, 0.3])
    clean = sparsekit.denoise(wanted + hiss(wanted, 10), RATE)
    left, right = voice @ clean
    assert right / left == pytest.approx(1 / 3, rel=0.01)


def test_unrelated_channels_are_cleaned_apart(noisy, samples):
    other = soundfile.read(samples / "mixture-russian.flac")[0][: len(noisy)]
    other += hiss(other, 10)
    both = sparsekit.denoise(np.c_[noisy, other], RATE)
    assert snr(sparsekit.denoise(noisy, RATE), both[:, 0]) > 30
    assert snr(sparsekit.denoise(other, RATE), both[:, 1]) > 30


@pytest.mark.parametrize("depth", [0, 6, 12])
def test_max_attenuation_is_the_most_that_noise_falls(depth):
    noise = np.random.default_rng(0).standard_normal(4 * RATE)
    fall = 20 * np.log10(noise.std() / sparsekit.denoise(noise, RATE, max_attenuation=depth).std())
    assert 0.85 * depth <= fall <= depth


def test_noise_that_is_given_may_be_a_tone(voice):
    whine = note(700, 7)[: len(voice)] * voice.std() * 10
    assert (
        snr(voice, sparsekit.denoise(voice + whine, RATE, noise=whine[:8000])) > snr(voice, voice + whine) + 8
    )


@pytest.mark.parametrize("method", ["spectra", "omp"])
@pytest.mark.parametrize("rate", [8000, 16000, 44100])
def test_a_dictionary_cleans_its_own_voice(samples, dictionary, method, rate):
    voice = soundfile.read(samples / "mixture-english.flac")[0]
    voice, noisy = (soxr.resample(audio, RATE, rate) for audio in (voice, voice + hiss(voice, 5)))
    assert (
        snr(voice, sparsekit.denoise(noisy, rate, dictionary=dictionary, method=method))
        > snr(voice, noisy) + 3
    )


def test_omp_gains_from_a_second_channel(voice, dictionary):
    noisy = np.c_[voice, voice] + hiss(np.c_[voice, voice], 3)
    joint, alone = (
        sparsekit.denoise(audio, RATE, dictionary=dictionary, method="omp") for audio in (noisy, noisy[:, 0])
    )
    assert snr(voice, joint[:, 0]) > snr(voice, alone) + 1


@pytest.mark.parametrize("options", [{}, {"model": "general"}, {"model": "speech"}, {"dictionary": "dct:32"}])
@pytest.mark.parametrize("shape", [(0,), (1,), (2, 2), (159,), (700, 19), (9000, 2)])
@pytest.mark.parametrize("rate", [400, 11025, 44100])
def test_odd_audio_keeps_its_shape_and_silence_stays_silent(options, shape, rate):
    audio = np.random.default_rng(0).standard_normal(shape).astype(np.float32)
    with np.errstate(all="raise", under="ignore"):
        clean = sparsekit.denoise(audio, rate, **options)
        assert (clean.shape, clean.dtype) == (shape, np.float32) and np.isfinite(clean).all()
        assert not sparsekit.denoise(audio * 0, rate, **options).any()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"max_attenuation": -1}, "0 dB or more"),
        ({"method": "omp"}, "needs a dictionary"),
        ({"model": "speech", "noise": np.ones(RATE)}, "finds the noise itself"),
        ({"noise": np.ones(10)}, "0.1 s or more"),
        ({"noise": np.zeros(RATE)}, "digital silence"),
    ],
)
def test_bad_options_are_refused(noisy, options, message):
    with pytest.raises(SparsekitError, match=message):
        sparsekit.denoise(noisy, RATE, **options)


@pytest.mark.parametrize(("hertz", "wow"), [(50, 0), (61.3, 0), (50, 0.002)])
def test_hum_is_taken_from_under_music(music, hertz, wow):
    clean = np.tile(music, 2)
    times = np.arange(len(clean)) / RATE
    phase = 2 * np.pi * np.cumsum(hertz * (1 + wow * np.sin(3.5 * times))) / RATE
    hum = sum(np.sin(number * phase + number) / number**0.7 for number in range(1, 9))
    assert snr(clean, sparsekit.denoise(clean + hum * clean.std() / hum.std() / 4, RATE)) > 21


def test_a_hum_that_stops_is_not_put_back():
    times = np.arange(24 * RATE) / RATE
    hum = (np.sin(2 * np.pi * 50 * times) + np.sin(2 * np.pi * 150 * times)) * (times < 12)
    cleaned = sparsekit.denoise(
        hum + np.random.default_rng(0).normal(0, 0.01, len(hum)), RATE, model="general"
    )
    assert max(cleaned[2 * RATE : 10 * RATE].std(), cleaned[13 * RATE :].std()) < 0.02


def test_above_the_models_band_a_call_is_kept_and_hiss_is_not(other_voice):
    voice = soxr.resample(other_voice, RATE, 96000)
    times = np.arange(len(voice)) / 96000
    bat = 0.1 * voice.std() * np.sin(2 * np.pi * 35000 * times) * (times % 1 < 0.1)
    cleaned = sparsekit.denoise(voice + bat + hiss(voice, 20), 96000)
    high = butter(12, 28000, "high", fs=96000, output="sos")
    assert snr(sosfilt(high, bat), sosfilt(high, cleaned)) > 6
