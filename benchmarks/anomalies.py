"""What `anomalies: true` finds, misses and cries wolf about: python -m benchmarks.anomalies [FOLDER] [FEED...]

FOLDER, or the variable CORPUS, has two public data sets. Without it only the made-up feeds are run.

    nyc_taxi.csv     New York's taxi passengers by half-hour, and five labelled events: data/realKnownCause in the
                     Numenta Anomaly Benchmark (MIT), from the Taxi and Limousine Commission's open data
    retail.parquet   The first 150 days of UCI's Online Retail, by Daqing Chen, Sai Liang Sain and Kun Guo:
                     data/retail-data/by-day of databricks/Spark-The-Definitive-Guide (Apache-2.0), joined as text

Every batch goes through the engine as in a check. Only the history is in memory, to spare thousands of writes.
"""

import os
import sys
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from datetime import UTC, date, datetime, timedelta
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

from airflow_contracts.base.profile import Profile
from airflow_contracts.base.report import Report
from airflow_contracts.base.runtime import Runtime
from airflow_contracts.connectors.memory import Frame
from airflow_contracts.connectors.snapshot import Snapshot
from airflow_contracts.contract import parse_contract
from airflow_contracts.engine.context import BatchContext
from airflow_contracts.engine.findings import judge_batch
from airflow_contracts.engine.sink import NoSink
from airflow_contracts.gate.verdicts import decide_check, report_of

Batches = Iterable[tuple[datetime, pl.DataFrame]]
Fault = Callable[[pl.DataFrame], pl.DataFrame]

SENSITIVITY = os.environ.get("SENSITIVITY", "medium")
START = datetime(2026, 1, 5, 6, tzinfo=UTC)
TAXI_EVENTS = {
    "marathon": (date(2014, 10, 30), date(2014, 11, 3)),
    "Thanksgiving": (date(2014, 11, 25), date(2014, 11, 29)),
    "Christmas": (date(2014, 12, 23), date(2014, 12, 27)),
    "New Year": (date(2014, 12, 29), date(2015, 1, 3)),
    "blizzard": (date(2015, 1, 24), date(2015, 1, 29)),
}
RETAIL = """
  InvoiceNo: {type: string}
  StockCode: {type: string}
  Description: {type: string}
  Quantity: {type: integer}
  InvoiceDate: {type: timestamp}
  UnitPrice: {type: number}
  CustomerID: {type: string, pii: pseudo}
  Country: {type: string, pattern: "[A-Za-z ]+"}
"""
MADE_UP = """
  id: {type: integer}
  amount: {type: number}
  note: {type: string}
  status: {type: string}
  vendor: {type: integer}
"""


class Feed:
    """A contract and its history."""

    def __init__(self, columns: str, per: str | None = None) -> None:
        settings = f"sensitivity: {SENSITIVITY}" + (f", per: {per}" if per else "")
        text = f"name: feed\nversion: 1.0.0\nowner: us\nrow_count: {{min: 0}}\nanomalies: {{{settings}}}\ncolumns:"
        self._contract = parse_contract(text + columns, "feed.yaml")
        self._checks: list[Report] = []
        self._profiles: dict[str, Profile] = {}

    def reports(self, before: datetime) -> Iterator[Report]:
        time = before.isoformat()
        return (check for check in reversed(self._checks) if check.as_of < time)

    def profile(self, check: Report) -> tuple[Profile, bool]:
        return self._profiles[check.attempt], False

    def check(self, as_of: datetime, rows: pl.DataFrame, *, publish: bool = True) -> list[str] | None:
        """What is unusual about it. None during the warm-up."""
        context = BatchContext(self._contract, Snapshot([Frame(rows)]), as_of, Runtime(), history=self)
        findings = judge_batch(context, NoSink())
        report = report_of(context, findings, decide_check, str(as_of), str(as_of))
        if publish:
            self._checks.append(report)
            self._profiles[report.attempt] = findings.profile
        judged = [rule for rule in report.rules if rule.judged_by == "history"]
        return [rule.message for rule in judged if rule.status == "failed"] if judged else None


