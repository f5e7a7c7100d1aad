"""A replay of an unchanged row gives what a check gives, whatever its source and type."""

import csv
import json
import tempfile
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from pathlib import Path
from uuid import UUID

import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from airflow_contracts import Query, check, release, replay
from tests.kit import AS_OF, Checked, contract, write

MARCH = date(2026, 3, 4)
TIMES = [datetime(2026, 3, 4), datetime(2026, 3, 3, 17), datetime(2026, 11, 1, 1, 30), datetime(2026, 3, 4, 1, 2, 3, 4)]
FLOATS = [0.1, 1.0, 19.99, float("nan"), float("inf"), -0.0, 2.0**60, 1e-7]
TEXTS = [
    "2026-03-04",
    "2026-03-04 05:06:07",
    "1",
    "1.50",
    "true",
    "",
    " a ",
    'é"\\\n\x7f\x01',
    "[1]",
    '{"a": 1}',
    "nan",
]
ARRAYS = [
    pa.array([0, -1, 2**53 + 1], pa.int64()),
    pa.array([1, 2**64 - 1], pa.uint64()),
    pa.array(FLOATS, pa.float64()),
    pa.array(FLOATS, pa.float32()),
    pa.array([0.1, 1.0], pa.float32()).cast(pa.float16()),
    pa.array([Decimal("1.50"), Decimal("1.005"), Decimal(2)], pa.decimal128(12, 3)),
    pa.array([Decimal("1.50"), Decimal(10) ** 45], pa.decimal256(50, 2)),
    pa.array([True, False]),
    pa.array(TEXTS),
    pa.array(TEXTS).dictionary_encode(),
    pa.array([b"2026-03-04", b"\xff", b"1"]),
    pa.array([UUID(int=7).bytes], pa.uuid()),
    pa.array([MARCH, date(2026, 3, 20), date(1, 1, 1)]),
    *(pa.array(TIMES, pa.timestamp("us", zone)) for zone in (None, "UTC", "Asia/Jakarta", "-05:00")),
    pa.array([1, 10**18], pa.timestamp("ns", "UTC")),
    pa.array([0, 2**62], pa.timestamp("ms")),
    pa.array([time(1, 2)]),
    pa.array([timedelta(seconds=5)]),
    pa.nulls(1),
]
TYPES = [
    "type: string",
    "type: any",
    "type: integer",
    "type: number",
    "type: decimal, scale: 2",
    "type: boolean",
    "type: date",
    'type: date, format: "%Y-%d-%m"',
    "type: timestamp",
    'type: timestamp, format: "%Y-%d-%m %H:%M:%S"',
    "type: timestamp, unit: ns",
]
SHAPES = ["{%s}", "{type: array, items: {%s}}", "{type: object, columns: {a: {%s}}}"]
JSON_VALUES = [*TEXTS, 1, 1.5, 2**53 + 1, 1e-7, True, None, [1, "2026-03-04"], {"a": "2026-03-04"}, {"a": 1.5, "b": 2}]


def body(columns, lowest, tolerance="100%"):
    """The first row is always good. The others break ``n`` until ``lowest`` is lowered."""
    declared = "".join(f"\n  {name}: {kind}" for name, kind in columns.items())
    head = f"tolerance: {tolerance}\ntimezone: America/New_York\n"
    return contract(f"{head}columns:\n  n: {{type: integer, min: {lowest}}}{declared}")


