"""The keys `deduplicate` and `group` in diffs and exports."""

import pytest

from airflow_contracts import load_contract
from airflow_contracts.authoring.changes.rules import rule_changes
from airflow_contracts.contract.rules.shift import REWORDED, TIGHTENED, UNCLASSIFIED, WEAKENED
from airflow_contracts.interop import asyncapi, backstage, dbt, jsonschema, odcs
from tests.kit import contract, write

COLUMNS = "\ncolumns: {n: {type: integer}, o: {type: string}}"
SMALL = "group: {by: o, checks: {small: sum(n) < 9}}"
BOTH = contract(f"deduplicate: 7d\n{SMALL}{COLUMNS}")


@pytest.mark.parametrize(
    ("old", "new", "rule", "shift"),
    [
        ("", "deduplicate: 7d", "deduplicate", TIGHTENED),
        ("deduplicate: 7d", "deduplicate: 2w", "deduplicate", TIGHTENED),
        ("deduplicate: 7d", "deduplicate: 1d", "deduplicate", WEAKENED),
        ("deduplicate: 7d", "", "deduplicate", WEAKENED),
        ("deduplicate: 7d", "deduplicate: 7d\nprimary_key: n", "deduplicate", UNCLASSIFIED),
        ("", SMALL, "group", TIGHTENED),
        (SMALL, "group: {by: o}", "group.small", WEAKENED),
        (SMALL, SMALL.replace("9", "8"), "group.small", UNCLASSIFIED),
        (SMALL, SMALL.replace("sum", "SUM"), "group.small", REWORDED),
        ("group: {by: o}", "group: {by: n}", "group", UNCLASSIFIED),
    ],
)
def test_a_change_is_classified(old, new, rule, shift):
    changes = rule_changes(contract(old + COLUMNS), contract(new + COLUMNS))
    assert [change.shift for change in changes if change.subject == rule] == [shift]


@pytest.mark.parametrize("form", [jsonschema, asyncapi, backstage, dbt])
def test_an_export_says_that_they_are_left_out(form):
    said = "\n".join(form.export(BOTH).lost)
    assert [rule for rule in ("deduplicate", "group", "group.small") if f"Left out: {rule}," not in said] == []


def test_odcs_carries_them(tmp_path):
    assert load_contract(write(tmp_path / "sample.odcs.yaml", odcs.export(BOTH).text)).rules == BOTH.rules
