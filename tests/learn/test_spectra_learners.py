import numpy as np
import pytest
import soundfile
from scipy.special import kl_div

from sparsekit.errors import SparsekitError
from sparsekit.learn.exemplars import draw_exemplars
from sparsekit.learn.spectra import learn_spectra
from sparsekit.models.spectra import unit_atoms
from sparsekit.solvers.convolutive import ConvolutiveCode, levelled, patches_of


@pytest.fixture(scope="module")
def voice(samples):
    return soundfile.read(samples / "russian.flac", dtype="float32", frames=12 * 16000)[0]


def divergence(spectra, atoms, audio):
    frames = levelled(spectra.bands.forward(audio))
    return kl_div(frames, ConvolutiveCode(frames, unit_atoms(atoms)).solve().model()).mean()


@pytest.mark.parametrize("method", ["nmf", "convolutive-nmf"])
def test_beats_as_many_exemplars_on_new_audio(voice, method):
    training, held_out = voice[:-48000], voice[-48000:]
    spectra = learn_spectra([training], 16000, method=method, n_atoms=24)
    start = draw_exemplars(spectra.bands.forward(training), 24, spectra.context, np.random.default_rng(0))
    assert divergence(spectra, spectra.atoms, held_out) < 0.8 * divergence(spectra, start, held_out)


def test_exemplars_are_distinct_patches_that_sound():
    frames = np.random.default_rng(0).random((40, 6))
    frames[10:30] = 0
    atoms = draw_exemplars(frames, 100, 3, np.random.default_rng(0))
    sounding = [tuple(patch) for patch in patches_of(frames, 3) if patch.any()]
    assert sorted(map(tuple, atoms.reshape(len(atoms), -1))) == sorted(sounding)


@pytest.mark.parametrize("method", ["exemplars", "nmf", "convolutive-nmf"])
def test_repeats_at_any_gain_and_goes_on_from_earlier_spectra(voice, method):
    first, second = (
        learn_spectra([voice[:32000] * gain], 16000, method=method, n_atoms=8) for gain in (1, 2.0**-60)
    )
    np.testing.assert_array_equal(first.atoms, second.atoms)
    more = learn_spectra([voice[32000:64000]], 16000, method=method, n_atoms=8, init=first)
    assert more.atoms.shape == first.atoms.shape and not np.array_equal(more.atoms, first.atoms)


@pytest.mark.parametrize("method", ["exemplars", "nmf", "convolutive-nmf"])
def test_one_sample_is_enough_and_silence_is_not(method):
    assert learn_spectra([np.ones(1), np.zeros(0)], 8000, method=method).atoms.any()
    with pytest.raises(SparsekitError, match="silent"):
        learn_spectra([np.zeros(100)], 8000, method=method)
