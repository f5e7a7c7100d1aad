"""Stands in for the team that produces the orders."""

import csv
import os
from datetime import datetime, timedelta
from pathlib import Path

FOLDER = Path(os.environ.get("EXAMPLE_FOLDER") or Path(os.environ.get("AIRFLOW_HOME", "~/airflow"), "example"))
FOLDER = FOLDER.expanduser()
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
