"""A batch's page, in the UI and as a file."""

import getpass
import json
import re
import subprocess
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
from fsspec.implementations.local import LocalFileSystem

from airflow_contracts import check, discard, load_contract, release, replay
from airflow_contracts.alerts.dispatch import dispatch
from airflow_contracts.alerts.events import Event, Subject
from airflow_contracts.base.locations import locate
from airflow_contracts.base.report import Origin
from airflow_contracts.cli.app import main
from airflow_contracts.store import fates
from airflow_contracts.store import pages as index
from airflow_contracts.store.batches import find_batch
from airflow_contracts.store.layout import Store
from airflow_contracts.store.purge import removals, remove
from airflow_contracts.store.runs import Finding, TaskNote, write_note
from tests.kit import AS_OF, HEAD, write
from tests.web.conftest import BODY, Page

PERSONAL = """\
tolerance: 100%
columns:
  n: {type: integer, min: 0}
  email: {type: string, format: email, pii: direct}
  city: {type: string}
"""
PEOPLE = "n,email,city,phone\n1,,,\n-1,budi@example.com,Solo,555123\nsiti@example.com,Siti,Dewi,\nrina@example.com\n"
SECRETS = ("budi", "siti@", "Siti", "Dewi", "rina", "555123")


def test_failed_rules_come_first_with_their_expectation(pages):
    pages.check("n,note\n1,\n2,\n-3,x\n", body=BODY + "checks: {odd: n <> -3}")
    page = pages.batch()
    assert page.totals == {"published": 2, "delivered": 2, "waiting": 1, "discarded": 0}
    assert page.all("th")[4:6] == ["n.range", "check.odd"]
    assert 'expect_column_values_to_be_between (column="n", min_value=0)' in page.all("td")
    assert any(cell.startswith("expect_rows_to_meet_condition (") for cell in page.all("td"))
    assert "The reader, not Great Expectations" in page.all("td")
    assert page.marked == ["-3"]


@pytest.mark.parametrize("chunk_bytes", [90, 10**6])
def test_every_page_of_every_filter_has_its_rows(pages, monkeypatch, chunk_bytes):
    monkeypatch.setattr(index, "BLOCK_ROWS", 7)
    rules = {None: lambda n: n % 2 or n % 5 == 0, "n.range": lambda n: n % 2, "note.length": lambda n: n % 5 == 0}
    data = "".join(f"{-n if n % 2 else n},{'é' * 41 * (n % 5 == 0)}\n" for n in range(1, 141))
    pages.check("n,note\n" + data, options={"chunk_bytes": chunk_bytes})
    for rule, breaks in rules.items():
        expected = [str(n) for n in range(1, 141) if breaks(n)]
        for number, start in enumerate(range(0, len(expected), 25), 1):
            page = pages.batch(page=number, **{"rule": rule} if rule else {})
            assert [text.split()[0] for text in page.all("th") if text[0].isdigit()] == expected[start : start + 25]
    assert "76 to 84 of 84" in pages.batch(page=99).text


def test_a_late_page_reads_only_its_own_part_of_the_quarantine(pages, monkeypatch):
    report = pages.check("n,note\n" + "".join(f"-{n},\n" for n in range(1, 20_001)))
    read = []
    real = LocalFileSystem.cat_file
    monkeypatch.setattr(LocalFileSystem, "cat_file", lambda *a, **k: read.append(data := real(*a, **k)) or data)
    assert pages.batch(page=800).marked[-1] == "-20000"
    assert sum(map(len, read)) < Path(report.quarantine).stat().st_size / 20


def test_personal_undeclared_and_slipped_values_are_masked(pages):
    pages.check(PEOPLE, body=PERSONAL)
    page = pages.batch()
    assert [secret for secret in SECRETS if secret in page.source] == []
    assert page.marked == ["-1", "masked, like aaaa@aaaaaaa.aaa", "***"]
    assert "Solo" in page.all("td")