@dataclass
class Score:
    ordinary: int = 0
    false_alarms: list[date] = field(default_factory=list)
    alarms: set[date] = field(default_factory=set)
    planted: Counter[str] = field(default_factory=Counter)
    caught: Counter[str] = field(default_factory=Counter)


def run(
    name: str,
    feed: Feed,
    batches: Batches,
    faults: dict[str, Fault] | None = None,
    is_event: Callable[[date], bool] = lambda _: False,
    plant_every: int = 4,
) -> Score:
    """Each fault is planted in a copy of an ordinary batch that raised no alarm, and stays out of the history."""
    score = Score()
    for as_of, rows in batches:
        found = feed.check(as_of, rows)
        if found:
            score.alarms.add(as_of.date())
            if os.environ.get("VERBOSE"):
                print(f"    {as_of:%F %H:%M} {'event' if is_event(as_of.date()) else 'false'}: {found}")
        if found is None or is_event(as_of.date()):
            continue
        score.ordinary += 1
        if found:
            score.false_alarms.append(as_of.date())
        elif score.ordinary % plant_every == 0:
            for fault, plant in (faults or {}).items():
                score.planted[fault] += 1
                score.caught[fault] += bool(feed.check(as_of, plant(rows), publish=False))
    false = len(score.false_alarms)
    print(f"{name}: alarms on {false} of {score.ordinary} ordinary batches ({false / score.ordinary:.1%})", flush=True)
    for fault, planted in score.planted.items():
        print(f"  {fault:<28}{score.caught[fault]:4} of {planted} ({score.caught[fault] / planted:.0%})", flush=True)
    return score


def resized(factor: float, rows: pl.DataFrame) -> pl.DataFrame:
    return rows.sample(round(len(rows) * factor), with_replacement=factor > 1, seed=1)


def changed(column: str, value: pl.Expr, share: float, rows: pl.DataFrame) -> pl.DataFrame:
    is_chosen = pl.Series(np.random.default_rng(1).random(len(rows)) < share)
    return rows.with_columns(pl.when(is_chosen).then(value).otherwise(column).alias(column))


def volume_faults() -> dict[str, Fault]:
    return {f"rows x {factor}": partial(resized, factor) for factor in (0.1, 0.25, 0.5, 0.7, 0.85, 2, 10)}


def column_faults(number: str, text: str, category: str, other: str, segment: pl.Expr) -> dict[str, Fault]:
    return {
        **{f"{share:.0%} turn null": partial(changed, text, pl.lit(None), share) for share in (0.9, 0.3, 0.1)},
        **{f"numbers x {by}": partial(changed, number, pl.col(number) * by, 1) for by in (100, 10, 2, 1.5)},
        "numbers turn zero": partial(changed, number, pl.lit(0), 1),
        **{f"{part:.0%} in one category": partial(changed, category, pl.lit(other), part) for part in (1, 0.5)},
        "a segment is missing": lambda rows: rows.filter(~segment),
    }


