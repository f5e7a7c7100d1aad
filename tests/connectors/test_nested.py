"""Arrays and objects give one result from every source."""

import json

import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from airflow_contracts import check
from airflow_contracts.base.runtime import Runtime
from tests.kit import Checked, checked, contract, write

ORDERS = contract("""
tolerance: 100%
columns:
  items:
    type: array
    items:
      type: object
      columns:
        sku: {type: string, required: true}
        sizes: {type: array, max_items: 2, items: {type: integer, min: 1}}
""")
GOOD = [{"items": [{"sku": "a", "sizes": [1, None]}, None]}, {"items": None}, {"items": []}]
ROWS = [GOOD[0], {"items": [{"sku": "a", "sizes": None}, {"sku": None, "sizes": [1, 0]}]}, *GOOD[1:]]


@pytest.mark.parametrize("chunk_bytes", [2**25, 20])
@pytest.mark.parametrize("kind", ["jsonl", "json", "parquet", "pandas", "pandas from parquet", "polars"])
def test_the_reason_names_the_item(tmp_path, kind, chunk_bytes):
    parquet = write(tmp_path / "in.parquet", pa.Table.from_pylist(ROWS))
    source = {
        "jsonl": write(tmp_path / "in.jsonl", "\n".join(map(json.dumps, ROWS))),
        "json": write(tmp_path / "in.json", json.dumps(ROWS, indent=2)),
        "parquet": parquet,
        "pandas": pd.DataFrame(ROWS),
        "pandas from parquet": pd.read_parquet(parquet),
        "polars": pl.DataFrame(ROWS),
    }[kind]
    result = Checked.of(check(ORDERS, source, store=tmp_path / "store", runtime=Runtime(chunk_bytes=chunk_bytes)))
    assert result.accepted.to_pylist() == GOOD
    (record,) = result.quarantined
    assert record["row"] == 2
    assert record["data"] == ROWS[1]
    assert [reason["message"] for reason in record["reasons"]] == [
        "items.sku is missing (item 2, at items[1].sku)",
        "items.sizes[] is below 1 (item 2.2, at items[1].sizes[1])",
    ]
    assert [(sample.row, float(sample.value)) for sample in result.rule("items.sizes[].range").samples] == [(2, 0)]


def test_a_reason_names_only_the_first_few_items():
    result = checked(ORDERS, json.dumps({"items": [{}] * 1000}), "in.jsonl")
    assert result.failed == {"items.sku.required": 1}
    assert result.quarantined[0]["reasons"][0]["message"].endswith("item 5, at items[4].sku; and 995 more)")
