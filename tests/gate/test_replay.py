"""Rows come back out of quarantine, once."""

import json
import os
import shutil
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, date, datetime
from decimal import Decimal
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pytest

from airflow_contracts import StoreError, UsageError, check, release, replay
from tests.kit import AS_OF, Checked, contract, write


def orders(tolerance="100%", lowest=0, more=""):
    columns = f"columns: {{id: {{type: string, unique: true}}, n: {{type: integer, min: {lowest}}}}}"
    return contract(f"tolerance: {tolerance}\n{more}\n{columns}")


DATA = "id,n\na,1\nb,-1\na,-1\nc,-9\nd\n"


@pytest.fixture
def place(tmp_path):
    return {"store": tmp_path / "store", "batch": "b"}


@pytest.fixture
def gate(tmp_path, place):
    return lambda loaded, data=DATA, name="in.csv": check(loaded, write(tmp_path / name, data), as_of=AS_OF, **place)


def repaired(report, folder, **changes):
    """A copy of the quarantine, with new data for the rows named r1, r2 and so on."""
    records = [json.loads(line) for line in Path(report.quarantine).read_text().splitlines()]
    return write(
        folder / "fixed.jsonl",
        "\n".join(json.dumps(r | {"data": changes.get(f"r{r['row']}", r["data"])}) for r in records),
    )


def test_a_looser_contract_releases_what_now_passes_and_never_again(gate, place):
    gate(orders())
    first = Checked.of(replay(orders(lowest=-1), **place))
    assert first.report.verdict == "partial"
    assert first.accepted.to_pydict() == {"id": ["b"], "n": [-1]}
    assert first.bad == {3: ["id.unique"], 4: ["n.range"], 5: ["record"]}
    assert [record["data"] for record in first.quarantined] == [{"id": "a", "n": "-1"}, {"id": "c", "n": "-9"}, "d"]
    assert first.rule("row_count").status == "not_run"

    assert replay(orders(lowest=-1), **place).verdict == "failed"
    assert replay(orders(lowest=-1), **place).accepted is None
    assert Checked.of(replay(orders(lowest=-9), **place)).values("id") == ["c"]


def test_repairs_are_judged_and_keys_are_checked_against_all_that_was_published(gate, place, tmp_path):
    report = gate(orders())
    fixed = repaired(report, tmp_path, r2={"id": "b", "n": 2}, r5="d,5")
    assert Checked.of(replay(orders(), fixed=fixed, **place)).accepted.to_pydict() == {"id": ["b", "d"], "n": [2, 5]}
    fixed = repaired(report, tmp_path, r2={"id": "x", "n": 2}, r3={"id": "d", "n": "3"}, r4={"id": "c", "n": "4"})
    second = Checked.of(replay(orders(), fixed=fixed, **place))
    assert second.values("id") == ["c"]
    assert second.bad == {3: ["id.unique"]}
    assert second.quarantined[0]["data"] == {"id": "d", "n": "3"}


def test_a_key_is_still_taken_after_its_type_has_changed(gate, place):
    gate(contract("tolerance: 100%\ncolumns: {id: {type: integer, unique: true}}"), "id\n1\n1\nx\n")
    assert Checked.of(replay(contract("columns: {id: {type: string, unique: true}}"), **place)).values("id") == ["x"]


def test_a_retry_returns_the_same_rows_even_after_later_replays(gate, place):
    gate(orders())
    first = replay(orders(lowest=-1), replay_id="one", **place)
    replay(orders(lowest=-9), **place)
    assert replay(orders(lowest=-9), replay_id="one", **place) == first


def test_replays_at_once_release_a_row_once(gate, place):
    gate(orders())
    with ThreadPoolExecutor(4) as pool:
        reports = list(pool.map(lambda _: replay(orders(lowest=-9), **place), range(4)))
    assert [Checked.of(report).values("id") for report in reports if report.accepted] == [["b", "c"]]


