from datetime import timedelta

import pytest

from airflow_contracts import ContractError, load_contract
from airflow_contracts.authoring.changes.rules import rule_changes
from airflow_contracts.engine.gx.suite import export_suite
from airflow_contracts.interop import dbt, jsonschema, odcs
from tests.kit import checked, contract, write


def promising(freshness):
    return contract(f"columns: {{id: {{type: integer}}}}\n{f'freshness: {{{freshness}}}' if freshness else ''}")


@pytest.mark.parametrize(
    ("freshness", "minutes"), [("max_lag: 5m", 5), ("max_age: 1h", 60), ("max_age: 1h, max_lag: 2h", 120), ("", None)]
)
def test_the_lag_promise_is_max_age_unless_it_is_written(freshness, minutes):
    assert promising(freshness).max_lag == (minutes and timedelta(minutes=minutes))


def test_a_check_neither_passes_nor_fails_it():
    result = checked(promising("max_lag: 5m"), "id\n1\n")
    assert result.report.verdict == "passed"
    assert result.rule("freshness.max_lag").status == "not_run"


@pytest.mark.parametrize(("freshness", "said"), [("max_lag: 5m, warn_after: 1m", "max_age"), ("max_lag: soon", "soon")])
def test_a_promise_that_cannot_be_read_is_refused(freshness, said):
    with pytest.raises(ContractError, match=said):
        promising(freshness)


@pytest.mark.parametrize(
    ("old", "new", "bumps"),
    [
        ("max_lag: 5m", "max_lag: 6m", ["major"]),
        ("max_lag: 5m", "max_lag: 4m", ["patch"]),
        ("max_lag: 5m", "", ["major"]),
        ("", "max_lag: 5m", ["patch"]),
        ("max_age: 1h", "max_age: 1h, max_lag: 2h", ["major"]),
        ("max_age: 1h, max_lag: 2h", "max_age: 1h", ["patch"]),
        ("max_age: 1h", "max_age: 1h, max_lag: 1h", []),
    ],
)
def test_a_longer_lag_is_a_major_change(old, new, bumps):
    assert [str(change.shift.bump) for change in rule_changes(promising(old), promising(new))] == bumps


@pytest.mark.parametrize("freshness", ["max_lag: 5m", "max_age: 1h, max_lag: 5m"])
def test_exports_carry_it_or_say_that_they_do_not(tmp_path, freshness):
    ours = promising(freshness)
    assert "freshness.max_lag" in export_suite(ours).left_out
    for exporter in (jsonschema, dbt, odcs):
        assert "freshness.max_lag" in " ".join(exporter.export(ours).lost)
    assert load_contract(write(tmp_path / "a.odcs.yaml", odcs.export(ours).text)) == ours
