"""Learn a classifier from labelled recordings."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import fields
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from sparsekit.errors import SparsekitError
from sparsekit.models.classifier import AudioNet, Classifier, Exemplars
from sparsekit.tasks.classify.exemplars import ExemplarSettings, band_frames, bands_at, learn_exemplars
from sparsekit.tasks.classify.judge import SEGMENT_SECONDS, segments
from sparsekit.tasks.classify.mel import VIEWS, log_mel, mel_filters, patches_in
from sparsekit.tasks.classify.net import NetSettings, learn_net
from sparsekit.transforms.blocks import ArrayRecording, Recording
from sparsekit.transforms.excerpts import sample_excerpts

MOST_SEGMENTS, MOST_CLASSES = 20_000, 256
# The unlabelled audio that is sampled, as a multiple of what `learn-dict` samples.
UNLABELLED_ROOM = 5
# The share of the time that reading takes, for the progress bar.
READING = 0.1


class Labelled(NamedTuple):
    recording: Recording
    label: str
    seconds: float  # its length as far as that is known before reading it, to choose the rate by


class Outcome(NamedTuple):
    """`losses` are as in `net.Fitted`."""

    classifier: Classifier
    losses: list[float]


def settings_for(
    method: str, has_unlabelled: bool, options: dict[str, Any]
) -> NetSettings | ExemplarSettings:
    """A method's settings from the options that are not None. Those that it would ignore are refused."""
    kinds = {"net": NetSettings, "exemplar": ExemplarSettings}
    if method not in kinds:
        raise SparsekitError(f"there is no method {method!r}: choose from {', '.join(kinds)}")
    given = {name: value for name, value in options.items() if value is not None}
    unknown = [name for name in given if name not in {field.name for field in fields(kinds[method])}]
    if unknown or (has_unlabelled and method != "net"):
        raise SparsekitError(
            f"the {method} method takes no {[*unknown, 'unlabelled audio'][0]}: leave it out"
        )
    return kinds[method](**given)


def learn_classes(
    labelled: Sequence[Labelled],
    settings: NetSettings | ExemplarSettings,
    *,
    unlabelled: Sequence[Recording] = (),
    rate: int | None = None,
    report: Callable[[float, str], object] = lambda fraction, stage: None,
    warn: Callable[[int, str], None],
    threads: int | None = None,
) -> Outcome:
    """Learn at `rate`, or else at most of the audio's. `warn` also gets a recording's index."""
    labels = tuple(sorted({each.label for each in labelled}))
    if not 2 <= len(labels) <= MOST_CLASSES:
        raise SparsekitError(f"a classifier needs from 2 to {MOST_CLASSES} labels, not {len(labels)}")
    if (count := sum(max(1, round(each.seconds / SEGMENT_SECONDS)) for each in labelled)) > MOST_SEGMENTS:
        raise SparsekitError(
            f"{count} files or segments of {SEGMENT_SECONDS} s are more than {MOST_SEGMENTS}: give fewer"
        )
    seconds: Counter[int] = Counter()
    for each in labelled:
        seconds[each.recording.rate] += round(1000 * each.seconds)
    rate = rate or seconds.most_common(1)[0][0]
    if isinstance(settings, NetSettings):
        filters = mel_filters(rate)
        describe = partial(log_mel, rate=rate, filters=filters)
    else:
        describe = partial(band_frames, bands=bands_at(rate))

    def examples_in(recording: Recording) -> list[np.ndarray]:
        return [describe(segment.samples) for segment in segments(recording, rate) if segment.samples.any()]

    found = []
    for done, each in enumerate(labelled):
        report(READING * done / len(labelled), "reading")
        found.append(examples_in(each.recording))
        if not found[-1]:
            warn(done, "it is silent, so nothing was learned from it")
    examples = [example for own in found for example in own]
    sources = np.repeat(np.arange(len(found)), [len(own) for own in found])
    classes = np.array([labels.index(each.label) for each in labelled])[sources]
    if len(missing := np.setdiff1d(np.arange(len(labels)), classes)):
        raise SparsekitError(
            f"the label {labels[missing[0]]!r} has no sound that can be read: add some, or remove it"
        )

    def advance(fraction: float, stage: str) -> None:
        report(READING + (1 - READING) * fraction, stage)

    model: AudioNet | Exemplars
    if isinstance(settings, NetSettings):
        sampled = _sampled(unlabelled, rate, settings.seed)
        net, guesses, losses = learn_net(
            examples,
            classes,
            sources,
            cut=patches_in,
            views=len(VIEWS),
            settings=settings,
            unlabelled=[example for recording in sampled for example in examples_in(recording)],
            report=advance,
            threads=threads,
        )
        model = AudioNet(net, filters)
    else:
        model, guesses = learn_exemplars(
            examples, classes, sources, bands_at(rate), settings, report=advance, threads=threads
        )
        losses = []
    confusion = np.zeros((len(labels), len(labels)), np.int64)
    # Parts of one file are too alike to test each other, so a label needs two files to count.
    files = np.bincount(classes[np.unique(sources, return_index=True)[1]])
    counted = (guesses >= 0) & (files[classes] > 1)
    np.add.at(confusion, (classes[counted], guesses[counted]), 1)
    return Outcome(Classifier(labels, rate, model, confusion), losses)


def _sampled(recordings: Sequence[Recording], rate: int, seed: int) -> list[Recording]:
    if not recordings:
        return []
    whole = [(recording, None) for recording in recordings]
    sample = sample_excerpts(whole, rate, np.random.default_rng(seed), UNLABELLED_ROOM)
    return [ArrayRecording(excerpt[:, None], rate) for excerpt in sample.excerpts]
