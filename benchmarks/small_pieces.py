"""Work that comes in many small pieces, each against its plain form: python -m benchmarks.small_pieces [NAME ...].

Figures are CPU seconds in one process, after imports.
"""

import json
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl

from airflow_contracts import Contract, check, load_contract, replay

CODES = 20_000
CODED_ROWS = 1_000_000
HELD_ROWS = 50_000
REPAIRS = 2_000
FILES = 1_000
FILE_ROWS = 20
REPLAYED_ROWS = 300_000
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

Pair = tuple[Callable[[], object], Callable[[], object]]
"""The work to measure, and what it is measured against."""


def orders(count: int) -> pl.DataFrame:
    number = pl.int_range(count)
    return pl.select(
        id=pl.format("ORDER-{}", number),
        code=pl.format("C{}", number * 7919 % CODES),
        total=number % (HELD_ROWS // REPAIRS),
        price=number % 1000 / 4,
        day=(number % 365 + 20_000).cast(pl.Date),
    )


def contract(folder: Path, *, tolerance: str = "100%", least: int = 0, allowed: str = "") -> Contract:
    file = folder / "orders.yaml"
    file.write_text(_CONTRACT.format(tolerance=tolerance, least=least, allowed=allowed))
    return load_contract(file)


def allowed_list(folder: Path) -> Pair:
    """Loading the contract is part of the work."""
    source = folder / "orders.csv"
    orders(CODED_ROWS).write_csv(source)
    codes = ", ".join(f"C{number}" for number in range(CODES))

    def run(allowed: str) -> None:
        check(contract(folder, allowed=allowed), source, store=folder / "store")

    return partial(run, f", allowed: [{codes}]"), partial(run, "")


def scattered_repairs(folder: Path) -> Pair:
    strict = contract(folder, tolerance="0", least=1)
    orders(HELD_ROWS).write_parquet(folder / "parquet")
    orders(HELD_ROWS).write_csv(folder / "csv")

    def held(kind: str) -> Callable[[], object]:
        source = (folder / kind).rename(folder / f"orders.{kind}")
        report = check(strict, source, store=folder / "store", batch=kind)
        entries = map(json.loads, Path(str(report.quarantine)).read_text().splitlines())
        fixed = folder / f"{kind}.jsonl"
        fixed.write_text("\n".join(json.dumps(entry | {"data": entry["data"] | {"total": 1}}) for entry in entries))
        return partial(replay, strict, store=folder / "store", batch=kind, fixed=fixed)

    return held("parquet"), held("csv")


def many_files(folder: Path) -> Pair:
    files = [folder / f"part-{number}.csv" for number in range(FILES)]
    for file, rows in zip(files, orders(FILES * FILE_ROWS).iter_slices(FILE_ROWS), strict=True):
        rows.write_csv(file)
    run = partial(check, contract(folder, least=1), folder / "*.csv", store=folder / "store")
    return run, lambda: [pl.read_csv(file) for file in files]


def long_replay(folder: Path) -> Pair:
    """All rows but one wait in the quarantine, and a wider contract releases them."""
    source = folder / "orders.csv"
    orders(REPLAYED_ROWS).with_columns(total=pl.int_range(0, -REPLAYED_ROWS, -1)).write_csv(source)
    check(contract(folder), source, store=folder / "store", batch="waiting")
    wider = contract(folder, least=-REPLAYED_ROWS)
    return (
        partial(replay, wider, store=folder / "store", batch="waiting"),
        partial(check, wider, source, store=folder / "store"),
    )


SHAPES = {
    "allowed": (allowed_list, f"An allowed list of {CODES:,} codes, against none"),
    "repairs": (scattered_repairs, f"{REPAIRS:,} repairs in a held Parquet batch, against CSV"),
    "files": (many_files, f"{FILES:,} files of {FILE_ROWS} rows, against Polars reading each"),
    "replay": (long_replay, f"Replaying {REPLAYED_ROWS:,} rows, against checking them"),
}


def cpu_seconds(work: Callable[[], object]) -> float:
    start = time.process_time()
    work()
    return time.process_time() - start


def main(names: list[str]) -> None:
    with TemporaryDirectory() as scratch:
        check(contract(Path(scratch)), orders(10), store=scratch)  # imports GX
    for name in names or SHAPES:
        prepare, title = SHAPES[name]
        with TemporaryDirectory() as scratch:
            ours, plain = map(cpu_seconds, prepare(Path(scratch)))
        print(f"{title}: {ours:.2f} s and {plain:.2f} s, {ours / plain:.1f} times", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