def test_a_row_that_slipped_is_masked_though_its_personal_rule_only_warns(pages):
    pages.check("n,email,city\n1,,\n-1,Solo,Budi\n-2,a@b.id,Bogor\n", body=PERSONAL + "warn: [email.format]")
    assert {"masked, like Aaaa", "Bogor"} <= set(pages.batch().all("td"))


@pytest.mark.parametrize("known_from", ["the folder", "a later batch"])
def test_a_column_that_is_personal_today_is_masked_in_old_batches(pages, known_from):
    body = "columns: {name: {type: string, allowed: [a]%s}, pay: {type: integer%s}}\n"
    body += "expectations: {top: {type: expect_column_max_to_be_between, column: pay, max_value: 1}}"
    report = pages.check("name,pay\na,1\nBudi,98765\n", body=body % ("", ""))
    assert all(value in pages.batch().source for value in ("Budi", "98765"))
    note = Finding.of(report.to_dict(), "")
    write_note(pages.store, TaskNote(Origin("daily", "gate", "run"), datetime.now(UTC), [note]))
    today = (body % (", pii: direct", ", pii: sensitive")).replace("name:", "Name:")
    if known_from == "the folder":
        write(pages.folder / "contracts/sample.yaml", HEAD + today)
    else:
        pages.check("name,pay\na,1\n", batch="later", body=today)
        pages.check("n,note\n1,\n", batch="with neither column")
    assert "98765" not in pages.get("/run", dag="daily", run="run", task="load").source
    assert not any(value in pages.batch().source for value in ("Budi", "98765"))


def test_text_stays_text_under_a_policy(pages):
    tag = '"><script>alert(1)</script>'
    body = f"description: '{tag}'\ncolumns: {{'{tag}': {{type: string, max_length: 1}}}}"
    pages.check(json.dumps({tag: tag}), batch=tag, name=tag, body=body, file="in.jsonl")
    for path, query in (
        ("/", {"search": tag}),
        ("/contract", {"name": tag}),
        ("/batch", {"contract": tag, "batch": tag}),
    ):
        answer = pages.response(path, **query)
        assert tag in Page(answer.text).text
        assert answer.text.count("<script") == 1
        assert answer.headers["Content-Security-Policy"].startswith("default-src 'none';")
        assert "unsafe" not in answer.headers["Content-Security-Policy"]


def test_a_nested_value_marks_its_column(pages):
    body = "columns: {items: {type: array, items: {type: object, columns: {sku: {type: string, required: true}}}}}"
    pages.check('{"items": [{"sku": "a"}, {"sku": null}]}', body=body, file="in.jsonl")
    assert pages.batch().marked == ['[{"sku": "a"}, {"sku": null}]']


def test_it_follows_a_replay_a_new_check_and_a_purge(pages):
    first = pages.check("n,note\n1,\n2,\n-1,\n-2,\n")
    replayed = replay(pages.contract(BODY.replace("min: 0", "min: -1")), store=pages.store.root, batch="b")
    assert pages.batch().marked == ["-2"]
    assert pages.batch(attempt=first.attempt).fates == ["Released", "Waiting"]
    pages.check("n,note\n1,\n-7,\n")
    for earlier in (first, replayed):
        text = pages.batch(attempt=earlier.attempt).text
        assert "checked again since" in text
        assert "From a terminal" not in text
    assert pages.batch().marked == ["-7"]
    later = datetime.now(UTC) + timedelta(days=99)
    remove(removals(pages.store, pages.contract(), later, unresolved=True), later)
    assert "These rows have been purged" in pages.batch().text


def test_what_does_not_exist_says_so(pages):
    pages.check("n,note\n1,\n")
    for query in ({"batch": "../b"}, {"attempt": "../.."}, {"contract": "_runs"}, {"page": "0"}):
        assert "no such record" in pages.batch(status=404, **query).text


def run(*arguments):
    with pytest.raises(SystemExit) as ending:
        main(arguments)
    return ending.value.code


