"""Lets reading, judging and writing overlap. Each runs only a little ahead, so memory stays flat."""

import gc
import sys
from collections import deque
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from typing import TypeVar

T = TypeVar("T")

_SWITCH_SECONDS = 0.0002


@contextmanager
def read_ahead(items: Generator[T, None, None], head_start: int = 1) -> Iterator[Iterator[T]]:
    """Starts on the first few items at once, and from then on keeps one ahead."""

    def following(upcoming: deque[Future[T | None]]) -> Iterator[T]:
        while (item := upcoming.popleft().result()) is not None:
            if not upcoming:
                upcoming.append(pool.submit(next, items, None))
            yield item

    pool = ThreadPoolExecutor(1, "contracts-read")
    try:
        yield following(deque(pool.submit(next, items, None) for _ in range(head_start)))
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


@contextmanager
def sharing_the_interpreter() -> Iterator[None]:
    """The threads mostly run native code. Between calls, each would otherwise wait 5 ms for the interpreter."""
    interval = sys.getswitchinterval()
    if interval <= _SWITCH_SECONDS * 2:  # another check has lowered it, and will put it back
        yield
        return
    sys.setswitchinterval(_SWITCH_SECONDS)
    try:
        yield
    finally:
        sys.setswitchinterval(interval)


@contextmanager
def without_collection() -> Iterator[None]:
    """For an import that makes a million objects and no garbage, which the collector would go over again and again."""
    was_collecting, was_frozen = gc.isenabled(), gc.get_freeze_count()
    gc.disable()
    try:
        yield
    finally:
        if not was_frozen:
            # Together these move the new objects to the oldest generation without looking at them.
            gc.freeze()
            gc.unfreeze()
        if was_collecting:
            gc.enable()
