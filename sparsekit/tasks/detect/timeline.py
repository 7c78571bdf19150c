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
    ) -> "Event":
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
    changes = sorted(change for event in events for change in ((event.start, 1), (event.end, -1)))
    count, since = 0, 0.0
    for time, step in changes:
        count += step
        if (count, step) == (2, 1):
            since = time
        elif (count, step) == (1, -1):
            parts = [each for each in events if each.start <= time and each.end >= since]
            yield _joined(since, time, OVERLAP, sorted(each.score for each in parts)[-2], parts)