def test_check_writes_the_page_as_one_file(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    write(tmp_path / "c.yaml", HEAD + PERSONAL), write(tmp_path / "in.csv", PEOPLE)
    assert run("check", "c.yaml", "in.csv", "--html", "out.html", "--json") == 0
    page = Page(Path("out.html").read_text())
    assert page.marked == ["-1", "masked, like aaaa@aaaaaaa.aaa", "***"]
    assert re.findall("|".join([*SECRETS, "href=", "src=", "<script", r"url\("]), page.source) == []
    assert "default-src &#39;none&#39;" in page.source
    assert json.loads(capsys.readouterr().out)["quarantine"] is None
    assert sorted(path.name for path in tmp_path.iterdir()) == ["c.yaml", "in.csv", "out.html"]
    assert run("check", "c.yaml", "in.csv", "--html", "in.csv") == 2
    assert Path("in.csv").read_text() == PEOPLE


def as_pasted(command):
    """The words that a shell makes of it."""
    script = f"printf '%s\\0' {command}"
    return subprocess.run(["sh", "-c", script], capture_output=True, text=True, check=True).stdout.split("\0")[:-1]


def test_the_commands_of_a_held_batch_work_as_pasted(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write(tmp_path / "c.yaml", HEAD + BODY), write(tmp_path / "in.csv", "n,note\n1,\n-1,\n-2,\n")
    assert run("check", "c.yaml", "in.csv", "--html=out.html", "--store=my store", "--batch=it's $x") == 1
    commands = list(map(as_pasted, Page(Path("out.html").read_text()).commands))
    assert [run(*command[1:]) for command in commands] == [1, 1, 0, 1, 0, 0]
    action = find_batch(Store(locate("my store")), "sample", "it's $x").current.action
    assert (action.kind, action.by) == ("release", getpass.getuser())
    assert action.reason == "The good rows are needed despite n.range"


@pytest.mark.parametrize("name", ["country", "order", "ship to"])
def test_the_offered_repair_needs_only_the_right_value(pages, run_cli, name):
    body = f"tolerance: 50%\ncolumns: {{n: {{type: integer}}, {name}: {{type: string, allowed: [GB]}}}}"
    file = write(pages.folder / "contracts/sample.yaml", HEAD + body)
    for batch in "ab":
        pages.check(f"n,{name}\n1,GB\n2,GB\n3,U'K\n4,FR\n", batch=batch, body=body)
    _, repair, _, _, discard = (
        [*as_pasted(command)[2:], f"--store={pages.store.root}"] for command in pages.batch().commands
    )
    repair[1] = discard[2] = file
    run_cli(*repair, status=1)
    run_cli(*discard)
    assert pages.batch().totals["waiting"] == 2
    repair[repair.index("--set") + 1] = repair[repair.index("--set") + 1].replace("U''K", "GB")
    for command in (repair, discard):
        run_cli(*(word for word in command if word != "--dry-run"))
    assert pages.batch("a").totals == {"published": 3, "delivered": 2, "waiting": 1, "discarded": 0}
    assert pages.batch("b").totals == {"published": 3, "delivered": 2, "waiting": 0, "discarded": 1}


def test_a_replay_that_frees_nothing_leaves_the_totals(pages):
    pages.check("n,note\n" + "1,\n" * 97 + "-1,\n" * 3)
    replay(pages.contract(), store=pages.store.root, batch="b")
    page = pages.batch()
    assert page.totals == {"published": 97, "delivered": 97, "waiting": 3, "discarded": 0}
    assert page.all("section")[0].startswith("! Partial")
    assert "Nothing was published" not in page.text


@pytest.mark.parametrize("block_bytes", [50, 400, 10**6])
def test_a_tasks_tab_shows_what_became_of_each_row(pages, monkeypatch, block_bytes):
    monkeypatch.setattr(fates, "_BLOCK_BYTES", block_bytes)
    report = pages.check("n,note\n" + "".join(f"1,\n-{n},{'abc'[n % 3]}\n" for n in range(1, 22)), dag="daily")
    write_note(pages.store, TaskNote(report.origin, datetime.now(UTC), [Finding.of(report.to_dict(), "")]))
    where = {"store": pages.store.root, "batch": "b"}
    replay(pages.contract(), where="note = 'b'", set=["n = -n"], by="Dewi", **where)
    discard(pages.contract(), where="note = 'c'", by="Rina", reason="Test orders", **where)
    tab = pages.get("/run", dag="daily", run="run b", task="gate")
    assert tab.fates == ["Released", "Discarded", "Waiting"] * 7
    assert tab.marked == [str(-n) for n in range(3, 22, 3)]
    assert tab.totals == {"published": 28, "delivered": 0, "waiting": 7, "discarded": 7}
    for told in (
        "Dewi",
        "Where note = 'b' Set n = -n in 7 rows",
        "Rina discarded 7 of 14 quarantined rows: Test orders",
    ):
        assert told in tab.text
    replay(pages.contract(), set=["n = 0"], **where)
    tab = pages.get("/run", dag="daily", run="run b", task="gate")
    assert tab.fates == ["Released", "Discarded", "Released"] * 7
    assert tab.marked == []
    assert "Blocks" not in tab.text
    assert tab.all("section")[0].startswith("✓ Published")


def test_a_held_batch_is_shown_as_released_or_discarded(pages):
    for batch in "ab":
        first = pages.check("n,note\n1,\n-1,\n-2,\n", batch=batch)
    assert pages.batch().totals == {"published": 0, "delivered": 0, "waiting": 3, "discarded": 0}
    signed = {"store": pages.store.root, "by": "Dewi", "reason": "It is month end"}
    release(pages.contract(), batch="a", **signed)
    discard(pages.contract(), batch="b", **signed)
    assert pages.batch("a").all("section")[0].startswith("! Partial sample 1.0.0 Last step: Released by Dewi")
    assert pages.batch().totals == {"published": 0, "delivered": 0, "waiting": 0, "discarded": 3}
    assert pages.batch().commands == []
    assert pages.batch(attempt=first.attempt).fates == ["Discarded", "Discarded"]


def test_a_repaired_row_of_a_batch_that_stays_held_says_so(pages):
    first = pages.check("n,note\n-1,\n-2,\n-3,\n-4,\n")
    place = {"store": pages.store.root, "batch": "b"}
    replay(pages.contract(), where="n = -2", set="n = 2", **place)
    page = pages.batch(attempt=first.attempt)
    assert page.fates == ["Waiting", "Repaired Held with its batch", "Waiting", "Waiting"]
    assert page.marked == ["-1", "-3", "-4"]
    release(pages.contract(), by="Dewi", reason="It is month end", **place)
    assert pages.batch(attempt=first.attempt).fates == ["Waiting", "Released", "Waiting", "Waiting"]


def test_deliveries_are_listed(pages, run_cli):
    pages.check("n,note\n1,\n-1,\n", dag="daily")
    file = write(pages.folder / "contracts/sample.yaml", HEAD + BODY)
    table = (f"--conn-id=sqlite:///{pages.folder}/shop.db", "--table=orders")
    run_cli("load", file, "--batch=b", f"--store={pages.store.root}", *table)
    replay(pages.contract(), store=pages.store.root, batch="b", set=["n = 0"])
    page = pages.batch()
    assert page.totals == {"published": 2, "delivered": 1, "waiting": 0, "discarded": 0}
    assert re.search(r"Deliveries .*/orders .* UTC 1 ", page.text)
    assert page.commands == ["airflow contracts load sample --batch b"]


def test_a_condition_is_hidden_once_its_column_is_personal(pages):
    pages.check("n,note\n1,\n-1,Budi\n")
    replay(pages.contract(), store=pages.store.root, batch="b", where="note = 'Budi'", set=["n = -2"])
    assert "Where note = 'Budi'" in pages.batch().text
    write(pages.folder / "contracts/sample.yaml", HEAD + BODY.replace("max_length: 40", "pii: direct"))
    assert "Budi" not in pages.batch().source


def test_rows_of_files_with_one_name_are_told_apart(pages):
    body = "tolerance: 50%\ncolumns: {n: {type: integer, min: 0}, user: {type: string, pii: direct}}"
    texts = {"eu/user=budi": "n\n1\n-1\n", "us/user=dewi": "\n\nn\n1\n-1\n"}
    files = [write(pages.folder / folder / "orders.csv", text) for folder, text in texts.items()]
    check(pages.contract(body), files, store=pages.store.root, batch="b")
    page = pages.batch()
    places = [re.sub(r"(?<=\*)[0-9a-f]{12}", "", text) for text in page.all("th") if "orders.csv" in text]
    assert places == ["2 eu/user=***/orders.csv, line 3", "4 us/user=***/orders.csv, line 5"]
    assert re.findall("budi|dewi", page.source) == []


@pytest.mark.parametrize(
    ("value", "shown"),
    [
        ("[URGENT] call back", "[URGENT] call back"),
        ("[1] call back", "[1] call back"),
        ("{name}", "{name}"),
        ("A\u200b1", r"A\u200b1"),
        ("A\u00a01\ufe0f", r"A\xa01\ufe0f"),
        ("\u202eA1\u3164", r"\u202eA1\u3164"),
        (" A1 ", r"\x20A1\x20"),
        ("Aé", "Aé"),
    ],
)
def test_a_bad_value_is_shown_with_all_its_characters(pages, value, shown):
    pages.check(json.dumps({"id": value}), body="columns: {id: {type: string, pattern: 'A[0-9]'}}", file="in.jsonl")
    page = pages.batch()
    assert page.marked == [shown]
    assert f"row 1: {shown}" in page.all("small")


@pytest.mark.parametrize("server_has_the_files", [True, False])
def test_a_repeated_red_run_has_the_owners_address_and_the_runbook(pages, server_has_the_files):
    body = BODY + "runbook: https://wiki.example.com/orders"
    folder = pages.folder / ("contracts" if server_has_the_files else "bundle")
    subject = Subject.of(load_contract(write(folder / "sample.yaml", HEAD + body)))
    write(folder / "teams.yaml", "checkout: {email: shop@example.com}")
    for batch in "ab":
        report = pages.check("n,note\n-1,\n", batch=batch, dag="daily", body=body)
        event = Event(subject=subject, origin=report.origin, kind="failed", as_of=AS_OF, report=report)
        told = str(dispatch(event, pages.store, lambda *_: None, AS_OF))
    assert told.startswith("No new alert")
    assert told.endswith("Reach checkout by email shop@example.com. Runbook: https://wiki.example.com/orders")
    stale = Finding("sample", "checkout", "stale", "It is old.", runbook=subject.runbook)
    write_note(pages.store, TaskNote(Origin("daily", "sensor", "run"), AS_OF, [stale]))
    for page in (pages.batch(), pages.get("/run", dag="daily", run="run")):
        assert 'href="mailto:shop@example.com"' in page.source
        assert 'href="https://wiki.example.com/orders"' in page.source


def test_it_says_what_is_not_enforced_and_what_is_deprecated_today(pages):
    body = BODY + "not_enforced: {kept: Rows are kept for a year}\n"
    pages.check("n,note\n1,\n", days_ago=30, body=body + "deprecated: 2026-10-01")
    page = pages.batch()
    assert "\N{EN DASH} Not enforced" in page.all("td")
    assert page.all("summary")[0].endswith("rules passed, 1 not enforced")
    assert re.findall(r"its sunset \w+ [\d-]+", page.text) == ["its sunset was 2026-10-01"]
    write(pages.folder / "contracts/sample.yaml", HEAD + body + "deprecated: 2027-03-31")
    assert re.findall(r"its sunset \w+ [\d-]+", pages.batch().text) == ["its sunset is 2027-03-31"]
