"""Variations on the orders, each with its contract and its floor.

python -m benchmarks.workloads make NAME FOLDER ROWS    needs the plain orders in FOLDER
python -m benchmarks.workloads floor NAME FOLDER        reads, types and writes Parquet, checking nothing
"""

import json
import sys
from pathlib import Path

import polars as pl

from benchmarks.orders import CONTRACT, TIME

FILES = {"parquet": "parquet", "jsonl": "jsonl", "half_bad": "csv", "repeated": "csv", "wide": "csv", "rich": "csv"}
WIDE_COLUMNS = 200
_LENIENT = CONTRACT.replace("tolerance: 1%", "tolerance: 100%")
_RICH = """\
name: rich
version: 1.0.0
owner: checkout
tolerance: 1%
timezone: America/New_York
columns:
  order_id: {type: string, pattern: "ORD-[0-9]+"}
  email: {type: string, format: email, pii: direct}
  net: {type: decimal, precision: 12, scale: 2, min: 0}
  tax: {type: decimal, precision: 12, scale: 2}
  created_at: {type: timestamp}
  shipped_at: {type: timestamp, format: "%d/%m/%Y %H:%M"}
checks:
  taxed: tax <= net * 0.2
  in_order: shipped_at >= created_at
"""
ROW = pl.col("row")


def _wide_column(number: int) -> tuple[dict[str, object], pl.Expr]:
    """Each has bounds of its own, so that no two share a call to GX. One row in 500 is bad."""
    noise = ROW.hash(number) % 1000
    value = pl.when((ROW % 500 == 0) & (number == 0)).then(-1).otherwise(noise.cast(pl.Int64))
    return [
        ({"type": "integer", "required": True, "min": 0, "max": 1000 + number}, value),
        ({"type": "number", "min": 0, "max": 1000 + number}, noise / 8),
        ({"type": "string", "required": True, "allowed": ["a0", "a1", "a2"]}, pl.format("a{}", noise % 3)),
        ({"type": "string", "max_length": 12}, pl.format("text {}", noise)),
    ][number % 4]


def _variation(name: str, orders: pl.LazyFrame, rows: int) -> tuple[str, pl.LazyFrame]:
    numbered = orders.head(rows).with_row_index("row")
    total, time = pl.col("total").cast(pl.Int64, strict=False), pl.col("created_at").str.to_datetime(TIME)
    if name in ("parquet", "jsonl"):
        return CONTRACT, orders.with_columns(total, time if name == "parquet" else "created_at")
    if name == "half_bad":
        bad = pl.when(ROW % 4 == 1).then(pl.format("-{}", ROW)).when(ROW % 4 == 3).then(pl.format("{} EUR", ROW))
        return _LENIENT, numbered.with_columns(total=bad.otherwise("total")).drop("row")
    if name == "repeated":
        scattered = ROW.cast(pl.Int64) * 7919 % (rows // 2)
        return _LENIENT, numbered.with_columns(order_id="ORD-" + scattered.cast(pl.String).str.zfill(10)).drop("row")
    if name == "wide":
        columns = {f"c{number}": _wide_column(number) for number in range(WIDE_COLUMNS)}
        declared = {name: keys for name, (keys, _) in columns.items()}
        contract = json.dumps({"name": "wide", "version": 1, "owner": "a", "tolerance": "1%", "columns": declared})
        return contract, numbered.select(value.alias(name) for name, (_, value) in columns.items())
    return _RICH, numbered.select(
        "order_id",
        email=pl.col("customer").str.replace(" ", ".") + "@example.com",
        net=pl.format("{}.{}", total, ROW % 90 + 10),
        tax=pl.format("{}.00", total // 10),
        created_at="created_at",
        shipped_at=(time + pl.duration(days=1)).dt.to_string("%d/%m/%Y %H:%M"),
    )


def make(name: str, folder: Path, rows: int) -> None:
    contract, data = _variation(name, pl.scan_csv(folder / "orders.csv", infer_schema=False), rows)
    (folder / f"{name}.yaml").write_text(contract)
    sink = {"csv": data.sink_csv, "jsonl": data.sink_ndjson, "parquet": data.sink_parquet}[FILES[name]]
    sink(folder / f"{name}.{FILES[name]}")


def floor(name: str, folder: Path) -> None:
    source, time = folder / f"{name}.{FILES[name]}", pl.col("created_at").str.to_datetime(TIME)
    if name == "parquet":
        typed = pl.scan_parquet(source)
    elif name == "jsonl":
        typed = pl.scan_ndjson(source).with_columns(time)
    elif name == "wide":
        typed = pl.scan_csv(source)
    else:
        typed = pl.scan_csv(source, infer_schema=False).with_columns(
            pl.col("net", "tax").cast(pl.Decimal(12, 2)),
            time.dt.replace_time_zone("America/New_York"),
            pl.col("shipped_at").str.to_datetime("%d/%m/%Y %H:%M").dt.replace_time_zone("America/New_York"),
        )
    typed.sink_parquet(folder / "floor.parquet", compression="snappy")


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["make", name, folder, rows]:
            make(name, Path(folder), int(rows))
        case ["floor", name, folder]:
            floor(name, Path(folder))
        case _:
            sys.exit(__doc__)