def assert_agreement(columns, source, repairing):
    """The rows go by three ways: a check, a replay of the quarantine, and a held batch's release and then replay."""
    with tempfile.TemporaryDirectory() as folder:

        def checked(batch, *terms):
            return Checked.of(check(body(columns, *terms), source, store=folder, batch=batch, as_of=AS_OF))

        def replayed(batch, before, *terms):
            if not repairing:
                return Checked.of(replay(body(columns, -1, *terms), store=folder, batch=batch))
            lines = Path(before.report.quarantine).read_text("utf-8")
            mended = lines.replace('"n":-1', '"n":0').replace('"n": -1', '"n": 0').replace('"n":"-1"', '"n":"0"')
            fixed = write(Path(folder, "fixed.jsonl"), mended)
            return Checked.of(replay(body(columns, 0, *terms), store=folder, batch=batch, fixed=fixed))

        def judgement(*results):
            tables = [result.accepted.select(list(columns)) for result in results if result.accepted is not None]
            return pl.concat(map(pl.DataFrame, tables)).write_json(), results[-1].bad

        expected = judgement(checked("at once", -1))
        partial = checked("partial", 0)
        assert judgement(partial, replayed("partial", partial)) == expected
        assert judgement(replayed("held", checked("held", 0, 0))) == expected
        checked("released", 0, 0)
        released = Checked.of(release(body(columns, 0), store=folder, batch="released", by="a", reason="b"))
        assert judgement(released, replayed("released", released)) == expected


def as_rows(array, size):
    """Its values over and over, after a first row that is null."""
    return array.take(pa.array([None, *(number % len(array) for number in range(size - 1))], pa.int64()))


def nested(array, shape):
    is_first = pa.array([number == 0 for number in range(len(array))])
    if "array" in shape:
        return pa.ListArray.from_arrays(pa.array(range(len(array) + 1), pa.int32()), array, mask=is_first)
    return pa.StructArray.from_arrays([array], ["a"], mask=is_first) if "object" in shape else array


def numbered(columns):
    size = len(next(iter(columns.values())))
    return pa.table({"n": [0] + [-1] * (size - 1), **columns})


@pytest.mark.slow
@settings(max_examples=25)
@given(
    st.lists(
        st.tuples(st.sampled_from(ARRAYS), st.sampled_from(TYPES), st.sampled_from(SHAPES)), min_size=1, max_size=2
    ),
    st.sampled_from(["parquet", "arrow", "mixed"]),
    st.booleans(),
)
def test_sources_with_types(chosen, kind, repairing):
    columns = {f"c{number}": shape % kind for number, (_, kind, shape) in enumerate(chosen)}
    table = numbered({f"c{n}": nested(as_rows(array, 12), shape) for n, (array, _, shape) in enumerate(chosen)})
    with tempfile.TemporaryDirectory() as folder:
        source = write(Path(folder, "in.parquet"), table) if kind == "parquet" else table
        if kind == "mixed":
            source = table.to_pandas(types_mapper=pd.ArrowDtype).assign(mixed=[None, "a", *[Decimal("1.5")] * 10])
            columns["mixed"] = "{type: number}"
        assert_agreement(columns, source, repairing)


@pytest.mark.slow
@pytest.mark.parametrize("kind", TYPES)
def test_each_arrow_type_under_each_of_the_contracts(tmp_path, kind):
    """Each value is alone in its row, so that no other can hide its verdict."""
    size = 1 + sum(map(len, ARRAYS))
    columns = {}
    start = 1
    for number, array in enumerate(ARRAYS):
        places = [row - start if start <= row < start + len(array) else None for row in range(size)]
        columns[f"c{number}"] = array.take(pa.array(places, pa.int64()))
        start += len(array)
    source = write(tmp_path / "in.parquet", numbered(columns))
    assert_agreement(dict.fromkeys(columns, f"{{{kind}}}"), source, repairing=True)


def in_text(value):
    return "" if value is None else value if isinstance(value, str) else json.dumps(value)


