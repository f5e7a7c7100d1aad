"""A batch's page, in the UI and as a file."""

import json
import re
import shlex
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
from fsspec.implementations.local import LocalFileSystem

from airflow_contracts import replay
from airflow_contracts.base.report import Origin
from airflow_contracts.cli.app import main
from airflow_contracts.store import pages as index
from airflow_contracts.store.purge import removals, remove
from airflow_contracts.store.runs import Finding, TaskNote, write_note
from tests.kit import HEAD, write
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
    assert "Of 3 rows, 2 accepted and 1 quarantined." in page.text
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
            assert [text for text in page.all("th") if text.isdigit()] == expected[start : start + 25]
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
    assert page.marked == ["-1", "like aaaa@aaaaaaa.aaa", "***"]
    assert "Solo" in page.all("td")


def test_a_row_that_slipped_is_masked_though_its_personal_rule_only_warns(pages):
    pages.check("n,email,city\n1,,\n-1,Solo,Budi\n", body=PERSONAL + "warn: [email.format]")
    assert "like Aaaa" in pages.batch().all("td")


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
    assert pages.batch(attempt=first.attempt).marked == ["-1", "-2"]
    assert "Since then, a replay: Of 2 rows, 1 accepted" in pages.batch(attempt=first.attempt).text
    pages.check("n,note\n1,\n-7,\n")
    for earlier in (first, replayed):
        text = pages.batch(attempt=earlier.attempt).text
        assert "checked again since" in text
        assert "Bring the rows back" not in text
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
    assert page.marked == ["-1", "like aaaa@aaaaaaa.aaa", "***"]
    assert re.findall("|".join([*SECRETS, "href=", "src=", "<script", r"url\("]), page.source) == []
    assert "default-src &#39;none&#39;" in page.source
    assert json.loads(capsys.readouterr().out)["quarantine"] is None
    assert sorted(path.name for path in tmp_path.iterdir()) == ["c.yaml", "in.csv", "out.html"]
    assert run("check", "c.yaml", "in.csv", "--html", "in.csv") == 2
    assert Path("in.csv").read_text() == PEOPLE


def test_the_commands_on_the_page_work(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write(tmp_path / "c.yaml", HEAD + BODY), write(tmp_path / "in.csv", "n,note\n1,\n-1,\n-2,\n")
    assert run("check", "c.yaml", "in.csv", "--html=out.html", "--store=my store", "--batch=it's $x") == 1
    commands = [text for text in Page(Path("out.html").read_text()).all("code") if text.startswith("airflow-")]
    assert [run(*shlex.split(command)[1:]) for command in commands] == [1, 0, 1, 0]
