"""Seeing, exporting and purging the quarantine."""

import csv
import json
import shutil
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
from pydantic import TypeAdapter

from airflow_contracts import UsageError, check, load_contract, replay
from airflow_contracts.alerts.cases import Case
from airflow_contracts.alerts.mutes import active_mutes
from airflow_contracts.base.locations import locate
from airflow_contracts.base.runtime import Runtime
from airflow_contracts.store import versioned
from airflow_contracts.store.layout import Store
from tests.kit import HEAD, PROJECT, Checked, contract, write

BODY = """
tolerance: 100%
retention: 10d
columns:
  n: {type: integer, min: 0}
  note: {type: string}
  email: {type: string, pii: direct}
"""
DATA = "n,note,email,phone\n1,,,\n-1,late,budi@example.com,555\nsiti@example.com,Siti,,\ndewi@example.com\n"


@pytest.fixture
def cli(tmp_path, monkeypatch, run_cli):
    write(tmp_path / "contracts/sample.yaml", HEAD + BODY)
    monkeypatch.chdir(tmp_path)
    return lambda *arguments, **options: run_cli(*arguments, "--store=store", **options)


def gate(batch, data=DATA, name="in.csv"):
    return check(contract(BODY), write(Path(name), data), store="store", batch=batch)


def test_list_shows_what_waits_why_since_when_and_whose(cli):
    gate("clean", "n,note,email\n1,,\n"), gate("ranged", "n,note,email\n1,,\n-1,,\n"), gate("held", "")

    def batches(*filters):
        return sorted(batch["batch"] for batch in cli("quarantine", "list", *filters, "--json"))

    assert batches() == ["held", "ranged"]
    assert batches("sample", "--kind=schema") == ["held"]
    assert batches("--rule=n.range") == ["ranged"]
    table = cli("quarantine", "list")
    assert [word for word in ("checkout", "n.range (1)", "the whole batch", "1 row") if word not in table] == []
    write(Path("contracts/sample.yaml"), HEAD + BODY.replace("min: 0", "min: -1"))
    assert "Released 1 of 1" in cli("replay", "sample", "--batch=ranged")
    assert "1 row not delivered" in cli("quarantine", "list")
    cli("load", "sample", "--batch=ranged", "--delivered-by=a script")
    assert batches() == ["held"]


def test_show_masks_personal_undeclared_and_slipped_values(cli):
    gate("b")
    rows = cli("quarantine", "show", "sample", "--batch=b", "--json")["rows"]
    assert [row["data"] for row in rows] == [
        {"n": "-1", "note": "late", "email": "***", "(1 undeclared column)": "***"},
        {"n": "aaaa@aaaaaaa.aaa", "note": "Aaaa", "email": "***", "(1 undeclared column)": "***"},
        "***",
    ]
    assert [(row["line"], row["masked"]) for row in rows] == [(3, []), (4, ["n", "note"]), (5, [])]
    assert "n=masked, like aaaa@aaaaaaa.aaa" in cli("quarantine", "show", "sample", "--batch=b")
    assert [
        row["row"] for row in cli("quarantine", "show", "sample", "--batch=b", "--kind=schema", "--json")["rows"]
    ] == [3, 4]
    write(Path("contracts/sample.yaml"), HEAD + BODY.replace("note: {type: string", "note: {pii: direct, type: string"))
    shown = cli("quarantine", "show", "sample", "--batch=b")
    assert [word for word in ("n=-1", "late", "budi", "555", "dewi") if word in shown] == ["n=-1"]


def test_a_csv_export_runs_no_formula_and_reads_back_unchanged(cli):
    notes = ["=1+1", " +A1", "@SUM(1)", "\t-2", "'quoted", "007", "1e5", "TRUE", 'a,"b"\r\nc', "é", "", None, 5]
    lines = [json.dumps({"n": -1, "note": note, "=key": 1}) for note in notes]
    before = Checked.of(gate("b", "\n".join(['{"n": 1}', *lines, "=oops"]), "in.jsonl")).quarantined
    cli("quarantine", "export", "sample", "--batch=b", "-o", "rows.csv")
    with open("rows.csv", newline="", encoding="utf-8-sig") as file:
        table = list(csv.reader(file))
    assert not [cell for row in table for cell in row if cell.lstrip(" ").startswith(("=", "+", "-", "@", "\t", "00"))]

    unchanged = Checked.of(replay(contract(BODY), store="store", batch="b", fixed="rows.csv"))
    assert unchanged.quarantined == before

    table[1][3] = "5"
    table[6][3] = "6"
    table[-1][2] = '{"n": 7}'
    with open("rows.csv", "w", newline="", encoding="utf-8") as file:
        csv.writer(file, delimiter=";").writerows(table)
    released = Checked.of(replay(contract(BODY), store="store", batch="b", fixed="rows.csv"))
    assert released.values("n") == [5, 6, 7]
    assert released.values("note") == ["=1+1", "007", None]


def test_an_export_overwrites_nothing_and_json_lines_is_the_quarantine_itself(cli):
    report = gate("b")
    exported = list(map(json.loads, cli("quarantine", "export", "sample", "--batch=b").splitlines()))
    assert exported == [{"attempt": report.attempt, **record} for record in Checked.of(report).quarantined]
    cli("quarantine", "export", "sample", "--batch=b", "-o", "in.csv", status=2)
    assert Path("in.csv").read_text() == DATA


