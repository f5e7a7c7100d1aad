"""python -m benchmarks.spark ORDERS OUT: checks the orders once, on a cluster of two workers with a core each.

The floor is Spark reading the same Parquet files and writing them again. It prints both times as JSON.
"""

import json
import os
import sys
import time
from pathlib import Path

from pyspark.sql import SparkSession

from airflow_contracts import check, load_contract

SETTINGS = {
    "spark.driver.host": "127.0.0.1",
    "spark.driver.bindAddress": "127.0.0.1",
    "spark.executor.memory": "2g",
    "spark.sql.session.timeZone": "UTC",
    "spark.ui.enabled": "false",
    "spark.ui.showConsoleProgress": "false",
}

folder, out = (Path(argument).absolute() for argument in sys.argv[1:])
os.environ |= {"PYSPARK_PYTHON": sys.executable, "SPARK_LOCAL_IP": "127.0.0.1", "SPARK_SCALA_VERSION": "2.13"}
with SparkSession.builder.master("local-cluster[2,1,2048]").config(map=SETTINGS).getOrCreate() as spark:
    # A bigint cannot hold the planted text. As a null it is quarantined all the same.
    typed = ("order_id", "customer", "try_cast(total AS bigint) total", "status", "timestamp(created_at) created_at")
    spark.read.csv(str(folder / "orders.csv"), header=True).selectExpr(*typed).write.parquet(str(out / "orders"))
    orders = spark.read.parquet(str(out / "orders"))
    start = time.perf_counter()
    orders.write.parquet(str(out / "floor"))
    copied = time.perf_counter()
    report = check(load_contract(folder / "orders.yaml"), orders, store=out / "store", as_of="2026-10-20T09:00Z")
    seconds = time.perf_counter() - copied
print(json.dumps({"seconds": seconds, "floor_seconds": copied - start, "quarantined": report.rows.quarantined}))
