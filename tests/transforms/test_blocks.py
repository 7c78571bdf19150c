import numpy as np
import pytest

from sparsekit.transforms.blocks import map_blocks, stretches


@pytest.mark.parametrize("seed", range(30))
def test_streaming_equals_the_whole_whatever_the_blocks(seed):
    rng = np.random.default_rng(seed)
    size, margin = rng.integers(1, 40), rng.integers(0, 30)
    audio = rng.standard_normal((rng.integers(1, 300), 2))
    blocks = np.split(audio, np.sort(rng.integers(len(audio), size=6)))

    def smooth(samples):
        return np.array([samples[max(0, i - margin) : i + margin + 1].sum(0) for i in range(len(samples))])

    streamed = map_blocks(smooth, blocks, size=size, margin=margin, threads=1 + seed % 3)
    np.testing.assert_array_equal(np.concatenate(list(streamed)), smooth(audio))
    for stretch in stretches(blocks, size, margin):
        np.testing.assert_array_equal(stretch.samples[stretch.own][0], audio[stretch.start])


def test_an_empty_stream_has_no_stretches():
    assert list(stretches([np.zeros((0, 1))], 4, 2)) == []
