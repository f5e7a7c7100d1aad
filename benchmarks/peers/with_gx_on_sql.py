"""The same rules with Great Expectations on PostgreSQL. It counts the bad rows, and does not set them aside."""

import json
import sys

import great_expectations as gx
import great_expectations.expectations as gxe

expectations = [
    *(
        gxe.ExpectColumnValuesToNotBeNull(column=name)
        for name in ("order_id", "customer", "total", "status", "created_at")
    ),
    gxe.ExpectColumnValuesToBeUnique(column="order_id"),
    gxe.ExpectColumnValuesToBeBetween(column="total", min_value=0, max_value=50_000_000),
    gxe.ExpectColumnValuesToBeInSet(column="status", value_set=["new", "paid", "shipped", "done"]),
    gxe.ExpectColumnMaxToBeBetween(column="created_at", min_value="2026-10-19T09:00:00+00:00"),
]
context = gx.get_context(mode="ephemeral")
context.variables.progress_bars = {"globally": False}
database = context.data_sources.add_sql("warehouse", connection_string=sys.argv[1])
batch = database.add_table_asset("orders", table_name="orders").add_batch_definition_whole_table("all").get_batch()
results = batch.validate(gx.ExpectationSuite("orders", expectations)).results
if not all(result.result for result in results):
    sys.exit("An expectation did not run.")
print(json.dumps([result.result.get("unexpected_count") for result in results]))
