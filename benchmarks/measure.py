"""Times whole processes."""

import os
import shutil
import subprocess
import sys
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

OUT = Path(".bench/out")
RUNS = int(os.environ.get("RUNS", "3"))


@dataclass(frozen=True)
class Run:
    seconds: float
    cpu_seconds: float
    mebibytes: float
    printed: str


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


def best(*command: object, runs: int = RUNS, before: Sequence[object] = ()) -> Run:
    """The quickest run, since other load only adds time, with the highest memory of any."""
    done = []
    for _ in range(runs):
        if before:
            once(*before)
        done.append(once(*command))
    quickest = min(done, key=lambda run: run.seconds)
    return Run(quickest.seconds, quickest.cpu_seconds, max(run.mebibytes for run in done), quickest.printed)
