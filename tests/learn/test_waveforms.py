import numpy as np
import pytest
import soundfile as sf

import sparsekit
from sparsekit import SparsekitError
from sparsekit.learn.frames import sample_frames
from sparsekit.learn.waveforms import learn_atoms
from sparsekit.transforms import excerpts
from sparsekit.transforms.blocks import ArrayRecording
from sparsekit.transforms.excerpts import sample_excerpts


def planted(seed, count=30, size=16, signals=900):
    rng = np.random.default_rng(seed)
    truth = rng.standard_normal((count, size))
    truth /= np.linalg.norm(truth, axis=1, keepdims=True)
    picks = np.argsort(rng.random((signals, count)), axis=1)[:, :3]
    mixed = np.einsum("ns,nsd->nd", rng.uniform(-1, 1, (signals, 3)), truth[picks])
    return np.float32(mixed + rng.normal(0, mixed.std() / 10, mixed.shape)), truth


def coherence(atoms):
    return np.abs(np.triu(atoms @ atoms.T, 1)).max()


@pytest.fixture(scope="module")
def frames(samples):
    """To learn from, and from a later part of the reading to test on."""
    audio, rng = sf.read(samples / "russian.flac", dtype="float32")[0], np.random.default_rng(0)
    return [sample_frames([part], 32, 8000, rng) for part in np.split(audio, [len(audio) * 3 // 4])]


@pytest.mark.parametrize("method", ["ksvd", "ksvd-exact", "simco", "online"])
def test_planted_atoms_are_recovered(method):
    signals, truth = planted(0)
    learned = learn_atoms(signals, 30, sparsity=3, method=method, iterations=50)
    assert np.sum(np.abs(truth @ learned.atoms.T).max(axis=1) > 0.98) >= (25 if method == "online" else 28)
    assert len(learned.errors) == 51 and learned.atoms.dtype == np.float32
    np.testing.assert_allclose(np.linalg.norm(learned.atoms, axis=1), 1, atol=1e-5)


@pytest.mark.parametrize("method", ["ksvd", "ksvd-exact", "simco", "online"])
def test_learning_beats_its_start_on_held_out_speech(method, frames):
    training, held_out = frames

    def error(iterations):
        atoms = learn_atoms(training, 64, sparsity=3, method=method, iterations=iterations).atoms
        return np.sum((held_out - sparsekit.omp(held_out, atoms, sparsity=3) @ atoms) ** 2)

    assert error(5) < error(0)


def test_greedy_adaptive_atoms_are_orthogonal_and_sparser_than_principal_components(frames):
    atoms = learn_atoms(frames[0], 32, sparsity=3, method="gad").atoms
    np.testing.assert_allclose(atoms @ atoms.T, np.eye(32), atol=1e-5)
    assert np.abs(atoms).sum() < 0.8 * np.abs(np.linalg.svd(frames[0], full_matrices=False)[2]).sum()
    atoms = learn_atoms(frames[0][:3], 32, sparsity=3, method="gad").atoms
    np.testing.assert_allclose(atoms @ atoms.T, np.eye(32), atol=1e-5)


def test_the_reported_error_is_that_of_the_atoms_returned():
    signals, heard = planted(1)[0] * np.float32(1e-20), []
    learned = sparsekit.ksvd(signals, 30, sparsity=3, iterations=7, callback=heard.append)
    residual = np.float64(signals - sparsekit.omp(signals, learned.atoms, sparsity=3) @ learned.atoms)
    assert np.sum(residual**2) / np.sum(np.float64(signals) ** 2) == pytest.approx(
        min(learned.errors), rel=1e-3
    )
    assert [len(step.errors) for step in heard] == list(range(1, 9))


def test_repeated_and_unused_atoms_are_replaced():
    signals, truth = planted(2)
    signals, truth = np.pad(signals, ((0, 0), (0, 1))), np.pad(truth, ((0, 0), (0, 1)))
    start = np.vstack([truth[:27], truth[:2], np.eye(17)[-1:]])
    atoms = sparsekit.ksvd(signals, 30, sparsity=3, iterations=20, init=start).atoms
    assert np.abs(truth @ atoms.T).max(axis=1).min() > 0.98


@pytest.mark.parametrize("method", ["ksvd", "ksvd-exact", "simco", "online"])
@pytest.mark.parametrize("signals", [np.ones((1, 1)), np.ones((50, 4)), np.eye(3), np.eye(6)[:2]])
def test_too_little_to_learn_from_still_gives_unit_atoms(method, signals):
    atoms = learn_atoms(np.float32(signals), 8, sparsity=5, method=method, iterations=3).atoms
    np.testing.assert_allclose(np.linalg.norm(atoms, axis=1), 1, atol=1e-5)


@pytest.mark.parametrize(("count", "limit"), [(64, 0.6), (64, 0.2), (64, 0.15), (20, 0.01)])
def test_coherence_is_held_under_its_limit(frames, count, limit):
    learned = sparsekit.ksvd(frames[0][:2000], count, sparsity=3, iterations=4, max_coherence=limit)
    assert coherence(learned.atoms) <= limit and learned.error < learned.errors[0]


def test_impossible_coherence_is_refused(frames):
    with pytest.raises(SparsekitError, match=r"Welch bound, 0\.1260"):
        sparsekit.ksvd(frames[0], 64, sparsity=3, max_coherence=0.12)
    # Five lines in a plane are never more than 36 degrees apart.
    with pytest.raises(SparsekitError, match="no further"):
        sparsekit.ksvd(frames[0][:, 15:17], 5, sparsity=1, max_coherence=0.7)


def test_sampling_is_bounded_fair_and_at_the_commonest_rate(monkeypatch):
    monkeypatch.setattr(excerpts, "MOST_SECONDS", 100)
    first, second = (
        ArrayRecording(np.full((seconds * rate, 1), level), rate)
        for seconds, rate, level in [(600, 100, 1.0), (200, 400, -1.0)]
    )
    sample = sample_excerpts([(first, None), (second, None)], None, np.random.default_rng(0))
    joined = np.concatenate(sample.excerpts)
    assert (sample.rate, sample.seconds_heard) == (100, 800) and 9700 < len(joined) <= 10_000
    assert np.mean(joined > 0) == pytest.approx(0.75, abs=0.15)


def test_short_audio_is_kept_whole_and_spans_exactly():
    ramp = np.arange(1, 1001, dtype=np.float32)
    recording, rng = ArrayRecording(np.c_[ramp, -ramp], 100), np.random.default_rng(0)
    np.testing.assert_allclose(sample_excerpts([(recording, None)], None, rng).excerpts, [ramp], 1e-6)
    first, second = sample_excerpts([(recording, [(9, 99), (1.5, 4), (3, 5)])], None, rng).excerpts
    np.testing.assert_allclose(np.r_[first, second], np.r_[ramp[150:500], ramp[900:]], 1e-6)


def test_the_last_trace_of_a_fade_stays_quiet():
    fade = np.repeat(np.float32([[1], [1e-25]]), 200, axis=0)
    (excerpt,) = sample_excerpts([(ArrayRecording(fade, 100), None)], None, np.random.default_rng(0)).excerpts
    np.testing.assert_allclose(excerpt, fade[:, 0])
