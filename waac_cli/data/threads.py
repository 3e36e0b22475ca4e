"""Arrow parses without the GIL, so a few threads share the reading of a large table."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

from waac_cli.machine import allowed_cores

Item = TypeVar("Item")
Result = TypeVar("Result")

MOST_THREADS = 4


def map_ahead(work: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """Like `map`, working only a few items ahead, so that memory stays bounded."""
    threads = min(MOST_THREADS, allowed_cores())
    with ThreadPoolExecutor(threads) as pool:
        pending: deque[Future[Result]] = deque()
        for item in items:
            pending.append(pool.submit(work, item))
            if len(pending) > threads:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
