"""Times the UI's pages in a real API server, on 200 contracts of 1,000 batches and on a million quarantined rows."""

import json
import secrets
import shutil
import sys
import time
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from pathlib import Path

import httpx
import polars as pl

from airflow_contracts import check, load_contract
from airflow_contracts.base.locations import locate
from airflow_contracts.base.report import Origin
from airflow_contracts.store.history import check_entry
from airflow_contracts.store.layout import Store, new_attempt_id, write_bytes
from airflow_contracts.store.timeline import tally_days, write_entry
from demo.inbox import free_port
from demo.local_airflow import LocalAirflow, answers, wait_for

CONTRACTS, BATCHES, BAD_ROWS = 200, 1000, 1_000_000
AS_OF = datetime(2026, 10, 20, 9, tzinfo=UTC)
PAGES = {
    "overview": "",
    "a contract": "contract?name=orders_7",
    "a million rows, first page": "batch?contract=daily_orders&batch=million",
    "its last page": "batch?contract=daily_orders&batch=million&page=40000",
    "a rule that 1 row in 10,000 broke": "batch?contract=daily_orders&batch=million&rule=email.format&page=3",
}


def fill(store: Store) -> None:
    """One partial batch is really checked, and its report is filed again under each name and time."""
    contract = load_contract("contracts/daily_orders.yaml")
    report = replace(
        check(contract, "demo/orders.csv", as_of=AS_OF), quarantine="quarantine.jsonl", accepted="accepted"
    )
    for name in (f"orders_{number}" for number in range(CONTRACTS)):
        text, plain = contract.text.replace("name: daily_orders", f"name: {name}").encode(), report.to_dict()
        days = set()
        for hours in range(BATCHES):
            as_of = (AS_OF - timedelta(hours=hours)).isoformat()
            own = {"contract": name, "batch": f"{name}/gate/{as_of}", "as_of": as_of, "attempt": new_attempt_id()}
            origin, folder = Origin(name, "gate", as_of), store.batch_folder(name, own["batch"]) / own["attempt"]
            entry = check_entry(replace(report, origin=origin, **own))
            days.add(write_entry(store.contract_folder(name), entry).parent.name)
            write_bytes(folder / "contract.yaml", text)
            write_bytes(folder / "report.json", json.dumps(plain | own | {"origin": vars(origin)}).encode())
        tally_days(store.contract_folder(name), days)
    row = pl.int_range(BAD_ROWS)
    rows = pl.select(
        order_id=pl.format("ORD-{}", row),
        email=pl.when(row % 10_000 == 0).then(pl.lit("nobody")).otherwise(pl.lit("customer@example.com")),
        total=-1 - row,
        status=pl.lit("new"),
        created_at=AS_OF,
    )
    check(contract, rows, store=store.root, batch="million", as_of=AS_OF)


def seconds(client: httpx.Client, address: str) -> float:
    start = time.perf_counter()
    client.get(f"/contracts/{address}").raise_for_status()
    return time.perf_counter() - start


def main(home: Path) -> None:
    if not (home / "made").exists():
        shutil.rmtree(home, ignore_errors=True)
        fill(Store(locate(home / "contracts-store")))
        (home / "made").touch()
    port = free_port()
    url = f"http://127.0.0.1:{port}"
    password = secrets.token_hex(8)
    (home / "simple_auth_manager_passwords.json.generated").write_text(json.dumps({"admin": password}))
    airflow = LocalAirflow(home, home / "dags")
    airflow.run("db", "migrate")
    with (
        airflow.started("api-server", ["api-server", "--apps=core", "--host=127.0.0.1", f"--port={port}"]),
        httpx.Client(base_url=url, timeout=120, trust_env=False) as client,
    ):
        wait_for(lambda: answers(f"{url}/api/v2/version"), "the API server")
        token = client.post("/auth/token", json={"username": "admin", "password": password}).json()["access_token"]
        client.headers["Authorization"] = f"Bearer {token}"
        for name, address in PAGES.items():
            first, *later = (seconds(client, address) for _ in range(6))
            print(f"{name:<36}{sorted(later)[2]:5.2f} s, and {first:.2f} s the first time", flush=True)


main(Path(sys.argv[1]).absolute())
