"""Draw docs/before-after.png, the README's picture."""

from pathlib import Path

import soundfile

import sparsekit
from sparsekit.plots.figures import new_figure, spectrogram_of

ROOT = Path(__file__).resolve().parent.parent
noisy, rate = soundfile.read(ROOT / "data/samples/noisy.wav", always_2d=True)
figure, top_db = new_figure(11, 3.2), None
takes = {"noisy.wav": noisy, "after sparsekit clean": sparsekit.clean(noisy, rate)}
for axes, (title, audio) in zip(figure.subplots(1, 2), takes.items(), strict=True):
    top_db = spectrogram_of([audio], rate).draw(axes, title, top_db)
figure.savefig(ROOT / "docs/before-after.png", dpi=90)
