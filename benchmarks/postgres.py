"""python -m benchmarks.postgres fill|copy|load URL PATH: the orders in PostgreSQL, and a plain COPY of them."""

import json
import sys
from pathlib import Path

import psycopg

from airflow_contracts import load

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
    elif command == "copy":
        with cursor.copy("COPY orders TO STDOUT (FORMAT csv)") as copy, open(path, "wb") as file:
            file.writelines(copy)
    else:
        (report,) = Path(path).glob("*/batches/*/*/report.json")
        print(load(json.loads(report.read_text()), store=path, conn_id=url, table="loaded"))
