"""Run a batch's entries in worker processes.

A runner yields (index, news) as it comes, where news is an entry's fraction done or else its record.
"""

import os
import signal
import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from typing import Any

from sparsekit.cli.batch.entry import Entry, Job, Record, perform

type News = Generator[tuple[int, float | Record]]

_FORKS = sys.platform == "linux"
# Python drops an exception that is raised in a finalizer or a callback, so a request to stop can be lost.
# It is made again after this many seconds, which are enough to remove a draft.
_ASK_AGAIN_SECONDS = 3


class Stopped(KeyboardInterrupt):
    """A request to stop, which unwinds the stack as Ctrl-C does, so that drafts are removed."""

    def __init__(self, number: int) -> None:
        self.signal = number


def _stop(number: int, frame: object) -> None:
    raise Stopped(number)


def stop_on_signals() -> None:
    for name in ("SIGTERM", "SIGHUP"):
        if hasattr(signal, name) and signal.getsignal(getattr(signal, name)) != signal.SIG_IGN:  # nohup
            signal.signal(getattr(signal, name), _stop)


@contextmanager
def _signals_held() -> Iterator[None]:
    """A fork starts with our handlers, which must not run until it has a stack of its own to unwind."""
    before = signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals()) if _FORKS else ()
    try:
        yield
    finally:
        if _FORKS:
            signal.pthread_sigmask(signal.SIG_SETMASK, before)


def _serve(job: Job, connection: Any) -> None:
    import multiprocessing

    def follow_parent() -> None:
        multiprocessing.parent_process().join()  # type: ignore[union-attr]
        while True:
            os.kill(os.getpid(), signal.SIGTERM)
            time.sleep(_ASK_AGAIN_SECONDS)

    # Ctrl-C reaches the whole group. The parent passes it on, so that it comes once.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    with suppress(Stopped, EOFError, ConnectionError):
        signal.signal(signal.SIGTERM, _stop)
        threading.Thread(target=follow_parent, daemon=True).start()
        if _FORKS:
            signal.pthread_sigmask(signal.SIG_SETMASK, ())
        while True:
            connection.send(perform(job, connection.recv(), connection.send))


def in_processes(
    job: Job, entries: Sequence[Entry], count: int, forking: Callable[[], AbstractContextManager[None]]
) -> News:
    """Unlike concurrent.futures, this knows which entry a dead worker had, and goes on without it."""
    import multiprocessing
    from multiprocessing.connection import wait

    context: Any = multiprocessing.get_context("fork" if _FORKS else "spawn")
    waiting = deque(enumerate(entries))
    workers: dict[Any, Any] = {}
    busy: dict[Any, int] = {}

    def assign(connection: Any) -> None:
        if waiting:
            busy[connection], entry = waiting.popleft()
            with suppress(ConnectionError):  # reading from it will tell
                connection.send(entry)

    def hire() -> None:
        ours, theirs = context.Pipe()
        worker = context.Process(target=_serve, args=(job, theirs), daemon=True)
        with forking(), _signals_held():
            worker.start()
            workers[ours] = worker
        theirs.close()
        assign(ours)

    try:
        for _ in range(count):
            hire()
        while busy:
            ready: list[Any] = wait(list(busy))
            for connection in ready:
                index = busy[connection]
                try:
                    news = connection.recv()
                except EOFError, ConnectionError:
                    news = entries[index].failure("its worker was killed, or crashed: try fewer --jobs")
                    del busy[connection]
                    if waiting:
                        hire()
                else:
                    if isinstance(news, dict):
                        del busy[connection]
                        assign(connection)
                yield index, news
    finally:
        _dismiss(list(workers.values()))


def _dismiss(workers: list[Any]) -> None:
    while workers := [worker for worker in workers if worker.is_alive()]:
        for worker in workers:
            worker.terminate()
        for worker in workers:
            worker.join(_ASK_AGAIN_SECONDS)
