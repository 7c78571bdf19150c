"""Run independent pieces of work on several cores, with results that don't depend on how many."""

import os
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager, ExitStack
from functools import lru_cache
from typing import TypeVar

from threadpoolctl import ThreadpoolController

from sparsekit.errors import SparsekitError

Item = TypeVar("Item")
Result = TypeVar("Result")


def thread_count(threads: int | None) -> int:
    """`threads`, or the number of cores that this process may use."""
    if threads is None:
        return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    if threads < 1:
        raise SparsekitError(f"threads must be 1 or more, not {threads}")
    return threads


@lru_cache(1)
def _controller(modules: int) -> ThreadpoolController:
    """Finding the BLAS libraries takes longer than a small job, and only an import can bring another."""
    return ThreadpoolController()


class _SerialBlas:
    """The limit is the process's, so it is lifted only when the last of overlapping jobs has ended."""

    def __init__(self) -> None:
        self._lock, self._jobs, self._limits, self._modules = threading.RLock(), 0, ExitStack(), 0

    def __enter__(self) -> None:
        with self._lock:
            if not self._jobs or self._modules != len(sys.modules):
                self._modules = len(sys.modules)
                self._limits.enter_context(_controller(self._modules).limit(limits=1))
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


def ordered_map(
    function: Callable[[Item], Result], items: Iterable[Item], threads: int | None
) -> Iterator[Result]:
    """`map` on threads. It reads only a little ahead, so that an endless input takes bounded memory."""
    count = thread_count(threads)
    with serial_blas():
        if count == 1:
            yield from map(function, items)
            return
        with ThreadPoolExecutor(count) as pool:
            pending: deque[Future[Result]] = deque()
            for item in items:
                pending.append(pool.submit(function, item))
                if len(pending) > count:
                    yield pending.popleft().result()
            while pending:
                yield pending.popleft().result()
