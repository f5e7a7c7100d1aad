"""The key `anomalies` in diffs and exports."""

import pytest

from airflow_contracts import load_contract
from airflow_contracts.authoring.changes.rules import rule_changes
from airflow_contracts.contract.rules.shift import REWORDED, TIGHTENED, WIDENED
from airflow_contracts.engine.gx.suite import export_suite
from airflow_contracts.interop import asyncapi, backstage, dbt, jsonschema, odcs
from tests.kit import contract, write

COLUMNS = "\ncolumns: {n: {type: integer}, region: {type: string}}"
BLOCKING = contract("anomalies: {per: region, block: true, sensitivity: low}" + COLUMNS)


@pytest.mark.parametrize(
    ("old", "new", "shifts"),
    [
        ("false", "true", [REWORDED]),
        ("true", "{sensitivity: medium}", []),
        ("false", "{block: true}", [TIGHTENED]),
        ("true", "{block: true}", [REWORDED, TIGHTENED]),
        ("{block: true}", "false", [WIDENED]),
        ("{block: true}", "{block: true, per: region}", [TIGHTENED]),
        ("{block: true}", "{block: true, sensitivity: low}", [WIDENED]),
        ("{block: true}", "{block: true, sensitivity: high}", [TIGHTENED]),
        ("{block: true}", "{block: true}\nwarn: [n.unusual]", [WIDENED]),
    ],
)
def test_a_change_is_classified_once_and_not_for_each_column(old, new, shifts):
    before, after = (contract(f"anomalies: {setting}{COLUMNS}") for setting in (old, new))
    assert [change.shift for change in rule_changes(before, after)] == shifts


@pytest.mark.parametrize("form", [jsonschema, asyncapi, backstage, dbt])
def test_an_export_says_once_that_it_is_left_out(form):
    (said,) = (line for line in form.export(BLOCKING).lost if "unusual" in line)
    assert said.startswith("Left out: row_count.unusual")


def test_a_suite_leaves_it_out():
    assert [rule_id for rule_id in export_suite(BLOCKING).left_out if "unusual" in rule_id] == ["row_count.unusual"]


def test_odcs_carries_it(tmp_path):
    exported = odcs.export(BLOCKING)
    assert "anomalies" in " ".join(exported.lost)
    assert load_contract(write(tmp_path / "sample.odcs.yaml", exported.text)).rules == BLOCKING.rules
