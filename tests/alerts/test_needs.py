"""What alerts make of consumers' needs."""

import pytest

from tests.alerts.conftest import TEAMS
from tests.kit import write

RISK = "consumer: risk\nneeds:\n  orders:\n    columns: {%s: {type: any}}\n"


@pytest.fixture
def needs(pipeline):
    write(pipeline.folder / "teams.yaml", TEAMS + "risk: {email: risk@example.com}")
    return pipeline.folder / "needs/risk.yaml"


@pytest.mark.parametrize(("column", "users"), [("n", "n: finance, risk"), ("note", "n: finance")])
def test_a_team_with_needs_is_a_consumer_and_alerts_say_who_uses_the_column(pipeline, needs, column, users):
    write(needs, RISK % column)
    pipeline.run("failed", "passed")
    assert pipeline.told("risk") == ["failed batch", "recovered"]
    facts = pipeline.posted("/hook")[0]["facts"]
    assert facts["Waiting for it"] == "finance, risk"
    assert facts["Who uses the columns"] == users


@pytest.mark.parametrize("text", [RISK % "{n", RISK % "n" + "typo: 1", (RISK % "n").encode() + b"# \xff"])
def test_a_broken_needs_file_loses_no_alert(pipeline, needs, text):
    write(needs, text)
    pipeline.run("failed")
    assert [pipeline.told(team) for team in ("checkout", "finance", "risk")] == [["failed batch"]] * 3


def test_a_fault_in_reading_needs_loses_no_alert(pipeline, needs, monkeypatch):
    write(needs, RISK % "n")
    monkeypatch.setattr("airflow_contracts.contract.needs.files.parse_needs", None)
    pipeline.run("failed")
    assert [pipeline.told(team) for team in ("checkout", "finance")] == [["failed batch"]] * 2
