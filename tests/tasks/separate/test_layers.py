import numpy as np
import pytest

from sparsekit.models import layouts
from sparsekit.tasks.separate.layers import split_layers
from sparsekit.transforms.blocks import ArrayRecording


def split(samples, rate=8000):
    return np.concatenate(list(split_layers(ArrayRecording(samples, rate)))).swapaxes(0, 1)


def snr(reference, estimate):
    return 10 * np.log10(np.sum(reference**2) / np.sum((reference - estimate) ** 2))


@pytest.mark.parametrize("gain", [1e-20, 1, 1e20])
def test_held_notes_and_hits_come_apart_with_no_seams(monkeypatch, gain):
    samples = np.arange(150_000)[:, None]
    notes = gain * sum(np.sin(2 * np.pi * hertz * samples / 8000) for hertz in (220, 277, 660))
    hits = gain * 6 * np.random.default_rng(0).normal(size=samples.shape) * np.exp(-(samples % 3000) / 100)
    whole = split(notes + hits)
    assert snr(notes, whole[0]) > 12 and snr(hits, whole[1]) > 10
    monkeypatch.setattr(layouts, "PIECE_SAMPLES", 1)
    assert snr(whole, split(notes + hits)) > 60


@pytest.mark.parametrize("shape", [(1, 1), (500, 6)])
@pytest.mark.parametrize("gain", [0, 1])
def test_the_parts_add_up(shape, gain):
    samples = gain * np.random.default_rng(0).normal(size=shape).astype("f4")
    parts = split(samples, 384000)
    assert parts.dtype == np.float32 and np.allclose(parts.sum(axis=0), samples, atol=1e-6)
