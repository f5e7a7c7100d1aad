"""Work that comes in many small pieces, each against its plain form."""

import json
import shutil
from functools import partial
from pathlib import Path

import polars as pl

from airflow_contracts import Contract, check, load_contract, replay
from benchmarks.shape import Shape, Work, expect

ROWS_PER_CODE = 50
ROWS_PER_REPAIR = 25
FILE_ROWS = 20
_CONTRACT = """name: orders
version: 1.0.0
owner: checkout
tolerance: {tolerance}
columns:
  id: {{type: string, required: true}}
  code: {{type: string{allowed}}}
  total: {{type: integer, min: {least}}}
  price: {{type: number}}
  day: {{type: date}}
"""


def orders(count: int, codes: int = 20_000) -> pl.DataFrame:
    """One total in ``ROWS_PER_REPAIR`` is zero."""
    number = pl.int_range(count)
    return pl.select(
        id=pl.format("ORDER-{}", number),
        code=pl.format("C{}", number * 7919 % codes),
        total=number % ROWS_PER_REPAIR,
        price=number % 1000 / 4,
        day=(number % 365 + 20_000).cast(pl.Date),
    )


def contract(folder: Path, *, tolerance: str = "100%", least: int = 0, allowed: str = "") -> Contract:
    file = folder / "orders.yaml"
    file.write_text(_CONTRACT.format(tolerance=tolerance, least=least, allowed=allowed))
    return load_contract(file)


def replay_of(rows: int, wanted: Contract, store: Path, scratch: Path, fixed: Path | None = None) -> Work:
    """On a copy of the store, since a replay changes it."""
    shutil.copytree(store, scratch / "store")
    return lambda: expect(replay(wanted, store=scratch / "store", batch="stored", fixed=fixed), accepted=rows)


def make_coded(codes: int, data: Path) -> None:
    orders(codes * ROWS_PER_CODE, codes).write_csv(data / "orders.csv")


def check_coded(codes: int, data: Path, scratch: Path, *, has_list: bool) -> Work:
    """Loading the contract is part of the work."""
    allowed = f", allowed: [{', '.join(f'C{number}' for number in range(codes))}]" if has_list else ""

    def work() -> None:
        report = check(contract(scratch, allowed=allowed), data / "orders.csv", store=scratch / "store")
        expect(report, accepted=codes * ROWS_PER_CODE)

    return work


def make_held(repairs: int, data: Path) -> None:
    rows = orders(repairs * ROWS_PER_REPAIR)
    rows.write_parquet(data / "orders.parquet")
    rows.write_csv(data / "orders.csv")
    strict = contract(data, tolerance="0", least=1)
    for kind in ("parquet", "csv"):
        report = check(strict, data / f"orders.{kind}", store=data / kind, batch="stored")
        entries = map(json.loads, Path(str(report.quarantine)).read_text().splitlines())
        fixed = (json.dumps(entry | {"data": entry["data"] | {"total": 1}}) for entry in entries)
        (data / f"{kind}.jsonl").write_text("\n".join(fixed))


def repair_held(repairs: int, data: Path, scratch: Path, *, kind: str) -> Work:
    strict = contract(scratch, tolerance="0", least=1)
    return replay_of(repairs * ROWS_PER_REPAIR, strict, data / kind, scratch, data / f"{kind}.jsonl")


def make_files(files: int, data: Path) -> None:
    for number, rows in enumerate(orders(files * FILE_ROWS).iter_slices(FILE_ROWS)):
        rows.write_csv(data / f"part-{number}.csv")


def check_files(files: int, data: Path, scratch: Path) -> Work:
    """Four files in five have a bad row."""
    run = partial(check, contract(scratch, least=1), data / "*.csv", store=scratch / "store", batch="stored")
    bad = files * FILE_ROWS // ROWS_PER_REPAIR
    return lambda: expect(run(), accepted=files * FILE_ROWS - bad, quarantined=bad)


def read_files(files: int, data: Path, _scratch: Path) -> Work:
    return lambda: [pl.read_csv(data / f"part-{number}.csv") for number in range(files)]


def make_checked_files(files: int, data: Path) -> None:
    make_files(files, data)
    check_files(files, data, data)()


def replay_files(files: int, data: Path, scratch: Path) -> Work:
    return replay_of(files * FILE_ROWS // ROWS_PER_REPAIR, contract(scratch), data / "store", scratch)


def make_waiting(rows: int, data: Path) -> None:
    """All rows but one wait in the quarantine, and a wider contract releases them."""
    orders(rows).with_columns(total=pl.int_range(0, -rows, -1)).write_csv(data / "orders.csv")
    check(contract(data), data / "orders.csv", store=data / "store", batch="stored")


def replay_waiting(rows: int, data: Path, scratch: Path) -> Work:
    return replay_of(rows - 1, contract(scratch, least=-rows), data / "store", scratch)


def check_waiting(rows: int, data: Path, scratch: Path) -> Work:
    run = partial(check, contract(scratch, least=-rows), data / "orders.csv", store=scratch / "store")
    return lambda: expect(run(), accepted=rows)


SHAPES = {
    "allowed": Shape(
        "An allowed list of {:,} codes",
        "none",
        20_000,
        make_coded,
        partial(check_coded, has_list=True),
        partial(check_coded, has_list=False),
    ),
    "repairs": Shape(
        "{:,} repairs in a held Parquet batch",
        "CSV",
        2_000,
        make_held,
        partial(repair_held, kind="parquet"),
        partial(repair_held, kind="csv"),
    ),
    "files": Shape(
        f"{{:,}} files of {FILE_ROWS} rows", "Polars reading each", 1_000, make_files, check_files, read_files
    ),
    "files-replay": Shape(
        "Replaying the bad rows of {:,} files",
        "checking the files",
        1_000,
        make_checked_files,
        replay_files,
        check_files,
    ),
    "replay": Shape("Replaying {:,} rows", "checking them", 300_000, make_waiting, replay_waiting, check_waiting),
}
