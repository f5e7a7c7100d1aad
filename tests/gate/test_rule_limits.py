"""A rule's own tolerance, through a batch's life and in a database. cases/limits.yaml has the verdicts."""

from airflow_contracts import File, Table, release, replay
from airflow_contracts.authoring.changes.trial import try_change
from airflow_contracts.base.runtime import Runtime
from airflow_contracts.gate.tolerances import was_over_tolerance
from tests.kit import AS_OF, Checked, contract, write

BODY = "tolerance: %s\nwarn: [b.range]\ncolumns: {a: {type: integer, min: 0}, b: {type: integer, min: 0}}\n"
DATA = "a,b\n1,1\n-1,1\n1,-1\n-1,-1\n"


def test_a_warning_that_holds_a_batch_blocks_until_a_release_publishes_its_rows(gate, store, tmp_path):
    terms = contract(BODY % "{a.range: 2, b.range: 1}")
    held = gate(terms, write(tmp_path / "in.csv", DATA))
    assert held.report.summary == "2 of 4 rows (50.00%) broke b.range, which is over its tolerance of 1 row."
    assert held.rule("b.range").blocks
    assert replay(terms, store=store, batch="b").verdict == "failed"
    assert Checked.of(release(terms, store=store, batch="b", by="Dewi", reason="known")).values("b") == [1, -1]
    assert Checked.of(replay(terms, store=store, batch="b", set="a = 0")).values("b") == [1, -1]


def test_in_place(gate, sqlite):
    sqlite.run("CREATE TABLE t (a bigint, b bigint)", "INSERT INTO t VALUES (1, 1), (-1, 1), (1, -1), (-1, -1)")
    source = Table("t", sqlite.url, in_place=True)
    assert gate(BODY % "{a.range: 2, b.range: 2}", source).report.verdict == "partial"
    has = "expectations: {has: {type: expect_column_distinct_values_to_contain_set, column: a, value_set: [1, 7]}}"
    result = gate(BODY % "{a.range: 2, b.range: 1}" + has, source, "other")
    assert "holds: 7 is missing. 2 of 4 rows (50.00%) broke b.range" in result.report.summary


def test_pages_and_trials_tell_a_limit_from_another_cause(gate, tmp_path):
    source = write(tmp_path / "in.csv", DATA)
    for tolerance, is_over in (("{a.range: 2}", False), ("{default: 9, a.range: 1}", True), ("1", True)):
        terms = contract(BODY % tolerance + "row_count: {min: 9}")
        assert was_over_tolerance(gate(terms, source).report, terms) == is_over
    old = contract(BODY % 2)
    for tolerance, broken in (("{a.range: 2}", []), ("{default: 2, a.range: 1}", ["tolerance"])):
        assert (
            try_change(old, contract(BODY % tolerance), {"tolerance"}, File(source), AS_OF, Runtime()).rules == broken
        )
