"""Times whole processes."""

import os
import shutil
import subprocess
import sys
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

OUT = Path(".bench/out")
RUNS = int(os.environ.get("RUNS", "3"))


@dataclass(frozen=True)
class Run:
    seconds: float
    cpu_seconds: float
    mebibytes: float
    printed: str
    spread: tuple[float, float] | None = None
    """The least and the most seconds, of several runs."""


def once(*command: object) -> Run:
    shutil.rmtree(OUT, ignore_errors=True)
    OUT.mkdir(parents=True)
    start = time.perf_counter()
    process = subprocess.Popen(list(map(str, command)), stdout=subprocess.PIPE, text=True)
    printed = process.stdout.read()
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{command} failed:\n{printed}")
    peak = usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    return Run(time.perf_counter() - start, usage.ru_utime + usage.ru_stime, peak, printed)


def by_turns(*commands: Sequence[object], runs: int = RUNS, before: Sequence[object] = ()) -> list[Run]:
    """The median run of each command, with the highest memory of any. Taking turns spreads other load evenly."""
    done: list[list[Run]] = [[] for _ in commands]
    for _ in range(runs):
        for command, its_runs in zip(commands, done, strict=True):
            if before:
                once(*before)
            its_runs.append(once(*command))
    return list(map(_median, done))


def _median(runs: list[Run]) -> Run:
    runs = sorted(runs, key=lambda run: run.seconds)
    peak = max(run.mebibytes for run in runs)
    return replace(runs[len(runs) // 2], mebibytes=peak, spread=(runs[0].seconds, runs[-1].seconds))