@pytest.mark.parametrize(
    ("name", "data", "released"),
    [
        ("in.csv", "n;price;day\n1;1,5;03/10/2026\n-1.000;2,5;04/10/2026\n-1;x;\n", -1000),
        ("in.jsonl", '{"n": 1}\n{"n": -1, "price": 2.5, "day": "04/10/2026"}\n{"n": "-1"}\n', -1),
        (
            "in.parquet",
            pa.table(
                {"n": [Decimal(1), Decimal(-1), Decimal("-1.5")], "price": [1, 2.5, 1], "day": [date(2026, 10, 4)] * 3}
            ),
            -1,
        ),
    ],
    ids=["csv", "jsonl", "parquet"],
)
def test_rows_are_read_again_as_their_source_wrote_them(gate, place, name, data, released):
    body = """
tolerance: 100%
csv: {thousands: "."}
columns: {n: {type: integer, min: 0}, price: {type: decimal, scale: 1}, day: {type: date, format: "%d/%m/%Y"}}
"""
    gate(contract(body), data, name)
    result = Checked.of(replay(contract(body.replace(", min: 0", "")), **place))
    assert result.accepted.to_pylist() == [{"n": released, "price": Decimal("2.5"), "day": date(2026, 10, 4)}]
    assert list(result.bad) == [3]


def test_rows_of_many_files_keep_their_numbers_and_files(place, tmp_path):
    files = [write(tmp_path / "a.csv", "id,n\na,1\nb,-9\n"), write(tmp_path / "b.jsonl", '{"n": -1}\n{"n": "-1"}')]
    check(orders(), files, **place)
    result = Checked.of(replay(orders(lowest=-1), **place))
    assert [(record["row"], record["file"]) for record in result.quarantined] == [
        (2, str(files[0])),
        (4, str(files[1])),
    ]


def test_a_held_batch_is_replayed_whole_from_its_copy_as_of_its_own_time(gate, place, tmp_path):
    fresh = "freshness: {max_age: 1h}"
    source = write(tmp_path / "in.csv", DATA)
    os.utime(source, (AS_OF.timestamp() - 7200,) * 2)
    check(orders(more=fresh), source, as_of=AS_OF, **place)
    source.unlink()
    place["store"] = shutil.move(place["store"], tmp_path / "moved [1]")
    assert [rule.id for rule in replay(orders(more=fresh), **place).failures][-1] == "freshness"
    result = Checked.of(replay(orders(more=fresh.replace("1h", "3h")), **place))
    assert result.values("id") == ["a"]
    assert list(result.bad) == [2, 3, 4, 5]
    assert result.report.as_of == AS_OF.isoformat()
    assert Checked.of(replay(orders(lowest=-1), **place)).values("id") == ["b"]


def test_a_held_batch_takes_repairs_and_must_still_meet_its_tolerance(gate, place, tmp_path):
    report = gate(orders(2))
    assert replay(orders(2), fixed=repaired(report, tmp_path, r5="d,5"), **place).verdict == "failed"
    result = Checked.of(replay(orders(2), fixed=repaired(report, tmp_path, r5="d,5", r2={"id": "b", "n": 2}), **place))
    assert result.values("id") == ["a", "b", "d"]
    assert list(result.bad) == [3, 4]


def test_a_held_batch_remembers_its_repairs_for_the_release(gate, place, tmp_path):
    replay(orders(0), fixed=repaired(gate(orders(0)), tmp_path, r2={"id": "b", "n": 2}), **place)
    replay(orders(0), **place)
    assert Checked.of(release(orders(0), by="on-call", reason="urgent", **place)).values("id") == ["a", "b"]


def test_typed_values_do_not_change_on_their_way_through_a_replay(gate, place, tmp_path):
    body = "tolerance: 1\ncolumns: {n: {type: integer, max: 9}, d: {type: decimal, scale: 2}}"
    table = pa.table({"n": [1, 2.0**60, 10, 3], "d": pa.array([0.1, 1, 1, 0.1], pa.float32())})
    fixed = repaired(gate(contract(body), table, "in.parquet"), tmp_path, r3={"n": 2, "d": 1})
    assert Checked.of(replay(contract(body), fixed=fixed, **place)).values("n") == [1, 2, 3]
    assert Checked.of(replay(contract(body.replace(", max: 9", "")), **place)).values("n") == [2**60]


