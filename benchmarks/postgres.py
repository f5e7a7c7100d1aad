"""python -m benchmarks.postgres fill|copy|ratio|by_hand|tidy|load URL PATH: the orders in PostgreSQL, and the floors.

``ratio`` takes the contract's path. It times COPY out and a streamed check by turns, and prints their medians as JSON.
"""

import json
import statistics
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import psycopg

BY_HAND = """
CREATE TABLE judged AS SELECT *,
  order_id IS NULL AS no_id,
  order_id IS NOT NULL AND row_number() OVER (PARTITION BY order_id) > 1 AS repeated,
  customer IS NULL AS no_customer,
  total IS NULL AS no_total,
  total NOT BETWEEN 0 AND 50000000 AS bad_total,
  status IS NULL AS no_status,
  status NOT IN ('new', 'paid', 'shipped', 'done') AS odd_status,
  created_at IS NULL AS no_time
FROM orders
"""
TURNS = 5


def copy_out(cursor: psycopg.Cursor, path: Path | str) -> None:
    with cursor.copy("COPY orders TO STDOUT (FORMAT csv)") as copy, open(path, "wb") as file:
        file.writelines(copy)


def ratio(cursor: psycopg.Cursor, url: str, path: str) -> dict[str, float]:
    from airflow_contracts import Table, check, load_contract  # noqa: PLC0415 - the floors do without it

    contract = load_contract(path)
    (rows,) = cursor.execute("SELECT count(*) FROM orders").fetchone()
    floors = []
    checks = []
    for _ in range(1 + TURNS):
        with TemporaryDirectory() as folder:
            start = time.perf_counter()
            copy_out(cursor, Path(folder, "orders.csv"))
            copied = time.perf_counter()
            report = check(contract, Table("orders", url), store=folder, as_of="2026-10-20T09:00Z")
            checks.append(time.perf_counter() - copied)
            floors.append(copied - start)
        if (report.rows.total, report.rows.quarantined) != (rows, rows // 125):
            sys.exit(f"Expected {rows // 125} planted faults in {rows} rows, but got {report.rows}.")
    # The first turn pays for the imports.
    floor = statistics.median(floors[1:])
    seconds = statistics.median(checks[1:])
    return {"rows": rows, "seconds": seconds, "floor_seconds": floor, "ratio": seconds / floor}


command, url, path = sys.argv[1:]
with psycopg.connect(url.replace("+psycopg", "")) as connection, connection.cursor() as cursor:
    if command == "fill":
        cursor.execute("CREATE TEMP TABLE raw (order_id text, customer text, total text, status text, at timestamp)")
        with cursor.copy("COPY raw FROM STDIN (FORMAT csv, HEADER)") as copy, open(path, "rb") as file:
            while data := file.read(2**20):
                copy.write(data)
        # A bigint cannot hold the planted text. As a null it is quarantined all the same.
        cursor.execute(
            "CREATE TABLE orders AS SELECT order_id, customer, nullif(total, 'a lot')::bigint AS total, status, "
            "at AT TIME ZONE 'UTC' AS created_at FROM raw"
        )
        connection.commit()
        connection.autocommit = True
        cursor.execute("VACUUM ANALYZE orders")
    elif command == "copy":
        copy_out(cursor, path)
    elif command == "ratio":
        print(json.dumps(ratio(cursor, url, path)))
    elif command == "by_hand":
        cursor.execute(BY_HAND)
    elif command == "tidy":
        for (name,) in cursor.execute("SELECT tablename FROM pg_tables WHERE schemaname = 'public'").fetchall():
            if name != "orders":
                cursor.execute(f"DROP TABLE {name} CASCADE")
        connection.commit()
        cursor.execute("CHECKPOINT")
    else:
        from airflow_contracts import load

        (report,) = Path(path).glob("*/batches/*/*/report.json")
        print(load(json.loads(report.read_text()), store=path, conn_id=url, table="loaded"))
