"""Stream a recording through the denoiser's models: first they listen, and then they find the noise."""

from collections import deque
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import NamedTuple

import numpy as np

from sparsekit.deep.estimate import LINKED_CHANNELS
from sparsekit.tasks.denoise import choice
from sparsekit.tasks.denoise.choice import Choice
from sparsekit.tasks.denoise.finder import Finder
from sparsekit.tasks.denoise.floor import measure_floor
from sparsekit.tasks.denoise.plan import Plan
from sparsekit.tasks.denoise.settings import AUTO, Settings
from sparsekit.threads import ordered_map, thread_count
from sparsekit.transforms.blocks import Recording, Stretch, at_unit_peak, cross_faded, stretches


class Found(NamedTuple):
    """Blocks of (samples, channels)."""

    samples: np.ndarray
    noise: np.ndarray
    deep_share: float = 0  # of the samples, that lay near speech, or that a chosen deep coder cleaned
    active_share: float = 0  # of its coefficients


class _Heard(NamedTuple):
    """`samples` are the stretch's `length` own ones, and those that it runs on over."""

    samples: np.ndarray
    length: int
    finders: list[tuple[slice, Finder]]  # each with its channels


def by_models(
    recording: Recording, settings: Settings, example: np.ndarray | None, threads: int | None
) -> Iterator[Found]:
    plan = Plan(recording.rate, recording.channels, settings)
    groups = [slice(first, first + LINKED_CHANNELS) for first in range(0, plan.channels, LINKED_CHANNELS)]
    given = []
    if example is not None:
        signals, peak = at_unit_peak(example)
        given = [measure_floor(signal, plan.resolutions).louder(peak) for signal in signals]
    # Threads would each hold back a stretch.
    threads = 1 if settings.delay else threads

    def listen(stretch: Stretch) -> _Heard:
        samples, own, _ = stretch
        worked = slice(own.start, min(own.stop + plan.run_on, len(samples)))
        finders = [(group, Finder(plan, samples[:, group], worked, given[group])) for group in groups]
        return _Heard(samples[worked].copy(), own.stop - own.start, finders)

    heard = ordered_map(listen, stretches(recording.blocks(), plan.size, plan.margin, plan.ahead), threads)
    chooses = settings.model == AUTO and not settings.is_general
    # The listening threads are busy too, and each thread at work holds a stretch's scratch arrays.
    finding_threads = threads if settings.is_general else max(1, thread_count(threads) // 2)
    found = ordered_map(
        _find, _chosen(heard, plan) if chooses else ((each, None) for each in heard), finding_threads
    )
    waiting: deque[Found] = deque()

    def noises() -> Iterator[tuple[np.ndarray, int]]:
        for each in found:
            waiting.append(each)
            yield each.noise, len(each.samples)

    for noise in cross_faded(noises(), plan.fade):
        yield waiting.popleft()._replace(noise=noise)


def _chosen(stream: Iterable[_Heard], plan: Plan) -> Iterator[tuple[_Heard, Choice | None]]:
    """Hold each stretch back until all that its choice depends on has been heard, unless it may not wait."""
    hop, reach = plan.stft.hop, choice.REACH_FRAMES
    waiting: deque[tuple[_Heard, int]] = deque()
    trace = np.empty((0, plan.channels, 4))
    start = end = 0  # the frames of `trace` that belong to waiting stretches
    for heard in chain(stream, [None]):
        if heard:
            latest = np.concatenate([finder.trace() for _, finder in heard.finders], axis=1)
            waiting.append((heard, len(latest)))
            trace, end = np.concatenate([trace[:end], latest]), end + heard.length // hop
        while waiting and (not heard or plan.settings.delay or end - start >= waiting[0][1] + reach):
            first, frames = waiting.popleft()
            yield first, choice.choose(trace[: start + frames + reach], slice(start, start + frames))
            start += first.length // hop
            past = max(0, start - reach)
            trace, start, end = trace[past:], start - past, end - past


def _find(work: tuple[_Heard, Choice | None]) -> Found:
    heard, chosen = work
    noise = np.empty_like(heard.samples)
    for group, finder in heard.finders:
        finder.write_noise(chosen and Choice(*(part[group] for part in chosen)), noise[:, group])
    found = Found(heard.samples[: heard.length], noise)
    if not (active := [each.hearing.estimate.active.mean() for _, each in heard.finders if each.hearing]):
        return found
    deep_share = float(chosen.deep.mean()) if chosen else 1.0
    return found._replace(deep_share=deep_share, active_share=float(np.mean(active)))
