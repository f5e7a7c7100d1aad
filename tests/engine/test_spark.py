"""What is particular to Spark. tests/connectors/test_conformance.py has its judgement."""

from contextlib import nullcontext
from pathlib import Path

import pytest

from airflow_contracts import Query, SourceError, Table, UsageError, check, replay
from airflow_contracts.base.locations import locate
from airflow_contracts.base.runtime import Runtime
from airflow_contracts.gate.freshness import look
from airflow_contracts.store.pages import page_of
from tests.kit import AS_OF, Checked, contract

NUMBERS = "tolerance: %s\ncolumns: {n: {type: integer, min: %d}}"


def test_executors_write_the_rows_and_the_driver_reads_none(gate, spark, monkeypatch):
    from airflow_contracts.connectors.spark import Piece

    on_driver, real = [], Piece.__init__
    monkeypatch.setattr(
        Piece, "__init__", lambda self, rows, *more: on_driver.append(len(rows)) or real(self, rows, *more)
    )
    frame = spark.range(2400, numPartitions=5).selectExpr(
        "if(id % 2 = 0, id, -id) AS n", "named_struct('a', id) AS `x.y`"
    )
    result = gate(NUMBERS % ("50%", 0), frame)
    assert result.values("n") == list(range(0, 2400, 2))
    assert result.values("x.y")[1] == {"a": 2}
    assert list(result.bad) == list(range(2, 2401, 2))
    assert on_driver == [0]
    folder = Path(result.report.quarantine).parent
    assert [entry.row for entry in page_of(locate(folder), "n.range", 1000, 2)] == [2002, 2004]
    assert not (folder / "quarantine-parts").exists()


def test_a_held_batch_is_replayed_from_what_the_executors_kept(gate, store, spark):
    frame = spark.range(-2, 4, numPartitions=3).toDF("n")
    assert gate(NUMBERS % (0, 0), frame).report.verdict == "failed"
    assert gate("columns: {m: {type: integer}}", frame, "stopped").report.rows is None
    assert gate(NUMBERS % (0, 0), frame.limit(0), "empty").failed == {"row_count": 1}
    result = Checked.of(replay(contract(NUMBERS % (1, -1)), store=store, batch="b"))
    assert result.values("n") == [-1, 0, 1, 2, 3]
    assert result.bad == {1: ["n.range"]}
    lenient = contract(NUMBERS % (0, -9) + "\nrow_count: {min: 0}")
    assert [replay(lenient, store=store, batch=batch).rows.accepted for batch in ("stopped", "empty")] == [6, 0]


def test_rows_that_differ_each_time_they_are_computed_are_judged_once(gate, spark):
    frame = spark.range(600, numPartitions=3).selectExpr("int(reflect('java.lang.Math', 'random') * 200D) AS n")
    result = gate("tolerance: 100%\ncolumns: {n: {type: integer, unique: true}}", frame)
    accepted = result.values("n")
    assert len(accepted) == len(set(accepted)) == 600 - len(result.quarantined)
    assert {record["data"]["n"] for record in result.quarantined} <= set(accepted)


def test_nested_rows_and_their_undeclared_members(gate, spark):
    body = "tolerance: 1\ncolumns: {l: {type: array, items: {type: object, columns: {q: {type: integer, min: 1}}}}}"
    result = gate(body, spark.range(2).selectExpr("array(named_struct('q', id, 'more', 'x')) AS l"))
    assert result.values("l") == [[{"q": 1, "more": "x"}]]
    assert result.failed == {"l.q.range": 1, "extra_columns": 1}


def test_a_rule_that_cannot_run_there_is_refused_by_name(gate, spark):
    body = (
        NUMBERS % (0, 0)
        + "\nexpectations: {middle: {type: expect_column_median_to_be_between, column: n, min_value: 1}}"
        + "\ndeduplicate: 1d\ngroup: {by: n}"
    )
    with pytest.raises(UsageError, match=r"cannot run on Spark: deduplicate, .*group, expect\.middle"):
        gate(body, spark.range(1))


def test_a_float_that_equals_its_bound_keeps_it_and_a_variant_is_refused(gate, spark):
    rule = "{type: expect_column_mean_to_be_between, column: x, min_value: 0.3, max_value: 0.3}"
    body = f"columns: {{x: {{type: number}}}}\nexpectations: {{mean: {rule}}}"
    assert gate(body, spark.sql("SELECT 0.3D AS x")).report.verdict == "passed"
    with pytest.raises(UsageError, match=r"Cast or drop v\."):
        gate(body, spark.sql("SELECT 0.3D AS x, array(parse_json('1')) AS v, named_struct('variant', 1) AS w"))


def test_tables_queries_and_faults(spark):
    access = {"runtime": Runtime(connect=lambda _: nullcontext(spark))}
    loaded = contract("freshness: {column: at, max_age: 1d}\ncolumns: {at: {type: timestamp}}")
    assert "cannot be found" in look(loaded, Table("late", "spark"), AS_OF, **access).message
    spark.sql("SELECT timestamp_seconds(1792483200 - id) AS at, id FROM range(9)").createTempView("late")
    assert "is 2026-10-20 08:00 UTC" in look(loaded, Table("late", "spark"), AS_OF, **access).message
    per_id = contract(
        "freshness: {column: at, max_age: 3607s, per: id}\ncolumns: {id: {type: integer}, at: {type: timestamp}}"
    )
    assert "1 of 9 segments of id is stale: 8" in look(per_id, Table("late", "spark"), AS_OF, **access).message
    assert check(loaded, Query("SELECT * FROM late LIMIT :n", "spark", {"n": 2}), as_of=AS_OF, **access).rows.total == 2
    with pytest.raises(SourceError, match="CAST_INVALID_INPUT") as caught:
        check(loaded, spark.range(1).selectExpr("timestamp(concat('budi', id)) AS at"))
    assert "budi" not in str(caught.value)
