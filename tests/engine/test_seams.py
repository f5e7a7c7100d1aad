"""A rule or a source is one file and one line of a registry, and no rule can let a batch pass by omission."""

import gc
import json
import shutil
import subprocess
import sys
from dataclasses import replace

import polars as pl
import pytest

from airflow_contracts import GateError, Table, UsageError, check, replay
from airflow_contracts.base.runtime import Runtime
from airflow_contracts.contract.rules.base import RowRule, Rule
from airflow_contracts.contract.rules.state import Broken, EachChunk, Outcome, Settled
from tests.engine.new_rule import NearTheTop
from tests.kit import PROJECT, Checked, contract, write

NUMBERS = "tolerance: 100%\ncolumns: {n: {type: integer}}"
PROGRAM = r"""
import json
from pathlib import Path
from airflow_contracts import check, load_contract, release
from airflow_contracts.connectors.log import Log

terms = load_contract("sample.yaml")
reports = []
for day, numbers in enumerate(["5 9 9", "7 8 6", "1 2 9"], 1):
    with open("numbers", "a") as log:
        print(numbers, file=log)
    check(terms, Log("numbers"), store="store", batch=f"day{day}", mode="observe")
    reports.append(check(terms, Log("numbers"), store="store", batch=f"day{day}", as_of=f"2026-01-0{day}"))
reports.append(release(terms, store="store", batch="day3", by="Ana", reason="They are right"))
with open("numbers", "a") as log:
    print(4, file=log)
assert check(terms, Log("numbers"), store="store", batch="day1").position == "0-3"
print(json.dumps([report.to_dict() for report in reports]))
"""


def add_line(file, after, line):
    text = file.read_text()
    assert text.count(after) == 1
    file.write_text(text.replace(after, f"{after}\n    {line}"))


def test_a_rule_and_a_source_are_each_one_file_and_one_line(tmp_path):
    package = shutil.copytree(PROJECT / "airflow_contracts", tmp_path / "airflow_contracts")
    shutil.copy(PROJECT / "tests/engine/new_rule.py", package / "contract/rules/top.py")
    add_line(package / "contract/rules/__init__.py", "_REGISTRY = (", '"top:NearTheTop",')
    shutil.copy(PROJECT / "tests/engine/new_source.py", package / "connectors/log.py")
    add_line(package / "connectors/registry.py", "_OPENERS = {", '"connectors.log:Log": "connectors.log:open_log",')
    terms = "{name: sample, version: 1, owner: a, tolerance: 1, columns: {n: {type: integer, near_the_top: true}}}"
    write(tmp_path / "sample.yaml", terms)

    reports = json.loads(subprocess.check_output([sys.executable, "-c", PROGRAM], cwd=tmp_path))
    assert [report["position"] for report in reports] == ["0-3", "3-6", "6-9", "6-9"]
    assert [report["verdict"] for report in reports] == ["partial", "partial", "failed", "partial"]
    results = [next(rule for rule in report["rules"] if rule["id"] == "n.near_the_top") for report in reports]
    assert [[sample["value"] for sample in rule["samples"]] for rule in results] == [["5"], ["6"], *[["1", "2"]] * 2]
    assert results[0]["judged_by"] == "expect_column_values_to_be_between"
    assert reports[0]["sources"] == ["log://numbers"]


def with_rule(rule_of, body=NUMBERS):
    loaded = contract(body)
    return replace(loaded, rules=(*loaded.rules, rule_of(loaded.columns["n"])))


@pytest.mark.parametrize("kind", ["files", "frame", "table"])
def test_every_kind_of_source_can_be_read_twice(kind, tmp_path, sqlite, gate):
    numbers = [1, 2, 9, 3, 9]
    sqlite.run("CREATE TABLE t (n integer)", *(f"INSERT INTO t VALUES ({n})" for n in numbers))
    source = {
        "files": [write(tmp_path / "a.csv", "n\n1\n2\n9\n"), write(tmp_path / "b.csv", "n\n3\n9\n")],
        "frame": pl.DataFrame({"n": numbers}),
        "table": Table("t", sqlite.url),
    }[kind]
    result = gate(with_rule(NearTheTop), source, chunk_bytes=8, mode="observe")
    assert list(result.bad) == [1, 2, 4]
    assert result.report.rows.total == 5


def test_so_can_a_held_batch_with_its_repairs(tmp_path, gate, store):
    held = gate("columns: {n: {type: integer}}", write(tmp_path / "in.csv", "n\n1\nx\n2\n"))
    fixed = write(tmp_path / "fixed.jsonl", json.dumps(held.quarantined[0] | {"data": {"n": "7"}}))
    assert Checked.of(replay(with_rule(NearTheTop), store=store, batch="b", fixed=fixed)).values("n") == [7]


def test_a_replay_previews_the_published_rows_too(gate, store):
    assert list(gate(with_rule(NearTheTop), [{"n": 5}, {"n": 9}]).bad) == [1]
    assert replay(with_rule(NearTheTop), store=store, batch="b").rows.accepted == 0


def rule_with(base, state):
    members = {"id": "new", "sentence": "it holds", "start": lambda *_: state}
    return lambda _column: type("New", (base,), members)()


EVERY_ROW = EachChunk(lambda rows: Broken(pl.int_range(rows.size, dtype=pl.UInt32, eager=True), "reader"))


class FailsAtTheEnd(EachChunk):
    def finish(self, total):
        return Outcome("failed", "It is broken")


@pytest.mark.parametrize(
    ("base", "state"),
    [
        (Rule, Settled()),
        (RowRule, Settled()),
        (Rule, EVERY_ROW),
        (RowRule, FailsAtTheEnd(lambda _: Broken(pl.Series(dtype=pl.UInt32), "reader"))),
    ],
    ids=["no result", "judges no row", "names rows but is no row rule", "a row rule fails the batch"],
)
def test_a_rule_whose_finding_would_be_lost_is_an_error_and_publishes_nothing(base, state, gate, store):
    with pytest.raises(GateError, match="A fault of ours: new"):
        gate(with_rule(rule_with(base, state)), [{"n": 1}])
    assert not list(store.rglob("*.parquet"))


def test_a_rule_that_does_not_say_how_it_is_judged_cannot_be_made():
    with pytest.raises(TypeError, match="start"):
        type("New", (Rule,), {"id": "new", "sentence": "it holds"})()


def test_a_new_batch_rule_blocks_with_no_change_to_the_engine(gate):
    result = gate(with_rule(rule_with(Rule, Settled(Outcome("failed", "It is broken")))), [{"n": 1}])
    assert result.report.verdict == "failed"


@pytest.mark.parametrize("rule_of", [NearTheTop, rule_with(RowRule, EVERY_ROW)])
def test_spark_refuses_by_name_a_rule_that_does_not_say_it_runs_in_partitions(rule_of, gate, spark):
    with pytest.raises(UsageError, match=r"cannot run on Spark: (n.near_the_top|new)\."):
        gate(with_rule(rule_of), spark.range(3).toDF("n"))


def test_a_library_call_leaves_the_interpreter_as_it_is():
    def settings():
        return sys.getswitchinterval(), gc.get_threshold(), gc.isenabled(), gc.get_freeze_count()

    during = []
    check(contract(NUMBERS), [{"n": 1}], runtime=Runtime(progress=lambda *_: during.append(settings())))
    assert during == [settings()]
