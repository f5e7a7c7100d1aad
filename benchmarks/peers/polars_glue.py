"""What a user of a Polars validator writes around it: reading, and the two outputs."""

import json
from datetime import datetime, timedelta
from pathlib import Path

import polars as pl

STATUSES = ["new", "paid", "shipped", "done"]
AS_OF = datetime.fromisoformat("2026-10-20T09:00")
TYPED = (
    pl.col("total").cast(pl.Int64, strict=False),
    pl.col("created_at").str.to_datetime("%Y-%m-%d %H:%M:%S", strict=False),
)


def scan(source: str) -> pl.LazyFrame:
    """A total that is text becomes null here, and then fails as a missing value."""
    return pl.scan_csv(source, infer_schema=False).with_columns(TYPED)


def finish(good: pl.DataFrame, bad: pl.DataFrame, out: str) -> None:
    good.write_parquet(Path(out, "accepted.parquet"), compression="snappy")
    bad.write_ndjson(Path(out, "quarantine.jsonl"))
    warned, newest = good.select(a=(~pl.col("status").is_in(STATUSES)).sum(), b=pl.col("created_at").max()).row(0)
    held = AS_OF - newest > timedelta(hours=24) or bad.height > (good.height + bad.height) / 100
    rows = {"accepted": good.height, "quarantined": bad.height}
    print(json.dumps({"verdict": "failed" if held else "partial", "rows": rows, "warned": warned}))