@pytest.mark.slow
@settings(max_examples=20)
@given(
    st.lists(st.sampled_from(JSON_VALUES), min_size=8, max_size=8),
    st.sampled_from(TYPES),
    st.sampled_from(SHAPES[:1] * 3 + SHAPES),
    st.sampled_from(["csv", "jsonl", "json", "xlsx"]),
    st.booleans(),
)
def test_sources_of_text(values, kind, shape, ending, repairing):
    records = [{"n": 0, "c": None}, *({"n": -1, "c": value} for value in values)]
    cells = [["n", "c"], *([record["n"], in_text(record["c"])] for record in records)]
    with tempfile.TemporaryDirectory() as folder:
        source = Path(folder, f"in.{ending}")
        if ending == "csv":
            with source.open("w", newline="", encoding="utf-8") as file:
                csv.writer(file).writerows([*cells, [1, 2, 3]])
        elif ending == "xlsx":
            book = openpyxl.Workbook()
            for row in [*cells, [-1, MARCH], [-1, 1.5], [1, '"a', 'b"']]:
                book.active.append([cell.replace("\x01", "") if isinstance(cell, str) else cell for cell in row])
            book.save(source)
        else:
            write(
                source, json.dumps([*records, 7]) if ending == "json" else "\n".join([*map(json.dumps, records), "{"])
            )
        assert_agreement({"c": shape % kind}, source, repairing)


@pytest.mark.slow
@pytest.mark.parametrize("kind", TYPES)
def test_tables(database, kind):
    database.run("CREATE TABLE so_that_the_file_exists (n integer)")
    values = ["1", "1.5", "'2026-03-04'", "TRUE", "CAST(0.1 AS real)"]
    if "postgres" in database.url:
        values += ["'NaN'::float8", "DATE '2026-03-04'", "TIMESTAMP '2026-03-04'", "TIMESTAMPTZ '2026-03-04 00:00+07'"]
        values += ["'\\xff'::bytea", "1.005", "ARRAY[1]", "'infinity'::timestamp"]
    cells = ", ".join(
        f"CASE WHEN at = {number + 1} THEN {value} END AS c{number}" for number, value in enumerate(values)
    )
    places = " UNION ".join(f"SELECT {number} AS at" for number in range(len(values) + 1))
    rows = f"SELECT CASE WHEN at = 0 THEN 0 ELSE -1 END AS n, {cells} FROM ({places}) places ORDER BY at"
    assert_agreement({f"c{number}": f"{{{kind}}}" for number in range(len(values))}, Query(rows, database.url), True)


def test_spark(spark):
    table = numbered(
        {
            "day": pa.array([None, MARCH, None, None, None]),
            "text": pa.array([None, None, float("nan"), None, None]),
            "price": pa.array([None, None, None, 0.1, None], pa.float32()),
            "at": pa.array([None, None, None, None, datetime(2026, 3, 4, 5, 6, 7, tzinfo=UTC)]),
        }
    )
    kinds = dict(zip(table.column_names[1:], (TYPES[7], TYPES[0], TYPES[4], TYPES[9]), strict=True))
    source = spark.createDataFrame(table).coalesce(1)
    assert_agreement({name: f"{{{kind}}}" for name, kind in kinds.items()}, source, repairing=True)


def test_an_edited_date_is_read_as_the_export_wrote_it_and_its_neighbours_keep_their_types(tmp_path):
    day = '{type: date, format: "%Y-%d-%m"}'
    columns = {
        "day": day,
        "lines": f"{{type: array, items: {{type: object, columns: {{day: {day}, price: {{{TYPES[4]}}}}}}}}}",
    }
    line = pa.struct({"day": pa.date32(), "price": pa.float32()})
    lines = pa.array([None, [{"day": MARCH, "price": 0.1}, {"day": MARCH, "price": 0.125}]], pa.list_(line))
    source = write(tmp_path / "in.parquet", numbered({"day": [None, MARCH], "lines": lines}))
    place = {"store": tmp_path / "store", "batch": "b"}
    stored = Path(check(body(columns, -1), source, **place).quarantine).read_text()
    edited = stored.replace('"day":"2026-03-04"', '"day":"2026-03-05"').replace(
        "0.125}", '0.13}, {"day": "2026-03-06"}'
    )
    result = Checked.of(replay(body(columns, -1), fixed=write(tmp_path / "fixed.jsonl", edited), **place))
    assert result.values("day") == [date(2026, 3, 5)]
    assert result.values("lines") == [
        [
            {"day": MARCH, "price": Decimal("0.10")},
            {"day": MARCH, "price": Decimal("0.13")},
            {"day": date(2026, 3, 6), "price": None},
        ]
    ]
