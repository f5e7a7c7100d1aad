"""The job with Great Expectations on pandas, the usual way."""

import json
import sys
from collections import defaultdict
from pathlib import Path

import great_expectations as gx
import great_expectations.expectations as gxe
import pandas as pd

orders = pd.read_csv(sys.argv[1], dtype=str)
orders["total"] = pd.to_numeric(orders["total"], errors="coerce")
orders["created_at"] = pd.to_datetime(orders["created_at"], format="%Y-%m-%d %H:%M:%S", errors="coerce")

expectations = [
    *(gxe.ExpectColumnValuesToNotBeNull(column=name) for name in orders.columns),
    gxe.ExpectColumnValuesToBeUnique(column="order_id"),
    gxe.ExpectColumnValuesToBeBetween(column="total", min_value=0, max_value=50_000_000),
    gxe.ExpectColumnValuesToBeInSet(column="status", value_set=["new", "paid", "shipped", "done"]),
]
asset = gx.get_context(mode="ephemeral").data_sources.add_pandas("pandas").add_dataframe_asset("orders")
batch = asset.add_batch_definition_whole_dataframe("all").get_batch({"dataframe": orders})

reasons, warned = defaultdict(list), 0
for result in batch.validate(gx.ExpectationSuite("orders", expectations), result_format="COMPLETE").results:
    kind, rows = result.expectation_config.type, result.result["unexpected_index_list"]
    if kind.endswith("in_set"):
        warned = len(rows)
        continue
    if kind.endswith("unique"):
        copies = orders.loc[rows, "order_id"]
        rows = copies.index[copies.duplicated()]
    for row in rows:
        reasons[row].append(f"{result.expectation_config.kwargs['column']}: {kind}")

bad = orders.loc[list(reasons)].assign(reasons=list(reasons.values())).sort_index()
good = orders.drop(bad.index).astype({"total": "int64"})
good.to_parquet(Path(sys.argv[2], "accepted.parquet"), index=False)
bad.to_json(Path(sys.argv[2], "quarantine.jsonl"), orient="records", lines=True, date_format="iso")
stale = pd.Timestamp("2026-10-20T09:00") - good["created_at"].max() > pd.Timedelta(hours=24)
verdict = "failed" if stale or len(bad) > len(orders) / 100 else "partial"
print(json.dumps({"verdict": verdict, "rows": {"accepted": len(good), "quarantined": len(bad)}, "warned": warned}))