def taxi(folder: Path) -> None:
    half_hours = pl.read_csv(folder / "nyc_taxi.csv", try_parse_dates=True)
    days = half_hours.group_by(pl.col("timestamp").dt.truncate("1d")).agg(pl.col("value").sum()).sort("timestamp")
    # A row stands for ten passengers.
    batches = ((day.replace(tzinfo=UTC), pl.select(id=pl.repeat(1, count // 10))) for day, count in days.iter_rows())

    def is_event(day: date) -> bool:
        return any(first <= day <= last for first, last in TAXI_EVENTS.values())

    score = run("taxi", Feed("\n  id: {type: integer}"), batches, volume_faults(), is_event)
    found = [name for name, (first, last) in TAXI_EVENTS.items() if any(first <= day <= last for day in score.alarms)]
    print(f"  events found: {len(found)} of {len(TAXI_EVENTS)} ({', '.join(found)})")
    print(f"  other alarms: {', '.join(map(str, score.false_alarms))}")


def retail(folder: Path) -> None:
    lines = pl.read_parquet(folder / "retail.parquet").cast({"Quantity": pl.Int64, "UnitPrice": pl.Float64})
    days = lines.group_by(pl.col("InvoiceDate").str.head(10).alias("day"), maintain_order=True)
    batches = ((datetime.fromisoformat(f"{day}T23:00Z"), rows.select(lines.columns)) for (day,), rows in days)
    faults = column_faults("UnitPrice", "Description", "Country", "France", pl.col("Country") == "United Kingdom")
    run("retail", Feed(RETAIL, "Country"), batches, volume_faults() | faults)


def made_up(
    size: Callable[[datetime], float], count: int, step: timedelta = timedelta(days=1), noise: float = 0.05
) -> Batches:
    """Its size, its amounts and its shares all vary from batch to batch, beyond what chance gives."""
    chance = np.random.default_rng(int(os.environ.get("SEED", "1")))
    first_id = 1
    for as_of in (START + step * number for number in range(count)):
        rows = chance.poisson(size(as_of) * chance.lognormal(0, noise))
        columns = {
            "id": np.arange(first_id, first_id + rows),
            "amount": chance.lognormal(chance.normal(3, noise), 0.8, rows),
            "note": np.where(chance.random(rows) < chance.beta(10, 190), "", "text"),
            "status": chance.choice(["paid", "new", "returned"], rows, p=chance.dirichlet([280, 100, 20])),
            "vendor": chance.choice([1, 2, 3, 4], rows, p=chance.dirichlet([200, 120, 60, 20])),
        }
        first_id += rows
        yield as_of, pl.DataFrame(columns).with_columns(pl.col("note").replace("", None))


def week(time: datetime) -> float:
    return 2000 * (1, 1.05, 1.05, 1.1, 1.2, 0.6, 0.4)[time.weekday()]


def age(time: datetime) -> float:
    return (time - START) / timedelta(days=1)


def is_month_end(day: date) -> bool:
    return (day + timedelta(days=1)).day == 1


def is_holiday(day: date) -> bool:
    return day.toordinal() % 45 < 2


def made_up_feeds() -> dict[str, Callable[[], Score]]:
    def feed(name: str, batches: Batches, *more: object) -> tuple[str, Callable[[], Score]]:
        return name, partial(run, name, Feed(MADE_UP, "vendor"), batches, *more)

    faults = volume_faults() | column_faults("amount", "note", "status", "new", pl.col("vendor") == 3)
    half = {"rows x 0.5": faults["rows x 0.5"]}
    hourly = made_up(lambda time: week(time) * (1.1 + np.sin(time.hour / 24 * 2 * np.pi)), 35 * 24, timedelta(hours=1))
    return dict(
        [
            feed("weekdays", made_up(week, 150), faults),
            feed("noisy", made_up(week, 150, noise=0.25), half),
            feed("growth", made_up(lambda time: week(time) * 1.02 ** age(time), 150), half),
            feed("decline", made_up(lambda time: week(time) * (1 - age(time) / 180), 150), half),
            feed("step", made_up(lambda time: week(time) * (0.5 if age(time) > 60 else 1), 150), half),
            feed("month-end", made_up(lambda time: week(time) * (3 if is_month_end(time.date()) else 1), 210), half),
            feed(
                "holidays", made_up(lambda time: week(time) * (0.3 if is_holiday(time) else 1), 150), half, is_holiday
            ),
            feed("thirty-rows", made_up(lambda _: 30, 150), half),
            feed("three-rows", made_up(lambda _: 3, 150), {"rows x 10": faults["rows x 10"]}),
            feed("weekly", made_up(week, 100, timedelta(weeks=1)), half),
            feed("hourly", hourly, half),
        ]
    )


if __name__ == "__main__":
    feeds = made_up_feeds()
    names = sys.argv[1:]
    corpus = names.pop(0) if names and Path(names[0]).is_dir() else os.environ.get("CORPUS")
    if corpus:
        feeds = {"taxi": partial(taxi, Path(corpus)), "retail": partial(retail, Path(corpus)), **feeds}
    for chosen in names or feeds:
        feeds[chosen]() if chosen in feeds else sys.exit(f"Give a folder, or choose from: {', '.join(feeds)}.")
