"""Pandera writes random schemas, and the gate refuses the rows that Pandera itself refuses."""

import os
import random
import warnings
from datetime import date, datetime, timedelta
from decimal import Decimal

import pandas as pd
import pandera.pandas as pandera
import pandera.polars as pandera_polars
import polars as pl
import pyarrow as pa
import pytest
from pandera.errors import SchemaErrors
from pandera.io import polars_io

from airflow_contracts import load_contract
from airflow_contracts.contract.rules.unenforced import Unenforced
from tests.kit import checked, write

SEEDS = range(int(os.environ.get("SEEDS", "6")))
Check = pandera.Check
TIMES = [datetime(2026, 1, 1) + timedelta(hours=7 * step, microseconds=step) for step in range(6)]
TEXTS = [
    "",
    " a",
    "a",
    "A",
    "ab",
    "a\n",
    "a\nb",
    "xb",
    "a.b",
    "12",
    "1e3",
    "٣٤",
    "é_",
    "²",
    "a\xa0b",
    "no",
    "null",
    "😀",
]
VALUES = {
    "Int64": [-(2**63), -1, 0, 1, 2, 7, 2**53, 2**53 + 1, 2**63 - 1],
    "Int8": [-128, -1, 0, 1, 127],
    "UInt64": [0, 1, 2**63, 2**64 - 1],
    "float64": [-1e300, -0.5, 0.0, 1e-7, 0.1, 0.3, 0.1 + 0.2, 2.0, 1e22],
    "boolean": [True, False],
    "string": TEXTS,
    "datetime64[ns]": list(map(pd.Timestamp, TIMES)),
    "datetime64[ns, Asia/Jakarta]": [pd.Timestamp(time, tz="Asia/Jakarta") for time in TIMES],
}
POLARS_VALUES = {
    pl.Int16: [-5, 0, 1, 300],
    pl.Float64: VALUES["float64"],
    pl.String: TEXTS,
    pl.Date: [date(2026, 1, day) for day in range(1, 5)],
}
PATTERNS = r"a a$ ^a|b a|b \d+$ \w+$ \D \W a\sb \S+$ a.b (?i)a$ [^\d\s]{2} (a|12)$ [a-c]*$ a\.b".split()


