"""Files and contracts for `deduplicate` and `group`: python -m benchmarks.repeats FOLDER."""

import shutil
import sys
from datetime import UTC, datetime, timedelta
from pathlib import Path

import polars as pl

from airflow_contracts import check, load_contract

ROWS = 1_000_000
DAYS = 30
GROUPED_ROWS = (2_000_000, 10_000_000)
TODAY = datetime(2026, 10, 20, 9, tzinfo=UTC)
_PLAIN = """name: lines
version: 1.0.0
owner: checkout
tolerance: 5%
primary_key: [id]
columns:
  id: {type: string}
  order: {type: integer}
  amount: {type: integer, min: 0}
  total: {type: integer}
"""
CONTRACTS = {
    "plain": _PLAIN,
    "deduplicate": f"{_PLAIN}deduplicate: {DAYS}d\n",
    "group": _PLAIN + "group: {by: order, checks: {adds_up: sum(amount) = max(total)}}\n",
}


def lines(first: int, count: int) -> pl.DataFrame:
    """Each order's four lines are far apart. One order in a thousand is bad."""
    number = pl.int_range(first, first + count)
    amount = pl.when(number % 1000 == 0).then(-1).otherwise(25)
    return pl.select(id=pl.format("LINE-{}", number), order=number % (count // 4), amount=amount, total=100)


def make(folder: Path) -> None:
    """A store with a month of days, and a batch of which half is the last day's."""
    for name, text in CONTRACTS.items():
        (folder / f"{name}.yaml").write_text(text)
    contract = load_contract(folder / "deduplicate.yaml")
    for day in range(DAYS):
        as_of = TODAY - timedelta(days=DAYS - day)
        report = check(contract, lines(day * ROWS, ROWS), store=folder / "store", batch=f"day-{day}", as_of=as_of)
        shutil.rmtree(report.accepted)
    lines(DAYS * ROWS - ROWS // 2, ROWS).write_csv(folder / "today.csv")
    for rows in GROUPED_ROWS:
        lines(0, rows).write_csv(folder / f"{rows}.csv")


if __name__ == "__main__":
    make(Path(sys.argv[1]))
