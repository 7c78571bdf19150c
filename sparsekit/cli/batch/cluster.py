"""Run a batch's entries on a Dask cluster, whose scheduler gives a dead worker's entries to the others."""

import time
import uuid
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import sparsekit
from sparsekit.cli.batch.entry import Entry, Job, Record, perform
from sparsekit.cli.batch.workers import News
from sparsekit.cli.messages import say
from sparsekit.errors import SparsekitError

_CHECK_SECONDS = 0.2  # between a worker's looks at whether the run is still wanted
_STOPPING_SECONDS = 30


def on_cluster(job: Job, entries: Sequence[Entry], address: str) -> News:
    try:
        import distributed
    except ImportError:
        raise SparsekitError("--scheduler needs Dask: install sparsekit with its extra, [cluster]") from None
    try:
        client = distributed.Client(address, timeout=10, set_as_default=False)
    except (OSError, ValueError) as error:
        raise SparsekitError(f"{address}: no Dask scheduler answers: check the address ({error})") from None
    with client:
        if not client.nthreads():
            say(f"waiting for a worker to join {address}")
            client.wait_for_workers(1)
        # A lambda travels as code, where a function of ours might be missing from another version.
        versions = client.run(lambda: __import__("sparsekit").__version__, on_error="return")
        for worker, version in versions.items():
            if version != sparsekit.__version__:
                found = f"sparsekit {version}" if isinstance(version, str) else "no sparsekit"
                raise SparsekitError(
                    f"the worker {worker} has {found}: install {sparsekit.__version__} there"
                )
        run = _Run(client, job, entries)
        try:
            yield from run.results()
        except BaseException:
            run.stop()
            raise


class _Run:
    def __init__(self, client: Any, job: Job, entries: Sequence[Entry]) -> None:
        self._client, self._job, self._entries = client, job, entries
        self._name = f"sparsekit-{uuid.uuid4()}"
        self._running: dict[Any, int] = {}

    def results(self) -> News:
        suspects: list[int] = []
        yield from self._attempt(range(len(self._entries)), suspects)
        # Dask gives up on every entry that was on a worker when it died. Alone, only the guilty one fails.
        for index in suspects:
            yield from self._attempt([index], None)

    def _attempt(self, indices: Sequence[int], suspects: list[int] | None) -> News:
        import distributed

        # As a task of its own, the job's dictionaries are sent once and not with every file.
        job = self._job
        shared = self._client.submit(lambda: job, pure=False)
        for index in indices:
            entry = self._entries[index].anchored()
            self._running[self._client.submit(_perform, shared, entry, self._name, pure=False)] = index
        for future in distributed.as_completed(list(self._running), loop=self._client.loop):
            index = self._running.pop(future)
            try:
                record = future.result()
            except Exception as error:
                if suspects is not None and isinstance(error, distributed.KilledWorker):
                    suspects.append(index)
                    continue
                record = self._entries[index].failure(f"the cluster could not run it: {error}")
            yield index, record

    def stop(self) -> None:
        """Dask cannot interrupt a task, so each is told to end itself, and is waited for."""
        import distributed

        distributed.Event(self._name, self._client).set()
        deadline = time.monotonic() + _STOPPING_SECONDS
        while not all(future.done() for future in self._running) and time.monotonic() < deadline:
            time.sleep(_CHECK_SECONDS)


def _perform(job: Job, entry: Entry, run_name: str) -> Record:
    import distributed

    # A worker may die after naming its output and before saying so. The one that redoes it keeps that file.
    begun = distributed.Event(f"{run_name}-{entry.input}")
    if begun.is_set() and entry.if_exists == "refuse":
        entry = replace(entry, if_exists="keep")
    begun.set()
    stopped, next_check = distributed.Event(run_name), time.monotonic()

    def check(fraction: float) -> None:
        nonlocal next_check
        if time.monotonic() >= next_check or fraction == 1:
            if stopped.is_set():
                raise SparsekitError("the run was stopped")
            next_check = time.monotonic() + _CHECK_SECONDS

    return entry.failure("the run was stopped") if stopped.is_set() else perform(job, entry, check)
