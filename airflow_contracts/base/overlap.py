"""Lets reading, judging and writing overlap. Each runs only a little ahead, so memory stays flat."""

from collections import deque
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from typing import TypeVar

T = TypeVar("T")


@contextmanager
def read_ahead(items: Generator[T, None, None], head_start: int = 1) -> Iterator[Iterator[T]]:
    """Prefetch items in a background thread: ``head_start`` of them at once, and then one ahead."""

    def prefetched(upcoming: deque[Future[T | None]]) -> Iterator[T]:
        while (item := upcoming.popleft().result()) is not None:
            if not upcoming:
                upcoming.append(pool.submit(next, items, None))
            yield item

    pool = ThreadPoolExecutor(1, "contracts-read")
    try:
        yield prefetched(deque(pool.submit(next, items, None) for _ in range(head_start)))
    finally:
        pool.shutdown(cancel_futures=True)
        items.close()


@contextmanager
def write_behind() -> Iterator[Callable[[Callable[[], None]], None]]:
    """Gives a function that runs jobs in order. A job's error is raised by the next call, or on leaving."""
    running: list[Future[None]] = []

    def submit(job: Callable[[], None]) -> None:
        if running:
            running.pop().result()
        running.append(pool.submit(job))

    with ThreadPoolExecutor(1, "contracts-write") as pool:
        yield submit
        if running:
            running.pop().result()
