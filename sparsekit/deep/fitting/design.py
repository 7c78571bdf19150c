"""The sizes and links of a newly fitted coder.

Small patch atoms, shared by every place in frequency, follow harmonics and onsets. Coarser codes hear ever
more of the spectrum and of time, up to a slow one that learns the recording's voice and noise. Each then
steers the finer code below it, and the patches give the gains.
"""

from sparsekit.deep.cues import LEVEL_CUES, PHASE_CUES
from sparsekit.models.deep_coder import CUES, GAINS, PRESENCE, Design, Grid, Link, Step
from sparsekit.transforms.stft import Stft

BANDS_PER_PATCH = 8
PATCHES_PER_GROUP = 4

# Bins are 31.25 Hz wide, at 48 kHz and at 16 kHz. Harmonics are resolved up to 2 kHz, and then bands widen.
_UP_TO_8_KHZ = (1,) * 64 + (2,) * 24 + (3,) * 4 + (4,) * 4 + (5,) * 4 + (7,) * 4 + (8,) * 4 + (9,) * 4
_TREBLE = (12, 14, 16, 18, 20, 22, 24, 27, 30, 33, 37, 41, 46, 51, 57, 65)
USUAL_RATE = 48_000
_FRAME_SECONDS = 0.032


def standard_design(rate: int) -> Design:
    """Under USUAL_RATE the highest bands are empty. Above it frames get shorter, to cover all the range."""
    frame = Stft.lasting(_FRAME_SECONDS * min(1, USUAL_RATE / rate), rate).size
    widths = _UP_TO_8_KHZ + _TREBLE
    places = len(widths) // BANDS_PER_PATCH
    grids = {
        CUES: Grid(1, places, BANDS_PER_PATCH * (LEVEL_CUES + PHASE_CUES)),
        "patch": Grid(1, places, 48),
        "group": Grid(2, places // PATCHES_PER_GROUP, 128),
        "wide": Grid(2, 1, 192),
        "slow": Grid(8, 1, 128),
        GAINS: Grid(1, places, BANDS_PER_PATCH * 3),
        PRESENCE: Grid(2, 1, 2),
    }

    def in_time(code: str, spacing: int, *others: Link) -> Step:
        return Step(code, (Link(code, times=3, spacing=spacing), *others))

    def in_frequency(code: str) -> Step:
        return Step(code, (Link(code, places=3),))

    steps = (
        Step("patch", (Link(CUES, times=3),)),
        in_frequency("patch"),
        in_time("patch", 1),
        Step("group", (Link("patch"),)),
        in_time("group", 1),
        in_frequency("group"),
        in_time("group", 2),
        Step("wide", (Link("group"),)),
        *(in_time("wide", spacing) for spacing in (1, 2, 4)),
        Step("slow", (Link("wide"),)),
        *(in_time("slow", spacing) for spacing in (1, 3)),
        Step("slow", (Link("slow"), Link("slow", averaged=16))),
        in_time("wide", 3, Link("slow")),
        in_time("wide", 1),
        in_time("group", 1, Link("wide")),
        in_frequency("group"),
        in_time("patch", 2, Link("group")),
        in_frequency("patch"),
        in_time("patch", 1),
        Step(GAINS, (Link("patch"), Link("group")), linear=True),
        Step(PRESENCE, (Link("wide"), Link("slow")), linear=True),
    )
    return Design(frame, widths, True, grids, steps)
