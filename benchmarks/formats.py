"""Nested JSON Lines, .json arrays and a workbook, each against a library that only reads and writes it."""

from collections.abc import Callable
from datetime import date, timedelta
from pathlib import Path

import polars as pl

from airflow_contracts import check, load_contract
from benchmarks.shape import Shape, Work, expect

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
EVENTS_CONTRACT = _HEAD + _ORDER + _NESTED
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


def read_workbook(path: Path) -> None:
    from python_calamine import CalamineWorkbook  # noqa: PLC0415

    CalamineWorkbook.from_path(path).get_sheet_by_index(0).to_python()


def one_file(
    title: str,
    size: int,
    name: str,
    columns: str,
    write: Callable[[int, Path], None],
    read: Callable[[Path], pl.DataFrame | None],
    *,
    library: str = "Polars",
) -> Shape:
    def ours(rows: int, data: Path, scratch: Path) -> Work:
        (scratch / "contract.yaml").write_text(_HEAD + columns)
        contract = load_contract(scratch / "contract.yaml")
        bad = rows // 1000
        return lambda: expect(
            check(contract, data / name, store=scratch / "store"), accepted=rows - bad, quarantined=bad
        )

    def floor(_rows: int, data: Path, scratch: Path) -> Work:
        def work() -> None:
            rows = read(data / name)
            if rows is not None:
                rows.write_parquet(scratch / "floor.parquet")

        return work

    return Shape(title, library, size, lambda rows, data: write(rows, data / name), ours, floor)


SHAPES = {
    "nested.jsonl": one_file(
        "{:,} nested events in JSON Lines",
        400_000,
        "events.jsonl",
        _ORDER + _NESTED,
        lambda rows, path: events(rows).write_ndjson(path),
        pl.read_ndjson,
    ),
    "flat.json": one_file(
        "{:,} flat rows in a .json array",
        400_000,
        "orders.json",
        _ORDER,
        lambda rows, path: orders(rows).write_json(path),
        pl.read_json,
    ),
    "nested.json": one_file(
        "{:,} nested events in a .json array",
        400_000,
        "events.json",
        _ORDER + _NESTED,
        lambda rows, path: events(rows).write_json(path),
        pl.read_json,
    ),
    "workbook.xlsx": one_file(
        "A workbook of {:,} rows", 100_000, "orders.xlsx", _SHEET, write_workbook, read_workbook, library="calamine"
    ),
}
