"""One self-contained page on which a batch of cleaned recordings can be checked."""

import base64
import io
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from sparsekit import __version__
from sparsekit.text import printable

_PICTURE_SIZE = 480, 96
_SHOWN_DB = 75
# Each row of a file's table: its name, the figure, and how to show that.
_FIGURES = (
    ("Loudness", "loudness_lufs", "{:.1f} LUFS"),
    ("True peak", "true_peak_dbfs", "{:.1f} dB"),
    ("Loudness over noise", "over_noise_db", "{:.0f} dB"),
    ("Bandwidth", "bandwidth_hz", "{:,.0f} Hz"),
    ("Clipped", "clipped_share", "{:.2%}"),
    ("Hum", "hum_hz", "{:.1f} Hz"),
    ("Clicks a second", "clicks_per_second", "{:.1f}"),
    ("Speech", "speech_share", "{:.0%}"),
)


def thumbnails(spectrograms: Sequence[np.ndarray], rate: int) -> list[bytes]:
    """JPEG pictures of (bins, columns) levels in dB, on one scale of colour and a mel scale of frequency."""
    from matplotlib import colormaps
    from PIL import Image

    top, pictures = max(float(levels.max()) for levels in spectrograms), []
    hertz = 700 * np.expm1(np.linspace(np.log1p(rate / 2 / 700), 0, 3 * _PICTURE_SIZE[1]))
    for levels in spectrograms:
        rows = levels[np.rint(hertz / (rate / 2) * (len(levels) - 1)).astype(int)]
        colours = colormaps["magma"](1 + (rows - top) / _SHOWN_DB, bytes=True)[..., :3]
        Image.fromarray(colours).resize(_PICTURE_SIZE).save(file := io.BytesIO(), "JPEG", quality=55)
        pictures.append(file.getvalue())
    return pictures


def report_page(records: Sequence[dict[str, Any]]) -> str:
    """Failures come first, then files with doubts or warnings, and then the rest in their order."""
    import jinja2

    def rank(record: dict[str, Any]) -> tuple[bool, bool, int]:
        worries = len(record.get("doubts", ())) + len(record["warnings"])
        return record["status"] != "failed", record["status"] == "skipped", -worries

    def with_ratio(side: dict[str, Any]) -> dict[str, Any]:
        """The floor itself rises with the level, and so would look worse after any gain."""
        lufs, floor = side["loudness_lufs"], side["noise_floor_dbfs"]
        return side | {"over_noise_db": None if None in (lufs, floor) else lufs - floor}

    environment = jinja2.Environment(autoescape=True, trim_blocks=True, lstrip_blocks=True)
    environment.filters |= {
        "text": printable,
        "with_ratio": with_ratio,
        "base64": lambda data: base64.b64encode(data).decode(),
    }
    template = environment.from_string(Path(__file__).with_suffix(".html").read_text("utf-8"))
    return template.render(records=sorted(records, key=rank), figures=_FIGURES, version=__version__)
