"""Learning and giving labels, on arrays."""

import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from numpy.typing import ArrayLike

from sparsekit.api.arrays import as_recording
from sparsekit.errors import SparsekitError
from sparsekit.io.stored.classifiers import load_classifier, save_classifier
from sparsekit.io.stored.dictionaries import as_dictionary
from sparsekit.models.classifier import Classifier
from sparsekit.tasks.classify import learning
from sparsekit.tasks.classify.judge import Judge, Verdict

__all__ = ["classify", "learn_classes", "load_classifier", "save_classifier"]


def learn_classes(
    clips: Sequence[ArrayLike],
    labels: Sequence[object],
    rate: int,
    *,
    method: str = "net",
    unlabelled: Sequence[ArrayLike] = (),
    threads: int | None = None,
    **settings: Any,
) -> Classifier:
    """Learn from recordings, with a label for each. The result's `.accuracy` is by cross-validation.

    The `settings` of a "net" are `n_atoms`, `solver`, `sparsity`, `layers`, `fine_tune` and `seed`. Those of
    "exemplar" are `n_atoms`, `noise`, which is a `Dictionary`, and `seed`.
    """
    if len(clips) != len(labels):
        raise SparsekitError(
            f"there are {len(clips)} clips and {len(labels)} labels: give one label for each"
        )
    recordings = [as_recording(clip, rate) for clip in clips]
    labelled = [
        learning.Labelled(recording, str(label), len(recording.samples) / recording.rate)
        for recording, label in zip(recordings, labels, strict=True)
    ]
    if settings.get("noise") is not None:
        settings["noise"] = as_dictionary(settings["noise"])
    chosen = learning.settings_for(method, bool(len(unlabelled)), settings)
    others = [as_recording(clip, rate) for clip in unlabelled]
    return learning.learn_classes(
        labelled,
        chosen,
        unlabelled=others,
        warn=lambda index, message: warnings.warn(f"clip {index}: {message}", stacklevel=2),
        threads=threads,
    ).classifier


def classify(
    audio: ArrayLike,
    rate: int,
    classifier: Classifier | str | Path,
    *,
    window: float | None = None,
    min_probability: float = 0,
    threads: int | None = None,
) -> Verdict:
    """The recording's `.label` and `.probability`, and the same for its `.windows` of `window` seconds."""
    if isinstance(classifier, str | Path):
        classifier = load_classifier(classifier)
    return Judge(classifier, window, min_probability).classify(
        as_recording(audio, rate), threads, warnings.warn
    )
