"""now() and its relatives give one answer, wherever and whenever a batch is judged."""

import pytest

from airflow_contracts import Table, UsageError, discard, release, replay
from tests.kit import Checked, contract, write

# In Honolulu, the batch is judged as of 23:00 on the 19th.
BODY = """
timezone: Pacific/Honolulu
tolerance: %s
columns: {n: {type: integer}, seen: {type: timestamp}}
checks:
  recent: seen > now() - INTERVAL '1 day' AND seen < CURRENT_DATE + 1
  today: CAST(seen AS DATE) = CURRENT_DATE AND EXTRACT(hour FROM seen) < 22
"""
ROWS = [(1, "2026-10-19 08:00"), (2, "2026-10-18 23:30"), (3, "2026-10-20 00:00"), (4, "2026-10-19 22:00")]
BAD = {2: ["check.today"], 3: ["check.recent", "check.today"], 4: ["check.today"]}


@pytest.fixture
def source(tmp_path):
    return write(tmp_path / "in.csv", "n,seen\n" + "".join(f"{n},{seen}\n" for n, seen in ROWS))


def test_a_replay_and_a_release_keep_the_time_of_the_check(gate, store, source):
    assert gate(BODY % 0, source).bad == BAD
    terms = contract(BODY % 0)
    assert Checked.of(replay(terms, store=store, batch="b")).bad == BAD
    assert Checked.of(release(terms, store=store, batch="b", by="Dewi", reason="known")).values("n") == [1]
    assert Checked.of(replay(terms, store=store, batch="b")).bad == BAD


def test_in_place_the_database_is_given_the_time_and_the_worker_takes_times_apart(gate, any_database):
    rows = ", ".join(map(str, ROWS))
    any_database.run("CREATE TABLE visits (n bigint, seen varchar(20))", f"INSERT INTO visits VALUES {rows}")
    result = gate(BODY % 3, Table("visits", any_database.url, in_place=True))
    assert result.bad == BAD
    assert result.rule("check.today").judged_by == "expect_rows_to_meet_condition"


def test_rows_are_chosen_and_changed_as_of_their_batch(gate, store, source):
    gate(BODY % 3, source)
    place = {"store": store, "batch": "b"}
    terms = contract(BODY % 3)
    gone = discard(terms, where="CAST(seen AS DATE) > CURRENT_DATE", by="Dewi", reason="early", **place)
    assert gone.action.rows == 1
    mended = Checked.of(replay(terms, where="seen < CURRENT_DATE", set="seen = date_trunc('day', now())", **place))
    assert [seen.isoformat() for seen in mended.values("seen")] == ["2026-10-19T10:00:00+00:00"]


def test_a_mistyped_cell_is_cast_from_its_text_and_never_rounded(gate, store, tmp_path):
    body = "tolerance: 9\ncolumns: {n: {type: integer, min: 0}}"
    gate(body, write(tmp_path / "in.csv", "n\n1\n2.5\n-03\nmany\n"))
    place = {"store": store, "batch": "b"}
    assert replay(contract(body), set="n = CAST(n AS INTEGER)", dry_run=True, **place).rows.accepted == 0
    assert Checked.of(replay(contract(body), set="n = abs(round(CAST(n AS DECIMAL)))", **place)).values("n") == [3, 3]
    with pytest.raises(UsageError) as refusal:
        replay(contract(body), where="n = CAST('siti' AS INTEGER)", **place)
    assert "siti" not in str(refusal.value)
