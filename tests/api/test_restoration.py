import numpy as np
import pytest
import soundfile as sf
import soxr
from scipy.fft import dct

from sparsekit import SparsekitError, impute, recover, restore
from sparsekit.tasks.restore import restoration as task


def snr(reference, estimate):
    return 10 * np.log10(np.sum(reference**2) / np.sum((reference - estimate) ** 2))


def chord(length=8000):
    return sum(np.sin(2 * np.pi * hertz * np.arange(length) / 8000) for hertz in (221, 277, 663)) / 4


@pytest.fixture(scope="module")
def speech(samples):
    return sf.read(samples / "noisy-reference.flac", frames=40000)[0]


@pytest.mark.parametrize("gain", [1e-25, 1, 1e25])
def test_declipping_gains_and_keeps_sound_samples(speech, gain):
    clean = gain * np.c_[speech, speech]
    low, high = 1.001 * np.percentile(clean, [2, 97])
    clipped = np.c_[clean[:, 0].clip(low, high), clean[:, 1]]
    restored = restore(clipped, 16000)
    assert np.array_equal(restored[clipped == clean], clean[clipped == clean])
    assert (np.abs(restored) >= np.abs(clipped)).all()
    assert snr(clean, restored) > snr(clean, clipped) + 6


@pytest.mark.parametrize("audio", [np.zeros(0), np.zeros((50, 3)), np.array([0.5]), chord().astype("f4")])
@pytest.mark.parametrize("rate", [8000, 384000])
def test_sound_audio_comes_back_unchanged(audio, rate):
    restored = restore(audio, rate, clicks=True, dropouts=True)
    assert restored.dtype == audio.dtype and np.array_equal(restored, audio)


@pytest.mark.parametrize(("start", "end"), [(4003, 4004), (4000, 4160), (3500, 4500), (0, 20), (7980, 9000)])
def test_a_gap_is_filled_whatever_it_held(start, end):
    clean, damaged = chord(), chord()
    damaged[start:end] = 0.9
    restored = restore(damaged, 8000, gaps=[(start / 8000, end / 8000)])
    assert snr(clean[start:end], restored[start:end]) > (15 if 0 < start < end < 8000 else 2)
    assert np.array_equal(np.delete(restored, np.s_[start:end]), np.delete(clean, np.s_[start:end]))


def test_stretches_leave_no_seams_and_threads_change_nothing(monkeypatch):
    clean = chord(24000)
    damaged, gaps = clean.clip(-0.6, 0.6), [(0.99, 1.01)]
    monkeypatch.setattr(task, "_STRETCH_SECONDS", 1)
    restored = restore(damaged, 8000, gaps=gaps, threads=1)
    assert snr(clean[7900:8100], restored[7900:8100]) > 20 and snr(clean, restored) > 40
    assert np.array_equal(restored, restore(damaged, 8000, gaps=gaps, threads=3))


def test_clicks_and_dropouts_are_mended_only_when_asked():
    clean, damaged = chord(), chord()
    damaged[2000:2003] += [0.5, -0.3, 0.4]
    damaged[4000:4080], damaged[6000:6040] = 0, damaged[5999]
    assert np.array_equal(restore(damaged, 8000), damaged)
    assert np.array_equal(restore(damaged, 8000, dropouts=True)[:3900], damaged[:3900])
    restored = restore(damaged, 8000, clicks=True, dropouts=True)
    assert snr(clean, restored) > 45 and np.count_nonzero(restored != damaged) < 135


@pytest.mark.parametrize(
    "choices", [{"gaps": [(2, 1)]}, {"gaps": (1, 2)}, {"gaps": [(5, 6)]}, {"clip_level": 0}]
)
def test_bad_choices_are_refused(choices):
    with pytest.raises(SparsekitError):
        restore(chord(), 8000, **choices)


