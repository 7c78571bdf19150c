"""Join the moments at which things sound into events, as a recording goes by."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

OVERLAP = "overlap"


class Event(NamedTuple):
    """In seconds."""

    start: float
    end: float
    label: str


class Timeline:
    """Closes gaps of up to `min_gap`, and then drops what is shorter than `min_duration`."""

    def __init__(self, min_gap: float, min_duration: float, tell: Callable[[Event], None] | None) -> None:
        self._min_gap, self._min_duration, self._tell = min_gap, min_duration, tell
        self._open: dict[str, Event] = {}
        self._unmatched: list[Event] = []  # ended, but an open one may yet overlap them
        self.events: list[Event] = []

    def add(self, label: str, spans: list[list[float]]) -> None:
        for start, end in spans:
            if (last := self._open.get(label)) and start - last.end <= self._min_gap:
                start = last.start
            elif last:
                self._end(last)
            self._open[label] = Event(start, end, label)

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
            yield Event(since, time, OVERLAP)
