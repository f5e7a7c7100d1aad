"""Nested JSON Lines, a .json array and a workbook, each against a library that only reads and writes it.

python -m benchmarks.formats [SHAPE...]. The times are CPU seconds in this process, after imports. The workbook needs
python-calamine and XlsxWriter. SCALE multiplies the rows.
"""

import os
import sys
import time
from collections.abc import Callable
from datetime import date, timedelta
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl

from airflow_contracts import check, load_contract
from benchmarks.measure import RUNS

SCALE = float(os.environ.get("SCALE", "1"))
_HEAD = "name: sample\nversion: 1.0.0\nowner: checkout\ntolerance: 1%\nprimary_key: [id]\ncolumns:\n"
_ORDER = """
  id: {type: string}
  at: {type: timestamp, required: true}
  status: {type: string, allowed: [paid, sent]}
  total: {type: integer, min: 0}
  price: {type: number}
"""
_NESTED = """
  user:
    type: object
    columns: {id: {type: integer, required: true}, country: {type: string}}
  items:
    type: array
    items:
      type: object
      columns: {sku: {type: string, required: true}, count: {type: integer, min: 1}}
"""
_SHEET = _ORDER.replace("at: {type: timestamp", "day: {type: date")
_NUMBER = pl.int_range(pl.len())


def orders(rows: int) -> pl.DataFrame:
    """One in a thousand is bad."""
    return pl.select(id=pl.format("ORDER-{}", pl.int_range(rows))).with_columns(
        at=pl.from_epoch(1_790_000_000 + _NUMBER).dt.strftime("%Y-%m-%dT%H:%M:%SZ"),
        status=pl.when(_NUMBER % 3 == 0).then(pl.lit("paid")).otherwise(pl.lit("sent")),
        total=pl.when(_NUMBER % 1000 == 0).then(-1).otherwise(_NUMBER * 7 % 90_000),
        price=(_NUMBER % 10_000 / 100).round(2),
    )


def events(rows: int) -> pl.DataFrame:
    item = pl.struct(sku=pl.format("SKU-{}", _NUMBER % 5000), count=_NUMBER % 5 + 1)
    return orders(rows).with_columns(
        user=pl.struct(id=_NUMBER % 50_000, country=pl.lit("ID")),
        items=pl.concat_list(item, item, item).list.head(_NUMBER % 3 + 1),
    )


def write_workbook(rows: int, path: Path) -> None:
    import xlsxwriter  # noqa: PLC0415

    with xlsxwriter.Workbook(path, {"default_date_format": "yyyy-mm-dd"}) as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, ["id", "day", "status", "total", "price"])
        for number, (key, _, *rest) in enumerate(orders(rows).iter_rows(), 1):
            sheet.write_row(number, 0, [key, date(2026, 1, 1) + timedelta(number % 365), *rest])


def read_workbook(path: Path) -> pl.DataFrame:
    from python_calamine import CalamineWorkbook  # noqa: PLC0415

    names, *rows = CalamineWorkbook.from_path(path).get_sheet_by_index(0).to_python()
    return pl.DataFrame(rows, schema=names, orient="row")


SHAPES = {
    "nested.jsonl": (400_000, _ORDER + _NESTED, lambda rows, path: events(rows).write_ndjson(path), pl.read_ndjson),
    "flat.json": (400_000, _ORDER, lambda rows, path: orders(rows).write_json(path), pl.read_json),
    "nested.json": (400_000, _ORDER + _NESTED, lambda rows, path: events(rows).write_json(path), pl.read_json),
    "workbook.xlsx": (100_000, _SHEET, write_workbook, read_workbook),
}


def cpu_seconds(job: Callable[[], object]) -> float:
    times = []
    for _ in range(RUNS):
        start = time.process_time()
        job()
        times.append(time.process_time() - start)
    return min(times)


def measure(name: str, folder: Path) -> None:
    rows, columns, write, read = SHAPES[name]
    rows = int(rows * SCALE)
    source = folder / name
    (folder / "contract.yaml").write_text(_HEAD + columns)
    contract = load_contract(folder / "contract.yaml")

    def gate(size: int) -> None:
        with TemporaryDirectory() as store:
            report = check(contract, source, store=store)
        if (report.rows.total, report.rows.quarantined) != (size, size // 1000):
            sys.exit(f"Expected {size // 1000} planted faults, but got {report.rows}.")

    write(1000, source)
    gate(1000)  # for the imports
    write(rows, source)
    floor = cpu_seconds(lambda: read(source).write_parquet(folder / "floor.parquet"))
    ours = cpu_seconds(lambda: gate(rows))
    print(
        f"{f'{rows:,} rows, {name}':<32}{ours:7.2f} s CPU   {ours / floor:.1f} x the floor ({floor:.2f} s)", flush=True
    )


if __name__ == "__main__":
    for shape in sys.argv[1:] or SHAPES:
        with TemporaryDirectory() as temporary:
            measure(shape, Path(temporary))
