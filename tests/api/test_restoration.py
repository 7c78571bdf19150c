import numpy as np
import pytest
import soundfile as sf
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
