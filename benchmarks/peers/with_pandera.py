"""The job with Pandera on Polars."""

import sys

import pandera.polars as pa
import polars as pl
from polars_glue import finish, scan

ID = pl.col("order_id")
# Pandera's own unique=True flags the first occurrence too.
FIRST = pa.Check(lambda data: data.lazyframe.select(ID.is_first_distinct() | ID.is_null()), name="unique")
ORDERS = pa.DataFrameSchema(
    {
        "order_id": pa.Column(str, FIRST),
        "customer": pa.Column(str),
        "total": pa.Column(int, pa.Check.in_range(0, 50_000_000)),
        "status": pa.Column(str),
        "created_at": pa.Column(pl.Datetime("us")),
    }
)

orders = scan(sys.argv[1]).collect()
reasons = pl.DataFrame(schema={"index": pl.UInt32, "reasons": pl.List(pl.String)})
try:
    ORDERS.validate(orders, lazy=True)
except pa.errors.SchemaErrors as errors:
    reason = pl.format("{}: {}", "column", "check")
    reasons = errors.failure_cases.group_by(pl.col("index").cast(pl.UInt32)).agg(reasons=reason)
numbered = orders.with_row_index()
good = numbered.filter(~pl.col("index").is_in(reasons["index"].implode())).drop("index")
finish(good, numbered.join(reasons, on="index").sort("index"), sys.argv[2])