def test_a_held_frame_of_mixed_objects_keeps_its_good_rows(place):
    loaded = contract("columns: {v: {type: number}, w: {type: string}}")
    check(loaded, pd.DataFrame({"v": [Decimal("1.5"), None, Decimal(3)], "w": ["a", "b", 3]}), **place)
    assert Checked.of(release(loaded, by="on-call", reason="urgent", **place)).values("v") == [1.5, None]


def test_a_column_renamed_in_the_contract_is_not_released_as_nulls(gate, place, tmp_path):
    report = gate(orders(), "id,n\na,1\nb,-1\n")
    renamed = contract("columns: {id: {type: string}, amount: {type: integer}}")
    assert "may have been renamed" in replay(renamed, **place).summary
    fixed = repaired(report, tmp_path, r2={"id": "b", "amount": "1"})
    assert Checked.of(replay(renamed, fixed=fixed, **place)).values("amount") == [1]


def test_a_batch_that_could_not_be_read_is_replayed_once_the_contract_can(gate, place):
    gate(orders(), "id,n\né,1\n".encode("cp1252"))
    assert replay(orders(), **place).rows is None
    with pytest.raises(UsageError, match="no good row"):
        release(orders(), by="on-call", reason="why not", **place)
    assert Checked.of(replay(orders(more="csv: {encoding: cp1252}"), **place)).values("id") == ["é"]


def test_a_named_person_releases_a_held_batchs_good_rows_once(gate, place):
    gate(orders(0))
    with pytest.raises(UsageError, match="name of the person"):
        release(orders(0), by=" ", reason="urgent", **place)
    report = release(orders(0, lowest=-9), by="on-call", reason="urgent", release_id="r", **place)
    assert Checked.of(report).values("id") == ["a"]
    assert report.action.by == "on-call"
    assert report.action.reason == "urgent"
    assert release(orders(0), by="on-call", reason="urgent", release_id="r", **place) == report
    with pytest.raises(UsageError, match="not held"):
        release(orders(0), by="on-call", reason="again", **place)
    assert Checked.of(replay(orders(0, lowest=-9), **place)).values("id") == ["b", "c"]


@pytest.mark.parametrize(
    ("fixed", "words"),
    [
        ('{"row": 2, "data": {"id": "b", "nn": 1}}', "not a column"),
        ('{"row": 1, "data": {}}', "not in this batch's quarantine"),
        ('{"row": 2, "data": {}}\n{"row": 2, "data": {"n": 1}}', "row 2 twice"),
        ('{"row": 2, "data": {}}\n{"row": 3', "fixed:2"),
        ("id,n\nb,1", "not an exported quarantine"),
        (b"#row,id\n2,\xe9", "not UTF-8"),
    ],
)
def test_a_wrong_repair_file_is_refused_and_changes_nothing(gate, place, tmp_path, fixed, words):
    gate(orders())
    before = sorted(path for path in place["store"].rglob("*") if path.is_file())
    with pytest.raises(UsageError, match=words):
        replay(orders(), fixed=write(tmp_path / "fixed", fixed), **place)
    assert sorted(path for path in place["store"].rglob("*") if path.is_file()) == before


def test_a_quarantine_that_was_cut_in_the_store_is_a_fault(gate, place):
    file = Path(gate(orders()).quarantine)
    file.write_text("".join(file.read_text().splitlines(keepends=True)[:2]))
    with pytest.raises(StoreError, match="has 2 rows"):
        replay(orders(), **place)


def test_there_is_nothing_to_replay_of_an_unknown_or_observed_batch(place, tmp_path):
    with pytest.raises(UsageError, match="no batch"):
        replay(orders(), **place)
    check(orders(), write(tmp_path / "in.csv", DATA), mode="observe", as_of=datetime.now(UTC), **place)
    with pytest.raises(UsageError, match="only observed"):
        replay(orders(), **place)
