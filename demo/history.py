"""Some weeks of example batches, really checked, for the pages to show."""

import random
import shutil
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from pathlib import Path

import polars as pl

from airflow_contracts import Report, check, load_contract, release
from airflow_contracts.alerts.mutes import Mute, set_mute
from airflow_contracts.base.locations import locate
from airflow_contracts.contract import Contract
from airflow_contracts.store.layout import Store

DAYS = 28
PROJECT = Path(__file__).resolve().parent.parent
PAYMENTS = """\
name: payments
version: {version}
owner: billing
consumers: [finance]
runbook: https://wiki.example.com/billing/payments
description: One row per attempt to charge a card or a wallet.
tolerance: 2%
freshness: {{column: paid_at, max_age: 26h}}
anomalies: {{per: currency}}
primary_key: [payment_id]
columns:
  payment_id: {{type: integer, required: true}}
  holder:     {{type: string, pii: direct}}
  amount:     {{type: decimal, precision: 12, scale: 2, required: true, greater_than: 0}}
  currency:   {{type: string, required: true, allowed: [{currencies}]}}
  paid_at:    {{type: timestamp, required: true}}
not_enforced: {{settled: Every payment settles within three days}}
"""
SIMPLE = """\
name: {name}
version: 1.0.0
owner: {owner}
consumers: [analytics]
tolerance: 1%
freshness: {{column: updated_at, max_age: 2d}}
columns:
  id:         {{type: integer, required: true, unique: true}}
  quantity:   {{type: integer, min: 0}}
  updated_at: {{type: timestamp, required: true}}
{more}"""

chance = random.Random(7)  # noqa: S311 - example data
Row = Callable[[int, int, datetime], dict[str, object]]
"""From the days ago, the row's number and the batch's time."""


def _rarely(share: float, bad: object, good: object) -> object:
    return bad if chance.random() < share else good


def _order(ago: int, number: int, time: datetime) -> dict[str, object]:
    return {
        "order_id": f"ORD-{time:%m%d}{number:04}",
        "email": _rarely(0.012 * (ago < 6), f"customer{number}.example.com", f"customer{number}@example.com"),
        "total": _rarely(0.08 if ago == 15 else 0.01 * (ago % 7 == 3), -5000, chance.randrange(10, 900) * 1000),
        "status": _rarely(0.01 * (ago < 11), "refund", chance.choice(("new", "paid", "shipped", "done"))),
        "created_at": time - timedelta(minutes=number),
    }


def _payment(ago: int, number: int, time: datetime) -> dict[str, object]:
    scale = 100 if ago == 6 else 1  # for a day, the amounts came in cents
    return {
        "payment_id": ago * 10_000 + number,
        "holder": f"Customer {number}",
        "amount": _rarely(0.06 if ago == 0 else 0.008 * (ago < 4), "0.00", f"{chance.uniform(1, 400) * scale:.2f}"),
        "currency": _rarely(0.012 * (ago < 18), "SGD", chance.choice(("IDR", "USD"))),
        "paid_at": time - timedelta(seconds=number * 30),
    }


def _simple(_ago: int, number: int, time: datetime) -> dict[str, object]:
    return {"id": number, "quantity": chance.randrange(500), "updated_at": time}


def _check_days(home: Path, contract: Contract, row: Row, days: range, size: int) -> list[Report]:
    reports = []
    for ago in days:
        time = datetime.now(UTC).replace(minute=0, second=0, microsecond=0) - timedelta(days=ago, hours=2)
        count = int(size * chance.uniform(0.85, 1.15) * (0.6 if time.weekday() > 4 else 1))
        file = home / "example" / "landing" / f"{contract.name}-{time:%F}.csv"
        file.parent.mkdir(parents=True, exist_ok=True)
        pl.DataFrame([row(ago, number, time) for number in range(1, count)]).write_csv(file)
        reports.append(check(contract, file, store=home / "contracts-store", batch=f"{time:%F}", as_of=time))
    return reports


def _deployed(home: Path, name: str, text: str) -> Contract:
    """Its file is where the pages and the commands look for it."""
    file = home / "contracts" / f"{name}.yaml"
    file.write_text(text)
    return load_contract(file)


def write_history(home: Path, days: int = DAYS) -> None:
    """The last batch of payments is held, and can be released. So was one of daily_orders, which has been."""
    shutil.copytree(PROJECT / "contracts", home / "contracts")
    store = home / "contracts-store"
    orders = load_contract(home / "contracts/daily_orders.yaml")
    for report in _check_days(home, orders, _order, range(days, -1, -1), 400):
        if report.verdict == "failed":
            release(orders, store=store, batch=report.batch, by="Dewi", reason="Refunds were sent as orders")
    for version, currencies, span in (
        ("2.0.0", "IDR, USD", range(days, 13, -1)),
        ("2.1.0", "IDR, USD, SGD", range(min(days, 13), -1, -1)),
    ):
        contract = _deployed(home, "payments", PAYMENTS.format(version=version, currencies=currencies))
        _check_days(home, contract, _payment, span, 1500)
    sunset = f"deprecated: {{sunset: {datetime.now(UTC) + timedelta(days=60):%F}, note: Use products}}\n"
    for name, owner, last, more in (("stock_levels", "warehouse", 3, ""), ("catalogue", "merchandising", 0, sunset)):
        contract = _deployed(home, name, SIMPLE.format(name=name, owner=owner, more=more))
        _check_days(home, contract, _simple, range(days, last - 1, -1), 200)
    now = datetime.now(UTC)
    mute = Mute(None, now, now + timedelta(days=2), "The stocktake runs until the weekend", "warehouse")
    set_mute(Store(locate(store)), "stock_levels", mute)
