"""Run a batch's entries in worker processes.

A runner yields (index, news) as it comes, where news is an entry's fraction done or else its record.
"""

import os
import signal
import sys
import threading
from collections import deque
from collections.abc import Callable, Generator, Sequence
from contextlib import AbstractContextManager, suppress
from typing import Any

from sparsekit.cli.batch.entry import Entry, Job, Record, perform

News = Generator[tuple[int, float | Record], None, None]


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


def _serve(job: Job, connection: Any) -> None:
    import multiprocessing

    def follow_parent() -> None:
        multiprocessing.parent_process().join()  # type: ignore[union-attr]
        os.kill(os.getpid(), signal.SIGTERM)

    # Ctrl-C reaches the whole group. The parent passes it on, so that it comes once.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    with suppress(Stopped, EOFError, ConnectionError):
        signal.signal(signal.SIGTERM, _stop)
        threading.Thread(target=follow_parent, daemon=True).start()
        while True:
            connection.send(perform(job, connection.recv(), connection.send))


def in_processes(
    job: Job, entries: Sequence[Entry], count: int, forking: Callable[[], AbstractContextManager[None]]
) -> News:
    """Unlike concurrent.futures, this knows which entry a dead worker had, and goes on without it."""
    import multiprocessing
    from multiprocessing.connection import wait

    context: Any = multiprocessing.get_context("fork" if sys.platform == "linux" else "spawn")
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
        with forking():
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
                except (EOFError, ConnectionError):
                    news = entries[index].failure("its worker was killed, or crashed: try fewer --jobs")
                    del busy[connection]
                    hire()
                else:
                    if isinstance(news, dict):
                        del busy[connection]
                        assign(connection)
                yield index, news
    finally:
        for worker in workers.values():
            worker.terminate()
        for worker in workers.values():
            worker.join()
