"""Stands in for the team that produces the orders, and for the warehouse."""

import csv
import os
import sqlite3
from contextlib import closing
from datetime import datetime, timedelta
from pathlib import Path

FOLDER = Path(os.environ.get("EXAMPLE_FOLDER") or Path(os.environ.get("AIRFLOW_HOME", "~/airflow"), "example"))
FOLDER = FOLDER.expanduser()
WAREHOUSE = FOLDER / "warehouse.db"
KINDS = ["clean", "partly_bad", "broken", "stale"]


def write_orders(path: Path, kind: str, now: datetime) -> None:
    newest = now - timedelta(days=3 if kind == "stale" else 0, minutes=10)
    header = ["order_id", "email", "amount" if kind == "broken" else "total", "status", "created_at"]
    rows = [
        [
            f"ORD-{now:%Y%m%d}{number:03}",
            f"customer{number}@example.com",
            str(number * 12_500),
            ("new", "paid", "shipped", "done")[number % 4],
            (newest - timedelta(minutes=number)).isoformat(timespec="seconds"),
        ]
        for number in range(1, 101)
    ]
    if kind == "partly_bad":
        rows[6][2] = "-5000"
        rows[22][0] = rows[21][0]
        rows[40][1] = "customer41.example.com"
        rows[57][3] = "refund"
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w", newline="") as file:
        csv.writer(file).writerows([header, *rows])


def load_orders(accepted: str) -> int:
    import pandas as pd  # noqa: PLC0415 - too slow for the top of a DAG file

    orders = pd.read_parquet(accepted, columns=["order_id", "email", "total", "status", "created_at"])
    orders["created_at"] = orders["created_at"].astype(str)
    with closing(sqlite3.connect(WAREHOUSE)) as warehouse, warehouse:
        warehouse.execute(
            "CREATE TABLE IF NOT EXISTS orders"
            " (order_id TEXT PRIMARY KEY, email TEXT, total INTEGER, status TEXT, created_at TEXT)"
        )
        warehouse.executemany("INSERT OR REPLACE INTO orders VALUES (?, ?, ?, ?, ?)", orders.itertuples(index=False))
    return len(orders)
