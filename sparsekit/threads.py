"""Run independent pieces of work on several cores, with results that don't depend on how many."""

import os
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager, ExitStack
from functools import lru_cache

from threadpoolctl import LibController, OpenBLASController, ThreadpoolController

from sparsekit.errors import SparsekitError


def thread_count(threads: int | None) -> int:
    """`threads`, or the number of cores that this process may use."""
    if threads is None:
        return os.process_cpu_count() or 1
    if threads < 1:
        raise SparsekitError(f"threads must be 1 or more, not {threads}")
    return threads


@lru_cache(1)
def _controller(modules: int) -> ThreadpoolController:
    """Finding the BLAS libraries takes longer than a small job, and only an import can bring another."""
    return ThreadpoolController()


def _set_threads(library: LibController, count: int) -> None:
    """threadpoolctl heeds only the thread that set the last limit, and another may have to lift ours."""
    OpenBLASController.clear_controlling_thread(force=True)
    library.set_num_threads(count)
    OpenBLASController.clear_controlling_thread()


class _SerialBlas:
    """The limit is the process's, so it is lifted only when the last of overlapping jobs has ended."""

    def __init__(self) -> None:
        self._lock, self._jobs, self._limits, self._modules = threading.RLock(), 0, ExitStack(), 0

    def __enter__(self) -> None:
        with self._lock:
            if not self._jobs or self._modules != len(sys.modules):
                self._modules = len(sys.modules)
                for library in _controller(self._modules).lib_controllers:
                    self._limits.callback(_set_threads, library, library.num_threads)
                    _set_threads(library, 1)
            self._jobs += 1

    def __exit__(self, *exception: object) -> None:
        with self._lock:
            self._jobs -= 1
            if not self._jobs:
                self._limits.close()


_SERIAL_BLAS = _SerialBlas()


def serial_blas() -> AbstractContextManager[None]:
    """BLAS sums in another order on several threads, and they would compete with ours for the cores."""
    return _SERIAL_BLAS


def ordered_map[Item, Result](
    function: Callable[[Item], Result], items: Iterable[Item], threads: int | None
) -> Iterator[Result]:
    """`map` on threads. It reads only a little ahead, so that an endless input takes bounded memory.

    When it takes an item, it has given the results of all but the last `threads` before it.
    """

    def work(item: Item) -> Result:
        with serial_blas():
            return function(item)

    if (count := thread_count(threads)) == 1:
        yield from map(work, items)
        return
    with ThreadPoolExecutor(count) as pool:
        pending: deque[Future[Result]] = deque()
        for item in items:
            pending.append(pool.submit(work, item))
            if len(pending) > count:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
