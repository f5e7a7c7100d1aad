"""Errors of Snowflake and BigQuery, as their documentation words them."""

import pytest

from airflow_contracts.base.errors import LoadError, UsageError
from airflow_contracts.connectors.sql.faults import database_faults


@pytest.mark.parametrize(
    ("module", "text", "fields", "kind", "said"),
    [
        ("snowflake", "Object 'T' does not exist", {"errno": 2003, "sqlstate": "42S02"}, UsageError, "Object 'T'"),
        ("snowflake", "Object 'T' already exists", {"errno": 2002, "sqlstate": "42710"}, LoadError, "already exists"),
        ("snowflake", "Numeric value 'CELL' is not recognized", {"sqlstate": "22018"}, UsageError, "22018"),
        ("snowflake", "syntax error line 1 at position 7 unexpected 'CELL'", {"sqlstate": "42000"}, UsageError, "line"),
        ("google", "404 Not found: Dataset p:d; reason: notFound", {}, UsageError, "Not found: Dataset p:d"),
        ("google", "400 Transaction is aborted due to concurrent update against table t", {}, LoadError, "concurrent"),
        ("google", "400 Bad int64 value: Access Denied: CELL", {}, UsageError, "left out"),
    ],
)
def test_the_cause_is_kept_and_a_cell_is_not(module, text, fields, kind, said):
    error = type("DatabaseError", (Exception,), {"__module__": module, **fields})(text)
    with pytest.raises(kind, match=said) as raised, database_faults(LoadError, "load", permanent=UsageError):
        raise error
    assert "CELL" not in str(raised.value)
