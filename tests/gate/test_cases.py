"""Runs the cases under cases/, whole and a few bytes at a time.

A case gives a `contract` (a name, version and owner are put before it, unless it is `whole`) and `csv`, `jsonl` or
`json` text (with an optional `encoding`, and `gzip`). It then expects:

    error     the contract is refused, with these words
    problems  how many problems the refusal lists, if not one
    verdict   passed, partial or failed
    failed    every rule that failed, with its count
    not_run   every rule that did not run
    rows      [total, accepted, quarantined, held], or null
    skipped   how many rows were skipped, if any
    bad       quarantined row number -> its rule ids
    data      quarantined row number -> the record as received
    values    column -> the published values, as text
    says      words that the rules' messages hold, in any letter case
    never     words that the report must not hold
"""

import gzip
import json
from dataclasses import astuple
from datetime import datetime
from pathlib import Path

import pytest
import yaml

from airflow_contracts import ContractError
from airflow_contracts.contract import parse_contract
from tests.kit import HEAD, checked

CASES = {
    f"{file.stem}: {name}": case
    for file in sorted((Path(__file__).parent / "cases").glob("*.yaml"))
    for name, case in yaml.safe_load(file.read_text(encoding="utf-8")).items()
}


def loaded(case):
    return parse_contract(("" if case.get("whole") else HEAD) + case["contract"], "contract.yaml")


def as_text(value):
    if value is None:
        return None
    return value.isoformat() if isinstance(value, datetime) else str(value)


def missing(words, text):
    return [word for word in words if word.lower() not in text.lower()]


@pytest.mark.parametrize("name", [name for name, case in CASES.items() if "error" in case])
def test_refused(name):
    case = CASES[name]
    with pytest.raises(ContractError) as refusal:
        loaded(case)
    assert not missing(case["error"], str(refusal.value)), str(refusal.value)
    assert all(problem.startswith("contract.yaml:") for problem in refusal.value.problems)
    assert len(refusal.value.problems) == case.get("problems", 1), str(refusal.value)


@pytest.mark.parametrize("chunk_bytes", [2**25, 13])
@pytest.mark.parametrize("name", [name for name, case in CASES.items() if "error" not in case])
def test_judged(name, chunk_bytes):
    case = CASES[name]
    kind = next(kind for kind in ("csv", "jsonl", "json") if kind in case)
    data = case[kind].encode(case.get("encoding", "utf-8"))
    file = f"batch.{kind}"
    if case.get("gzip"):
        data = gzip.compress(data)
        file += ".gz"
    result = checked(loaded(case), data, file, chunk_bytes=chunk_bytes)
    report = result.report

    assert report.verdict == case["verdict"]
    assert result.failed == case.get("failed", {})
    assert (result.accepted is None) == (report.verdict == "failed")
    if rows := report.rows:
        assert rows.total == rows.accepted + rows.quarantined + rows.held + rows.skipped
        assert rows.skipped == case.get("skipped", 0)
        assert rows.accepted == (result.accepted.num_rows if result.accepted else 0)
        assert rows.quarantined == len(result.quarantined)
    if "rows" in case:
        assert (rows and list(astuple(rows))[:4]) == case["rows"]
    if "bad" in case:
        assert result.bad == {row: sorted(rules) for row, rules in case["bad"].items()}
    if "not_run" in case:
        assert sorted(rule.id for rule in report.rules if rule.status == "not_run") == sorted(case["not_run"])
    for row, received in case.get("data", {}).items():
        assert next(record["data"] for record in result.quarantined if record["row"] == row) == received
    for column, values in case.get("values", {}).items():
        assert list(map(as_text, result.values(column))) == values
    messages = " | ".join(rule.message for rule in report.rules)
    assert not missing(case.get("says", []), messages), messages
    whole = json.dumps(report.to_dict(), ensure_ascii=False)
    assert [word for word in case.get("never", []) if word in whole] == []
