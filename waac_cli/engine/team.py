"""Threads. Kernels release the GIL, so threads share the data and still use every core."""

import math
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any, TypeVar

from threadpoolctl import threadpool_limits

from waac_cli.errors import Stopped

Item = TypeVar("Item")
Result = TypeVar("Result")

CHUNK_SECONDS = 0.05  # between looks at the clock and the stop
WORTH_SHARING_SECONDS = 0.0005  # waking a thread costs about a tenth of this
CHUNKS_PER_THREAD = 4  # of what is left


class Team:
    """Whole repeats go to whole threads. Cores left over help with the repeats' batches."""

    def __init__(self, jobs: int, spare_bytes: int, stop: threading.Event | None = None) -> None:
        self.jobs = jobs
        self.spare_bytes = spare_bytes  # for each thread
        self.stop = stop or threading.Event()
        self.pool = ThreadPoolExecutor(jobs, "waac")
        self._leaders: set[int] = set()

    @property
    def threads_each(self) -> int:
        return max(self.jobs // max(len(self._leaders), 1), 1)

    def raise_if_stopped(self) -> None:
        if self.stop.is_set():
            raise Stopped

    def submit(self, work: Callable[..., Result], *arguments: Any) -> Future[Result]:
        return self.pool.submit(self.lead, work, *arguments)

    def lead(self, work: Callable[..., Result], *arguments: Any) -> Result:
        """Do work that may call `share`, counting this thread as busy."""
        self._leaders.add(threading.get_ident())
        try:
            return work(*arguments)
        finally:
            self._leaders.discard(threading.get_ident())

    def run(self, work: Callable[..., Result], *arguments: Any) -> Result:
        """Do work on a thread of the team, whose memory is the one accounted for."""
        return self.submit(work, *arguments).result()

    def map(self, work: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
        def unless_stopped(item: Item) -> Result:
            self.raise_if_stopped()
            return work(item)

        return [future.result() for future in [self.submit(unless_stopped, i) for i in items]]

    def share(
        self,
        work: Callable[[slice], None],
        count: int,
        seconds_each: float,
        largest_chunk: int,
        deadline: float,
    ) -> None:
        """Work through range(count) in chunks, until the end, the deadline or a stop."""
        seconds_each = max(seconds_each, 1e-7)
        worth_sharing = count * seconds_each > WORTH_SHARING_SECONDS
        threads = min(self.threads_each, count) if worth_sharing else 1
        largest = max(min(int(CHUNK_SECONDS / seconds_each), largest_chunk), 1)
        smallest = largest if threads == 1 else int(WORTH_SHARING_SECONDS / seconds_each)
        parts = iter(_shrinking_parts(count, threads, smallest, largest))  # `next` on it is atomic

        def take_chunks() -> None:
            for part in parts:
                work(part)
                if self.stop.is_set() or time.monotonic() > deadline:
                    break

        helpers = [self.pool.submit(take_chunks) for _ in range(threads - 1)]
        take_chunks()
        for helper in helpers:
            if not helper.cancel():
                helper.result()


def _shrinking_parts(count: int, threads: int, smallest: int, largest: int) -> list[slice]:
    """Large at first, for few calls, and small at the end, so that no thread waits long."""
    parts, start = [], 0
    largest = min(largest, math.ceil(count / threads))
    while start < count:
        size = min(max((count - start) // (CHUNKS_PER_THREAD * threads), smallest, 1), largest)
        parts.append(slice(start, start + size))
        start += size
    return parts


@contextmanager
def open_team(jobs: int, spare_bytes: int, stop: threading.Event | None = None) -> Iterator[Team]:
    # One BLAS thread: more would oversubscribe, and could round differently.
    with threadpool_limits(1):
        team = Team(jobs, spare_bytes, stop)
        try:
            yield team
        except BaseException:
            team.stop.set()
            team.pool.shutdown(wait=False, cancel_futures=True)
            raise
        team.pool.shutdown()
