"""Columns in folders' names, linked folders, and files that land during a check."""

import json
import re
from datetime import date
from pathlib import Path

import pyarrow as pa
import pyarrow.dataset as ds
import pytest

from airflow_contracts import SourceError, UsageError, check, release, replay
from airflow_contracts.base.runtime import Runtime
from airflow_contracts.gate.freshness import look
from tests.kit import AS_OF, Checked, contract, write

IDS = contract("columns: {id: {type: integer}}")
BODY = """
csv: {null_values: [NA], decimal: ","}
columns:
  id: {type: integer, min: 0}
  region: {type: string, allowed: [%s]}
  month: {type: integer, aliases: _m}
"""


def one_row(kind, number):
    return {"csv": f"id\n{number}\n", "jsonl": f'{{"id": {number} }}', "parquet": pa.table({"id": [number]})}[kind]


def test_partitions_come_back_as_they_were_written(tmp_path):
    rows = pa.table(
        {
            "id": [1, 2, 3],
            "city": ["São Paulo/SP", None, "a=b 100%+"],
            "day": [date(2026, 10, 18), date(2026, 10, 19), date(2026, 10, 20)],
            "paid": [True, False, None],
        }
    )
    ds.write_dataset(
        rows, tmp_path / "t", format="parquet", partitioning=["day", "city", "paid"], partitioning_flavor="hive"
    )
    loaded = contract("""
freshness: {column: day, max_age: 1h}
columns: {id: {type: integer}, city: {type: string}, day: {type: date, required: true}, paid: {type: boolean}}""")
    result = Checked.of(check(loaded, tmp_path / "t", store=tmp_path / "store", as_of=AS_OF))
    assert result.failed == {}
    assert result.accepted.to_pydict() == rows.to_pydict()
    assert look(loaded, tmp_path / "t", AS_OF).fresh
    assert not look(loaded, tmp_path / "t/day=2026-10-18", AS_OF).fresh


def test_a_value_in_the_file_comes_before_its_folders(tmp_path):
    write(tmp_path / "t/region=eu/a.csv", "id,region\n1,us\n2,\n")
    write(tmp_path / "t/region=eu/b.jsonl", '{"id": 3, "region": "us"}\n{"id": 4}')
    result = Checked.of(check(contract(BODY % "eu, us"), tmp_path / "t", store=tmp_path / "store"))
    assert result.values("region") == ["us", None, "us", "eu"]


@pytest.mark.parametrize("tolerance", [0, 2], ids=["held", "partial"])
@pytest.mark.parametrize("kind", ["csv", "jsonl", "parquet"])
def test_a_replay_has_the_folders_columns_and_can_repair_them(tmp_path, kind, tolerance):
    for number, region in enumerate(["eu", "NA", "UK"], 1):
        write(tmp_path / f"t/_m=01/region={region}/a.{kind}", one_row(kind, number))
    place = {"store": tmp_path / "store", "batch": "b"}
    first = Checked.of(check(contract(f"tolerance: {tolerance}" + BODY % "eu"), tmp_path / "t", **place))
    assert [(row["data"]["region"], row["data"]["_m"]) for row in first.quarantined] == [("NA", 1), ("UK", 1)]

    fixed = write(tmp_path / "fixed.jsonl", Path(first.report.quarantine).read_text().replace('"UK"', '"GB"'))
    second = Checked.of(replay(contract(BODY % "eu, NA, GB"), fixed=fixed, **place))
    rows = (first.accepted.to_pylist() if first.accepted else []) + second.accepted.to_pylist()
    assert sorted(tuple(row.values()) for row in rows) == [(1, "eu", 1), (2, "NA", 1), (3, "GB", 1)]


@pytest.mark.parametrize("kind", ["csv", "jsonl", "parquet"])
def test_a_repair_of_a_held_batch_leaves_the_folders_columns_in_the_other_rows(tmp_path, kind):
    rows = {
        "csv": "id\n-1\n-2\n3\n",
        "jsonl": '{"id":-1}\n{"id":-2}\n{"id":3}',
        "parquet": pa.table({"id": [-1, -2, 3]}),
    }
    source = write(tmp_path / f"t/_m=01/region=eu/a.{kind}", rows[kind])
    loaded = contract(BODY % "eu")
    place = {"store": tmp_path / "store", "batch": "b"}
    first, second = Checked.of(check(loaded, source, **place)).quarantined
    fixed = write(tmp_path / "fixed.jsonl", json.dumps(first | {"data": first["data"] | {"id": 1}}))
    (left,) = Checked.of(replay(loaded, fixed=fixed, **place)).quarantined
    assert left["data"] == second["data"]
    assert left["data"]["region"] == "eu"


