import numpy as np
import pytest

from sparsekit.errors import SparsekitError
from sparsekit.plots.figures import figure_format, new_figure, render, spectrogram_of


def test_a_long_tone_has_its_level_and_a_bounded_picture_however_it_is_cut():
    tone = 0.1 * np.sin(2 * np.pi * 1000 * np.arange(8000 * 100) / 8000)[:, None]
    levels = spectrogram_of([tone], 8000).decibels()
    assert 1024 <= levels.shape[1] <= 2048
    assert np.allclose(levels[32, 1:], -20, atol=0.1)
    assert np.allclose(spectrogram_of(np.array_split(tone, 777), 8000).decibels()[32], levels[32])


@pytest.mark.parametrize("name", ["a.png", "a.SVG", "a.pdf"])
def test_empty_audio_and_awkward_titles_draw_the_same_bytes_twice(name):
    figures = [new_figure(3, 2), new_figure(3, 2)]
    for figure in figures:
        spectrogram_of([], 8000).draw(figure.subplots(), "$\\bad$ 録音 \udcff")
    assert render(figures[0], name) == render(figures[1], name) != b""


def test_unknown_formats_are_refused():
    with pytest.raises(SparsekitError, match="png"):
        figure_format("plot.wav")
