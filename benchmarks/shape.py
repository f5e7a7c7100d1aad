"""What ``benchmarks.awkward`` needs to know of a shape of data."""

import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from airflow_contracts import Report

Work = Callable[[], object]
Prepare = Callable[[int, Path, Path], Work]
"""Takes the size, the folder of the data, and an empty folder for results. Only the work that it gives is timed."""


@dataclass(frozen=True)
class Shape:
    title: str
    """With a place for the size."""
    against: str
    size: int
    make: Callable[[int, Path], None]
    """Writes the data into a folder."""
    ours: Prepare
    comparison: Prepare


def expect(report: Report, *, accepted: int, quarantined: int = 0) -> None:
    rows = report.rows
    if not rows or (rows.total, rows.accepted, rows.quarantined) != (accepted + quarantined, accepted, quarantined):
        sys.exit(f"Expected {accepted:,} accepted and {quarantined:,} quarantined rows, but got {rows}.")
