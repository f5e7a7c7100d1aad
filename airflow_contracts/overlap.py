"""Lets reading, judging and writing overlap. Each runs at most one chunk ahead, so memory stays flat."""

from collections.abc import Callable, Generator, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing, contextmanager
from typing import TypeVar

T = TypeVar("T")


@contextmanager
def read_ahead(items: Generator[T, None, None]) -> Iterator[Iterator[T]]:
    """Starts on the first item at once."""

    def following(upcoming: Future[T | None]) -> Iterator[T]:
        while (item := upcoming.result()) is not None:
            upcoming = pool.submit(next, items, None)
            yield item

    with closing(items), ThreadPoolExecutor(1, "contracts-read") as pool:
        yield following(pool.submit(next, items, None))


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
