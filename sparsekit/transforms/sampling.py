"""Samples of a stream of any length, taken in one pass and in bounded memory."""

import heapq
from collections.abc import Callable, Iterable


def by_lottery[Item](
    drawn: Iterable[tuple[float, Item]], room: float, size: Callable[[Item], float] = lambda item: 1
) -> list[Item]:
    """Of items with a random ticket each, those with the highest whose sizes fit in `room`, in order."""
    kept: list[tuple[float, int, Item]] = []
    load = 0.0
    for place, (ticket, item) in enumerate(drawn):
        heapq.heappush(kept, (ticket, place, item))
        load += size(item)
        while load > room:
            load -= size(heapq.heappop(kept)[2])
    return [item for _, _, item in sorted(kept, key=lambda entry: entry[1])]


def evenly_spaced[Item](items: Iterable[Item], count: int) -> list[Item]:
    """All the items if they are few, or else from `count` to twice as many."""
    kept: list[Item] = []
    step = 1
    for place, item in enumerate(items):
        if place % step == 0:
            kept.append(item)
        if len(kept) == 2 * count:
            kept, step = kept[::2], 2 * step
    return kept
