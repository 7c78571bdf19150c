"""A list that moves to a temporary file once it is large, so that memory doesn't grow with a recording."""

import pickle
import threading
import weakref
from collections.abc import Iterable, Iterator
from tempfile import SpooledTemporaryFile

_BYTES_IN_MEMORY = 12 << 20


class Shelf[Item]:
    """Gives back copies of its items. Threads may share it."""

    def __init__(self, items: Iterable[Item] = ()) -> None:
        self._file = SpooledTemporaryFile(_BYTES_IN_MEMORY)  # noqa: SIM115 (closed along with the shelf)
        weakref.finalize(self, self._file.close)
        self._slots: list[tuple[int, int]] = []  # each item's offset, and the room that it has there
        self._end, self._lock = 0, threading.Lock()
        for item in items:
            self.append(item)

    def __len__(self) -> int:
        return len(self._slots)

    def __iter__(self) -> Iterator[Item]:
        return (self[index] for index in range(len(self)))

    def __getitem__(self, index: int) -> Item:
        with self._lock:
            self._file.seek(self._slots[index][0])
            return pickle.load(self._file)

    def __setitem__(self, index: int, item: Item) -> None:
        stored = pickle.dumps(item, protocol=5)
        with self._lock:
            offset, room = self._slots[index]
            if len(stored) > room:
                # Doubling keeps the abandoned slots smaller, in all, than those in use.
                offset, room = self._slots[index] = self._end, max(len(stored), 2 * room)
                self._end += room
            self._file.seek(offset)
            self._file.write(stored)

    def append(self, item: Item) -> None:
        self._slots.append((0, 0))
        self[-1] = item
