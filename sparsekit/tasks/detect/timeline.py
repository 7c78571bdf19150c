"""Join the moments at which things sound into events, as a recording goes by."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

OVERLAP = "overlap"


class _Labelled(NamedTuple):
    start: float
    end: float
    label: str


class Event(_Labelled):
    """Unpacks as (start, end, label), in seconds. It also has its highest `score`, and its band in Hz."""

    score: float
    low_hz: float
    high_hz: float

    def __new__(
        cls, start: float, end: float, label: str, score: float = 1, low_hz: float = 0, high_hz: float = 0
    ) -> Event:
        event = super().__new__(cls, start, end, label)
        event.score, event.low_hz, event.high_hz = score, low_hz, high_hz
        return event

    def as_dict(self) -> dict[str, float | str]:
        return self._asdict() | vars(self)


def _joined(start: float, end: float, label: str, score: float, parts: list[Event]) -> Event:
    low, high = min(each.low_hz for each in parts), max(each.high_hz for each in parts)
    return Event(start, end, label, score, low, high)


class Timeline:
    """Closes gaps of up to `min_gap`, and then drops what is shorter than `min_duration`."""

    def __init__(self, min_gap: float, min_duration: float, tell: Callable[[Event], None] | None) -> None:
        self._min_gap, self._min_duration, self._tell = min_gap, min_duration, tell
        self._open: dict[str, Event] = {}
        self._unmatched: list[Event] = []  # ended, but an open one may yet overlap them
        self.events: list[Event] = []

    def add(self, event: Event) -> None:
        if (last := self._open.get(event.label)) and event.start - last.end <= self._min_gap:
            event = _joined(last.start, event.end, event.label, max(last.score, event.score), [last, event])
        elif last:
            self._end(last)
        self._open[event.label] = event

    def advance(self, time: float) -> None:
        """No span that starts before this is still to come."""
        for event in [each for each in self._open.values() if time - each.end > self._min_gap]:
            self._end(self._open.pop(event.label))
        if not self._open:
            for overlap in _overlaps(self._unmatched):
                self._keep(overlap)
            self._unmatched = []

    def _end(self, event: Event) -> None:
        if self._keep(event):
            self._unmatched.append(event)

    def _keep(self, event: Event) -> bool:
        if is_kept := event.end - event.start >= self._min_duration:
            self.events.append(event)
            if self._tell:
                self._tell(event)
        return is_kept


def _overlaps(events: list[Event]) -> Iterator[Event]:
    """The stretches in which two or more events go on."""
    changes = sorted(
        (time, begins, index)
        for index, event in enumerate(events)
        if event.end > event.start
        for time, begins in ((event.start, True), (event.end, False))
    )
    sounding: set[int] = set()
    since, parts = 0.0, list[Event]()
    for time, begins, index in changes:
        sounding ^= {index}
        if begins and len(sounding) == 2:
            since, parts = time, [events[each] for each in sounding]
        elif begins:
            parts.append(events[index])
        elif len(sounding) == 1:
            yield _joined(since, time, OVERLAP, sorted(each.score for each in parts)[-2], parts)
