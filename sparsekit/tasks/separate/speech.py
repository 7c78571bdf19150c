"""Split a recording into speech, music and noise, by one pass of a deep coder."""

from collections.abc import Iterator

import numpy as np

from sparsekit.deep.estimate import LINKED_CHANNELS, STEP_FRAMES, Hearing, margin_frames, stft_for, whole
from sparsekit.models.deep_coder import DeepCoder
from sparsekit.solvers.masking import with_remainder
from sparsekit.threads import ordered_map
from sparsekit.transforms.blocks import Recording, Stretch, at_unit_peak, stretches

PARTS = ("speech", "music", "noise")
_STRETCH_VALUES = 1 << 21  # of all channels together, which bounds the memory


def split_speech(recording: Recording, model: DeepCoder, threads: int | None) -> Iterator[np.ndarray]:
    """Blocks of (samples, PARTS, channels) that add up to the recording, in one pass."""
    hop = stft_for(recording.rate, model).hop
    margin = whole(margin_frames(model.design), STEP_FRAMES) * hop
    size = whole(
        int(np.clip(_STRETCH_VALUES // recording.channels, 2 * margin, 10 * margin)), STEP_FRAMES * hop
    )

    def split_group(samples: np.ndarray, own: slice) -> np.ndarray:
        signals, peak = at_unit_peak(samples)
        hearing = Hearing(signals, own, recording.rate, model)
        kept, voice = hearing.estimate[:2]
        parts = [hearing.filtered(hearing.in_bins(kept * share)) for share in (voice, 1 - voice)]
        return with_remainder(samples[own], parts, peak)

    def split(stretch: Stretch) -> np.ndarray:
        groups = np.split(
            stretch.samples, range(LINKED_CHANNELS, recording.channels, LINKED_CHANNELS), axis=1
        )
        return np.concatenate([split_group(group, stretch.own) for group in groups], axis=2)

    return ordered_map(split, stretches(recording.blocks(), size, margin), threads)