def random_check(rng, values):
    first = values[0]
    low, high = sorted(rng.sample(values, 2))
    some = rng.sample(values, 2)
    choices = [(Check.eq, low), (Check.ne, low)]
    if not isinstance(first, pd.Timestamp):  # Pandera cannot write a list of times
        choices += [(Check.isin, some + rng.sample(values, len(values) // 2)), (Check.notin, some)]
    if isinstance(first, str):
        choices += [(kind, rng.choice(PATTERNS)) for kind in (Check.str_matches, Check.str_contains) for _ in range(3)]
        choices += [(Check.str_startswith, rng.choice(["a", "a."])), (Check.str_endswith, rng.choice(["b", ".b"]))]
        choices += [(Check.str_length, 2), (Check.str_length, 1, 2), (Check.str_length, None, 2)]
    elif not isinstance(first, bool):
        choices += [(Check.gt, low), (Check.ge, low), (Check.lt, high), (Check.le, high)]
        choices += [(Check.in_range, low, high, rng.random() < 0.5, rng.random() < 0.5)] * 2
        choices += [(Check.gt, 0.5), (Check.le, 1.5)] * (first == -128)
    kind, *arguments = rng.choice(choices)
    return kind(*arguments, raise_warning=rng.random() < 0.15, ignore_na=kind == Check.ne or rng.random() < 0.8)


def random_columns(rng, column_class, values_by_dtype):
    """Each column of the schema, with its dtype and its cells."""
    for number, (dtype, values) in enumerate([*values_by_dtype.items()] * 2):
        for copy in range(3 if values is TEXTS else 1):
            checks = [random_check(rng, values) for _ in range(rng.randrange(4))]
            cells = [*values, *[None] * (len(TEXTS) + 1 - len(values))]
            rng.shuffle(cells)
            yield f"c{number}_{copy}", column_class(dtype, checks, nullable=rng.random() < 0.7), dtype, cells


def refused_by_pandera(schema, frame):
    """Each bad cell, as its column and its row number."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        try:
            schema.validate(frame, lazy=True)
        except SchemaErrors as errors:
            cases = errors.failure_cases
            return {(name, int(index) + 1) for name, index in zip(cases["column"], cases["index"], strict=True)}
    return set()


def refused_by_the_gate(contract, table):
    columns = {rule.id: rule.id.removeprefix("expect.").split(".")[0] for rule in contract.rules}
    result = checked(contract, table)
    assert result.report.rows.total == len(table)
    return {("_".join(columns[rule].split("_")[:2]), row) for row, rules in result.bad.items() for rule in rules}


@pytest.mark.parametrize("seed", SEEDS)
def test_a_pandas_schema_refuses_the_same_cells(seed, tmp_path):
    columns = list(random_columns(random.Random(seed), pandera.Column, VALUES))
    schema = pandera.DataFrameSchema({name: column for name, column, _, _ in columns})
    frame = pd.DataFrame({name: pd.Series(cells, dtype=dtype) for name, _, dtype, cells in columns})
    minimal = seed % 3 > 0
    written = schema.to_json(minimal=minimal) if seed % 2 else schema.to_yaml(minimal=minimal)
    contract = load_contract(write(tmp_path / ("s.json" if seed % 2 else "s.yaml"), written))
    assert [rule.name for rule in contract.rules_of(Unenforced) if not rule.name.endswith("_zone")] == []
    expected = refused_by_pandera(schema, frame)
    assert 0 < len(expected) < frame.size
    assert refused_by_the_gate(contract, pa.Table.from_pandas(frame)) == expected


@pytest.mark.parametrize("seed", SEEDS[::3])
def test_a_polars_schema_refuses_the_same_cells(seed, tmp_path):
    columns = list(random_columns(random.Random(seed), pandera_polars.Column, POLARS_VALUES))
    schema = pandera_polars.DataFrameSchema({name: column for name, column, _, _ in columns})
    frame = pl.DataFrame({name: pl.Series(cells, dtype=dtype) for name, _, dtype, cells in columns})
    contract = load_contract(write(tmp_path / "s.yaml", polars_io.to_yaml(schema)))
    assert list(contract.rules_of(Unenforced)) == []
    assert refused_by_the_gate(contract, frame.to_arrow()) == refused_by_pandera(schema, frame)


@pytest.mark.parametrize("report_duplicates", ["exclude_first", "all"])
def test_the_same_rows_are_dropped_but_the_first_of_repeats_is_kept(report_duplicates, tmp_path):
    rng = random.Random(1)
    frame = pd.DataFrame({name: [rng.randrange(-1, 5) for _ in range(40)] for name in "ab"})
    schema = pandera.DataFrameSchema(
        {name: pandera.Column(int) for name in "ab"},
        checks=[Check.ge(0)],
        unique=["a", "b"],
        report_duplicates=report_duplicates,
        strict=True,
        drop_invalid_rows=True,
    )
    kept = set(schema.validate(frame, lazy=True).index)
    if report_duplicates == "all":
        kept |= set(frame[(frame >= 0).all(axis=1)].drop_duplicates().index)
    result = checked(load_contract(write(tmp_path / "s.yaml", schema.to_yaml())), frame.to_csv(index=False))
    assert result.report.verdict == "partial"
    assert set(frame.index) - {row - 1 for row in result.bad} == kept


@pytest.mark.parametrize(
    ("column", "options", "data"),
    [
        (pandera.Column(float, nullable=True), {}, {}),
        (pandera.Column(float, nullable=True), {"add_missing_columns": True}, {}),
        (pandera.Column(float), {"add_missing_columns": True}, {}),
        (pandera.Column(float, required=False), {}, {"other": [1]}),
        (pandera.Column(float, default=1.0), {}, {"a": [None, 2.0]}),
        (pandera.Column(float), {"strict": True}, {"a": [1.0], "other": [1]}),
        (pandera.Column(float), {"strict": "filter"}, {"a": [1.0], "other": [1]}),
        (pandera.Column(str, coerce=True), {}, {"a": [1]}),
        (pandera.Column(str), {}, {"a": [1]}),
        (pandera.Column(int, Check.unique_values_eq([1, 2])), {}, {"a": [1, 1]}),
        (pandera.Column(int, Check.unique_values_eq([1, 2])), {}, {"a": [2, 1]}),
        (pandera.Column(int, unique=True), {}, {"a": [2, 2]}),
        (pandera.Column(float, Check.lt(float("inf"))), {}, {"a": [1.0]}),
        (pandera.Column(None, Check.gt(9)), {}, {"a": [10]}),
        (pandera.Column(list[int], Check.str_length(1, 2)), {}, {"a": [[1, 2, 3]]}),
        (pandera.Column(pandera.Decimal(5, 2), Check.ge(1)), {}, {"a": [Decimal("0.99")]}),
        (pandera.Column(float, nullable=True), {"unique": ["a", "id"]}, {"a": [None, None, 1.0], "id": [1, 1, 1]}),
    ],
)
def test_a_batch_gets_the_same_verdict(column, options, data, tmp_path):
    rows = len(next(iter(data.values()), [1]))
    frame = pd.DataFrame({"id": range(rows), **data})
    schema = pandera.DataFrameSchema({"id": pandera.Column(int), "a": column}, **options)
    try:
        schema.validate(frame, lazy=True)
        expected = "passed"
    except SchemaErrors:
        expected = "failed"
    contract = load_contract(write(tmp_path / "s.yaml", schema.to_yaml()))
    assert checked(contract, pa.Table.from_pandas(frame)).report.verdict == expected
