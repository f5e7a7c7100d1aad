"""Awkward shapes of data: python -m benchmarks.awkward [--tenfold] [SHAPE ...].

Times are taken in one process, after imports. The workbook needs python-calamine and XlsxWriter.
"""

import argparse
import gc
import resource
import shutil
import sys
import time
from collections.abc import Callable, Iterable
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import NamedTuple, TypeVar

from benchmarks import formats, small_pieces
from benchmarks.measure import RUNS
from benchmarks.shape import Prepare

T = TypeVar("T")
DATA = Path(".bench/data/awkward").absolute()
SHAPES = formats.SHAPES | small_pieces.SHAPES
_SMALL_SHARE = 100
"""A first run on so much less data does the imports."""


class Time(NamedTuple):
    seconds: float
    cpu_seconds: float

    def __str__(self) -> str:
        return f"{self.seconds:6.2f} s ({self.cpu_seconds:5.2f} s CPU)"


def in_new_process(function: Callable[..., T], *arguments: object) -> T:
    """This process must stay small, since a child's peak memory starts from its parent's."""
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def make(name: str, size: int, folder: Path) -> None:
    SHAPES[name].make(size, folder)


def data_of(name: str, size: int) -> Path:
    folder = DATA / f"{name}-{size}"
    made = folder / ".made"
    if not made.exists():
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        in_new_process(make, name, size, folder)
        made.touch()
    return folder


def timed(name: str, prepare: Prepare, size: int) -> Time:
    data = data_of(name, size)
    with TemporaryDirectory(dir=DATA) as scratch:
        work = prepare(size, data, Path(scratch))
        gc.collect()  # or this run would pay for the last one's garbage
        start = time.perf_counter()
        cpu_start = time.process_time()
        work()
        return Time(time.perf_counter() - start, time.process_time() - cpu_start)


def median_of(times: Iterable[Time]) -> Time:
    return Time(*map(median, zip(*times, strict=True)))


def compare(name: str) -> None:
    shape = SHAPES[name]
    sides = (shape.ours, shape.comparison)
    for side in sides:
        timed(name, side, shape.size // _SMALL_SHARE)
    runs = [[timed(name, side, shape.size) for side in sides] for _ in range(RUNS)]
    ours, theirs = map(median_of, zip(*runs, strict=True))
    ratios = f"{ours.seconds / theirs.seconds:5.2f} x ({ours.cpu_seconds / theirs.cpu_seconds:.2f} x CPU)"
    print(f"{shape.title.format(shape.size):<42}{ours}  {ratios} {shape.against}:{theirs}", flush=True)


def time_and_peak(name: str, size: int) -> tuple[Time, float]:
    """The peak is in MiB, and includes the imports."""
    shape = SHAPES[name]
    timed(name, shape.ours, shape.size // _SMALL_SHARE)
    taken = timed(name, shape.ours, size)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return taken, peak / (2**20 if sys.platform == "darwin" else 2**10)


def tenfold(name: str) -> None:
    shape = SHAPES[name]
    usual, peak = in_new_process(time_and_peak, name, shape.size)
    large, large_peak = in_new_process(time_and_peak, name, shape.size * 10)
    print(
        f"{shape.title.format(shape.size):<42}{usual}{peak:6,.0f} MiB   tenfold:{large}{large_peak:6,.0f} MiB"
        f"{large.seconds / usual.seconds:7.1f} x the time{large_peak / peak:5.2f} x the memory",
        flush=True,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tenfold", action="store_true", help="our time and peak memory, also at ten times the size")
    parser.add_argument("shapes", nargs="*", metavar="SHAPE", help=", ".join(SHAPES))
    arguments = parser.parse_args()
    if not SHAPES.keys() >= set(arguments.shapes):
        parser.error(f"choose from: {', '.join(SHAPES)}")
    for name in arguments.shapes or SHAPES:
        (tenfold if arguments.tenfold else compare)(name)


if __name__ == "__main__":
    main()