@pytest.mark.parametrize("file", ["rows.csv", "rows.jsonl"])
def test_another_batchs_export_is_refused(cli, file):
    gate("a"), gate("b")
    cli("quarantine", "export", "sample", "--batch=a", "-o", file)
    with pytest.raises(UsageError, match="of another batch"):
        replay(contract(BODY), store="store", batch="b", fixed=file)


def test_an_edited_number_is_read_by_the_contracts_marks(cli):
    loaded = contract("tolerance: 1\ncsv: {thousands: .}\ncolumns: {n: {type: integer, min: -5000}}")
    check(loaded, write(Path("in.csv"), "n\n1\n-20.000\n"), store="store", batch="b")
    cli("quarantine", "export", "sample", "--batch=b", "-o", "rows.csv")
    write(Path("rows.csv"), Path("rows.csv").read_bytes().replace(b"-20.000", b"-2.000"))
    assert Checked.of(replay(loaded, store="store", batch="b", fixed="rows.csv")).values("n") == [-2000]


def test_a_purge_as_of_the_future_leaves_a_running_attempt(cli):
    def purge(*_):
        cli("quarantine", "purge", "sample", in_days(999))

    report = check(contract(BODY), write(Path("in.csv"), DATA), store="store", runtime=Runtime(progress=purge))
    assert len(Checked.of(report).quarantined) == 3


def test_release_records_who_and_why(cli):
    check(contract(BODY.replace("100%", "0")), write(Path("in.csv"), DATA), store="store", batch="b")
    report = cli("release", "sample", "--batch=b", "--by=on-call", "--reason=month end", "--json")
    assert report["rows"]["accepted"] == 1
    assert report["summary"] == "Released by on-call: month end"


def in_days(days):
    return f"--as-of={datetime.now(UTC) + timedelta(days=days)}"


def test_purge_deletes_only_what_is_old_and_not_needed(cli):
    clean = gate("clean", "n\n1\n")
    superseded = gate("b")
    waiting = gate("b")
    held = gate("held", "n\n-1\n")
    leftover = write(Path(waiting.accepted).parent.with_name("20260101T000000000000-00000000") / "accepted/x", "")
    foreign = write(Path(waiting.accepted).parent.with_name("notes.txt"), "")
    places = [
        clean.accepted,
        superseded.quarantine,
        leftover,
        waiting.accepted,
        waiting.quarantine,
        held.held_source,
        foreign,
    ]

    def purge(*options):
        cli("quarantine", "purge", "sample", *options)
        return "".join("x" if Path(place).exists() else "-" for place in places)

    assert purge(in_days(11), "--unresolved", "--dry-run") == "xxxxxxx"
    assert purge(in_days(9), "--unresolved") == "xx-xxxx"
    assert purge(in_days(11)) == "---xxxx"
    assert replay(contract(BODY.replace("min: 0", "min: -1")), store="store", batch="b").rows.accepted == 1
    assert purge(in_days(11), "--unresolved", "--batch=held") == "---xx-x"
    assert purge(in_days(11), "--unresolved") == "---xx-x"  # the replayed row is not delivered
    cli("load", "sample", "--batch=b", "--delivered-by=a script")
    assert purge(in_days(11), "--unresolved") == "------x"
    assert len(list(Path("store").rglob("report.json"))) == 4
    assert cli("quarantine", "list", "--json") == []
    with pytest.raises(UsageError, match="purged"):
        replay(contract(BODY), store="store", batch="b")


def test_the_stored_sample_of_format_1_still_opens(cli):
    shutil.copytree(PROJECT / "tests/store/store-1", "store")
    assert sorted((b["batch"], b["held"]) for b in cli("quarantine", "list", "--json")) == [
        ("held", True),
        ("partial", False),
    ]
    assert [row["row"] for row in cli("quarantine", "show", "sample", "--batch=partial", "--json")["rows"]] == [3]
    (stored,) = Path("store/sample/batches/held").glob("*/contract.yaml")
    assert load_contract(stored).version == "1.0.0"
    looser = contract("columns: {id: {type: string, unique: true}, n: {type: integer}}")
    released = [Checked.of(replay(looser, store="store", batch=batch)).values("id") for batch in ("partial", "held")]
    assert released == [["c"], ["a", "b", "c", "d"]]
    store = Store(locate("store"))
    assert [mute.by for mute in active_mutes(store, "sample", datetime(2026, 10, 20, 10, tzinfo=UTC))] == ["on-call"]
    (incident,) = Path("store/sample/incidents").iterdir()
    assert (
        TypeAdapter(Case).validate_python(versioned.latest(locate(incident))).outbox.letters[0].message.state
        == "failed"
    )


def test_a_replay_by_name_never_takes_another_contract(cli, run_cli):
    gate("b")
    lax = HEAD + BODY.replace("min: 0", "min: -9")
    write(Path("contracts/sample.yaml"), lax.replace("name: sample", "name: other"))
    write(Path("contracts/strict.yaml"), HEAD + BODY)
    assert cli("replay", "sample", "--batch=b", "--json", status=1)["rows"]["accepted"] == 0
    write(Path("contracts/a_draft.yaml"), lax)
    cli("replay", "sample", "--batch=b", status=2)
    assert "Several contracts are named" in run_cli.said
    Path("contracts/a_draft.yaml").unlink()
    write(Path("contracts/sample.yaml"), lax.replace("1.0.0", "0.9.0"))
    cli("replay", "sample", "--batch=b", status=2)
    assert cli("replay", "contracts/sample.yaml", "--batch=b", "--json")["rows"]["accepted"] == 1