def test_a_quarantined_record_gains_only_the_folders_columns_that_it_lacks(tmp_path):
    source = write(tmp_path / "t/_m=1/a.jsonl", '{"id":-1,"month":2}\n{"id":-2,"Month":null}\n{"id":-3}\n{"id"')
    result = Checked.of(check(contract(BODY % "eu"), source, store=tmp_path / "store"))
    expected = [{"id": -1, "month": 2}, {"id": -2, "Month": None}, {"id": -3, "_m": 1}, '{"id"']
    assert [row["data"] for row in result.quarantined] == expected


def test_a_repaired_ragged_record_and_a_release_get_the_folders_columns(tmp_path):
    source = write(tmp_path / "t/region=eu/_m=2/a.csv", "id\n1\n2,x\n")
    loaded = contract(BODY % "eu")
    place = {"store": tmp_path / "store", "batch": "b"}
    held = Checked.of(check(loaded, source, **place))
    assert Checked.of(release(loaded, by="on-call", reason="fine", **place)).values("region") == ["eu"]
    fixed = write(tmp_path / "fixed.jsonl", json.dumps(held.quarantined[0] | {"data": "2"}))
    assert Checked.of(replay(loaded, fixed=fixed, **place)).accepted.to_pylist() == [
        {"id": 2, "region": "eu", "month": 2}
    ]


def test_a_personal_value_in_a_folders_name_is_not_reported(tmp_path):
    write(tmp_path / "t/user=siti/a.csv", "id\n1\n")
    write(tmp_path / "t/user=budi/a.csv", "id\nx\n")
    loaded = contract("tolerance: 1\ncolumns: {id: {type: integer}, user: {type: string, pii: direct}}")
    result = Checked.of(check(loaded, tmp_path / "t", store=tmp_path / "store"))
    assert result.values("user") == ["siti"]
    assert len(set(result.report.sources)) == 2
    assert not re.search("=siti|budi", json.dumps(result.report.to_dict()))


def test_one_error_body_among_good_files_holds_the_batch(tmp_path):
    write(tmp_path / "t/region=eu/1.json", '[{"id": 1}]')
    write(tmp_path / "t/region=eu/2.json", '{"error": "busy"}')
    assert "2.json cannot be read: no record has any" in check(contract(BODY % "eu"), tmp_path / "t").summary


@pytest.mark.parametrize("pattern", ["in", "in/*/*.csv", "in/**/*.csv", "in/**", "in/*"])
def test_linked_folders_are_followed_and_each_file_is_read_once(tmp_path, pattern):
    write(tmp_path / "in/day1/a.csv", "id\n1\n")
    write(tmp_path / "elsewhere/b.csv", "id\n2\n")
    for link, target in {"in/day2": "../elsewhere", "in/current": "day1", "in/day1/up": ".."}.items():
        (tmp_path / link).symlink_to(target)
    report = check(IDS, f"{tmp_path}/{pattern}")
    assert report.sources == (f"{tmp_path}/in/day1/a.csv", f"{tmp_path}/in/day2/b.csv")


def test_a_broken_link_is_no_omission(tmp_path):
    write(tmp_path / "in/a.csv", "id\n1\n")
    (tmp_path / "in/b.csv").symlink_to("gone.csv")
    with pytest.raises(SourceError, match=r"gone\.csv|b\.csv"):
        check(IDS, tmp_path / "in")


@pytest.mark.parametrize("pattern", ["in", "in/*.csv"])
def test_a_file_that_lands_during_a_check_is_noticed_and_the_retry_has_it(tmp_path, pattern):
    write(tmp_path / "in/a.csv", "id\n1\n")
    runtime = Runtime(progress=lambda *_: write(tmp_path / "in/b.csv", "id\n2\n"))
    place = {"store": tmp_path / "store", "batch": "b"}
    with pytest.raises(SourceError, match=r"b\.csv landed"):
        check(IDS, f"{tmp_path}/{pattern}", runtime=runtime, **place)
    assert not list(tmp_path.glob("store/**/*.parquet"))
    assert check(IDS, f"{tmp_path}/{pattern}", **place).rows.total == 2


def test_repairs_are_refused_once_their_row_numbers_mean_other_records(tmp_path):
    body = "columns: {id: {type: integer}, note: {type: string}}\ncsv: {quote: %s}"
    place = {"store": tmp_path / "store", "batch": "b"}
    held = check(contract(body % """'"'"""), write(tmp_path / "in.csv", 'id,note\n1,"a\n2,b"\nx,c\n'), **place)
    fixed = write(tmp_path / "fixed.jsonl", Path(held.quarantine).read_text().replace('"x"', '"3"'))
    with pytest.raises(UsageError, match="Row 2 is no longer read as"):
        replay(contract(body % "none"), fixed=fixed, **place)