@pytest.fixture(scope="module")
def planted():
    rng, atoms = np.random.default_rng(0), dct(np.eye(64), norm="ortho", axis=0)
    return atoms, rng.permuted(np.pad(rng.normal(size=(12, 3)), ((0, 0), (0, 61))), axis=1) @ atoms


def test_impute_rebuilds_sparse_rows(planted):
    atoms, rows = planted
    missing = np.random.default_rng(1).random(rows.shape) < 0.4
    missing[0], missing[1], missing[2] = False, True, missing[3]
    holed = np.where(missing, np.nan, rows)
    filled = impute(holed, missing, atoms)
    assert np.array_equal(filled[~missing], rows[~missing]) and not filled[1].any()
    assert snr(rows[2:], filled[2:]) > 25
    assert np.allclose(impute(holed, missing, atoms, solver="omp", sparsity=3)[2:], rows[2:])


def test_imputed_magnitudes_are_not_negative():
    rng = np.random.default_rng(0)
    rows, atoms = rng.random((20, 16)) ** 4, rng.random((40, 16)) ** 4
    assert impute(rows, rng.random(rows.shape) < 0.4, atoms).min() == 0


def test_recover_is_exact_from_half_as_many_projections(planted):
    atoms, rows = planted
    projection = np.random.default_rng(1).normal(size=(32, 64))
    assert np.allclose(recover(rows @ projection.T, projection, atoms), rows, atol=1e-6)
    with pytest.raises(SparsekitError, match="projection"):
        recover(rows @ projection.T, projection.T, atoms)


@pytest.fixture(scope="module")
def music(samples):
    return sf.read(samples / "music.flac", frames=88200)[0].mean(axis=1)


def crackle(length, seed=0):
    rng, ticks = np.random.default_rng(seed), np.zeros(length)
    ticks[rng.integers(length, size=length // 300)] = rng.standard_t(3, length // 300)
    return np.convolve(ticks, [1, 0.5, -0.7, -0.6, -0.2], "same")


@pytest.mark.parametrize("rate", [44100, 96000])
def test_dense_crackle_goes_at_any_rate(music, rate):
    ticks = crackle(len(music))
    clean, damaged = (
        soxr.resample(x, 44100, rate) for x in (music, music + ticks * music.std() / ticks.std() / 10)
    )
    assert snr(clean, restore(damaged, rate, clicks=True)) > 27
    assert snr(clean, restore(damaged, rate, clicks=True, sensitivity=0.1)) < 27


def test_drums_are_not_clicks():
    time, rng = np.arange(11025), np.random.default_rng(0)
    hits = [
        np.exp(-time / decay) * (np.sin(time / 30) + rng.normal(0, 0.4, len(time)))
        for decay in (300, 900, 2000) * 3
    ]
    drums = np.concatenate(hits) / 3 + rng.normal(0, 1e-3, 9 * len(time))
    assert np.array_equal(restore(drums, 44100, clicks=True), drums)


def test_clipping_is_found_after_resampling(speech):
    clean = speech / np.percentile(np.abs(speech), 94) / 2
    clean, damaged = (soxr.resample(x, 16000, 44100) for x in (clean, clean.clip(-0.5, 0.5)))
    assert snr(clean, restore(damaged, 44100)) > snr(clean, damaged) + 3


def test_peaks_that_wrapped_round_come_back_exactly():
    clean = chord() * 1.8
    np.testing.assert_allclose(restore((clean + 1) % 2 - 1, 8000), clean, atol=1e-12)


@pytest.mark.parametrize("level", [0.5, 0.99997])
@pytest.mark.parametrize("shape", [np.sign, lambda x: x, lambda x: np.arcsin(x) / np.pi * 2])
def test_a_faded_tone_of_any_shape_is_not_clipping(level, shape):
    time = np.arange(48000)
    tone = level * shape(np.sin(2 * np.pi * (time + 0.5) / 480)) * np.minimum(time / 4800, 1)
    assert np.array_equal(restore(tone, 48000), tone)
