"""The overview, a contract's page and a run's."""

from datetime import UTC, datetime, timedelta
from pathlib import Path

from fsspec.implementations.local import LocalFileSystem

from airflow_contracts import mark_delivered, release, replay
from airflow_contracts.alerts.dispatch import dispatch
from airflow_contracts.alerts.events import Event, Subject
from airflow_contracts.alerts.mutes import Mute, set_mute
from airflow_contracts.base.report import Origin
from airflow_contracts.store import layout
from airflow_contracts.store.purge import removals, remove
from airflow_contracts.store.runs import Finding, TaskNote, write_note
from airflow_contracts.web import contract as contract_page
from airflow_contracts.web.viewer import Viewer
from tests.kit import AS_OF
from tests.web.conftest import BODY

GOOD = "n,note\n1,\n"
PARTIAL = "n,note\n1,\n-1,\n"
FAILED = "n,note\n1,\n-1,\n-2,\n"
FRESH = "freshness: {column: at, max_age: 24h}\ncolumns: {at: {type: timestamp}}"


def names(page):
    return [row.split()[0] for row in page.all("tr")[1:]]


def waiting(pages):
    return pages.get("/").all("td")[4]


def trouble(pages, name, dag, kind="stale", index=-1):
    subject = Subject(name, "logistics", str(pages.folder / "c.yaml"))
    event = Event(
        subject=subject, origin=Origin(dag, "fresh", "run", index), kind=kind, as_of=AS_OF, finding="None came"
    )
    dispatch(event, pages.store, print, AS_OF)


def test_trouble_sorts_first_and_search_finds_names_and_teams(pages):
    assert "No results yet" in pages.get("/").text
    pages.check(GOOD, name="a_good", owner="billing")
    pages.check(PARTIAL, name="b_partial", body=BODY + "consumers: [Billing]")
    pages.check(FAILED, name="c_failed")
    pages.check("at\n2026-10-17\n", name="d_stale", body=FRESH, days_ago=3)
    trouble(pages, "e_never_came", "daily")
    set_mute(pages.store, "d_stale", Mute(None, AS_OF, AS_OF + timedelta(hours=1), "moving", "on-call"))
    page = pages.get("/")
    assert names(page) == ["c_failed", "d_stale", "e_never_came", "b_partial", "a_good"]
    assert "Stale 3.4 days old, limit 24 hours ○ Muted until 2026-10-20 10:00 UTC" in page.text
    assert "logistics No batch yet ✕ Open since 2026-10-20 09:00 UTC" in page.text
    assert names(pages.get("/", search="BILL")) == ["b_partial", "a_good"]
    assert names(pages.get("/", search="fail")) == ["c_failed"]
    assert "No contract or team matches" in pages.get("/", search="zzz").text
    trouble(pages, "e_never_came", "daily", "good")
    assert "e_never_came" not in pages.get("/").text


def test_the_rows_waiting_follow_every_change(pages):
    place = {"store": pages.store.root}
    pages.check(PARTIAL, "one", 3), pages.check(FAILED, "two", 2), pages.check(PARTIAL, "three", 1)
    pages.check(FAILED, "watched", options={"mode": "observe"})
    assert waiting(pages) == "5 1 batch held"
    pages.check(GOOD, "one", 3)
    assert waiting(pages) == "4 1 batch held"
    release(pages.contract(), batch="two", by="on-call", reason="known", **place)
    assert waiting(pages) == "3"
    replayed = replay(pages.contract(BODY.replace("min: 0", "min: -1")), batch="two", **place)
    mark_delivered(replayed, by="a script", **place)
    assert waiting(pages) == "2"
    later = datetime.now(UTC) + timedelta(days=99)
    remove(removals(pages.store, pages.contract(), later), later)
    assert waiting(pages) == "2"
    remove(removals(pages.store, pages.contract(), later, unresolved=True), later)
    assert waiting(pages) == "0"


def test_an_attempt_with_no_report_is_not_the_last_verdict(pages):
    pages.check(FAILED, "one", 1)
    Path(pages.check(GOOD, "two").accepted).with_name("report.json").unlink()
    cells = pages.get("/").all("td")
    assert cells[1] == "✕ Failed 2026-10-19 09:00 UTC"
    assert cells[5] == "✕"


def test_the_age_is_of_the_newest_published_row(pages):
    body = FRESH + "\nrow_count: {min: 0}"
    pages.check("at\n2026-10-07 09:00\n", "real", 13, body=body)
    for ago in range(12):
        pages.check("at\n", f"empty-{ago}", ago, body=body)
    assert "Stale 13 days old" in pages.get("/").text
    pages.check("at\n2026-10-20 08:00\n", "backfill", 20, body=body)
    assert "Fresh 1 hour old" in pages.get("/").text


def test_the_last_verdict_is_the_enforced_one_and_follows_a_release(pages):
    pages.check(FAILED, "real", 1, dag="daily")
    pages.check(GOOD, "tried", dag="trial", version="2.0.0", options={"mode": "observe"})
    assert "1 stopped or stale" in pages.get("/").text
    assert "sample 1.0.0 checkout ✕ Failed" in pages.get("/").text
    assert "daily.gate trial.gate (only observes)" in pages.get("/contract", name="sample", page=9).text
    release(pages.contract(), store=pages.store.root, batch="real", by="on-call", reason="known")
    assert "! Failed, then released" in pages.get("/").text


def test_an_incident_links_to_an_instance_that_still_fails(pages):
    for index, kind in ((0, "stale"), (1, "stale"), (1, "good")):
        trouble(pages, "sample", "daily", kind, index)
    assert "task=fresh&amp;index=0" in pages.get("/").source


def test_a_damaged_contract_leaves_the_others(pages):
    Path(pages.check(GOOD, name="damaged").accepted).with_name("contract.yaml").unlink()
    pages.check(GOOD)
    page = pages.get("/")
    assert names(page) == ["damaged", "sample"]
    assert "Could not be read" in page.text


def test_a_contract_shows_when_each_rule_began_to_fail(pages):
    long = "n,note\n1,\n2," + "x" * 41 + "\n"
    for ago, data in zip(range(6, 0, -1), (PARTIAL, long, GOOD, PARTIAL, "other\n1\n", PARTIAL), strict=True):
        body = BODY + "consumers: [finance]\ndescription: Numbers."
        pages.check(data, f"day-{ago}", ago, dag="daily", body=body, version="1.1.0" if ago < 3 else "1.0.0")
    page = pages.get("/contract", name="sample")
    assert page.all("tr")[1:3] == ["Verdict ! ! ✓ ! ✕ !", "n.range ✕ ✓ ✓ ✕ \u2013 ✕ Failing since 2026-10-17 09:00 UTC"]
    assert "note.length ✓ ✕ ✓ ✓ \u2013 ✓" in page.all("tr")
    for said in ("Is an integer; is at least 0.", "finance", "daily.gate", "1.0.0 to 1.1.0 , from 2026-10-18"):
        assert said in page.text


def test_pages_read_no_more_as_batches_pile_up(pages, monkeypatch):
    monkeypatch.setattr(contract_page, "RUNS", 3)
    touched = []
    for owner, name in ((LocalFileSystem, "cat_file"), (layout.os, "listdir")):
        real = getattr(owner, name)
        monkeypatch.setattr(owner, name, lambda *a, real=real, **k: touched.append(a) or real(*a, **k))

    def cost_after(batches):
        for number in batches:
            pages.check(PARTIAL, f"b{number}", 99 - number)
        touched.clear()
        pages.get("/"), pages.get("/contract", name="sample"), pages.batch("b0")
        return len(touched)

    assert 0 < cost_after(range(12)) == cost_after(range(12, 30))
    assert "2026-07-13 09:00 UTC to 2026-07-15 09:00 UTC" in pages.get("/contract", name="sample", page=10).text


def test_a_viewer_sees_only_their_dags_part_of_a_shared_contract(pages):
    pages.check(GOOD, "mine", 2, dag="mine")
    hidden = [
        pages.check(FAILED, name, 1, dag=dag) for name, dag in (("x1", "theirs"), ("x2", None), ("x3", "deleted"))
    ]
    trouble(pages, "sample", "theirs")
    pages.viewer = Viewer.of(["mine"], ["mine", "theirs"], reads_any_dag=False)
    assert pages.get("/").all("td")[1:] == ["✓ Passed 2026-10-18 09:00 UTC", "No promise", "None", "0", "✓"]
    assert not any(word in pages.get("/contract", name="sample").text for word in ("theirs", "x1", "n.range"))
    for report in hidden:
        pages.batch(report.batch, status=404), pages.batch("mine", attempt=report.attempt, status=404)
    pages.viewer = Viewer.of(["mine"], ["mine", "theirs"], reads_any_dag=True)
    pages.batch("x1", status=404), pages.batch("x2"), pages.batch("x3")


def test_a_run_lists_its_batches_worst_first_and_a_task_shows_its_own(pages):
    assert "No contract result for this run" in pages.get("/run", dag="daily", run="r").text
    for index, data in ((1, GOOD), (0, GOOD), (1, FAILED)):
        finding = Finding.of(pages.check(data, f"part-{index}", dag="daily").to_dict(), "Told checkout.")
        write_note(pages.store, TaskNote(Origin("daily", "gate", "r", index), datetime.now(UTC), [finding]))
    run = {"dag": "daily", "run": "r"}
    assert [card.split()[1] for card in pages.get("/run", **run).all("section")] == ["Failed", "Passed"]
    stale = Finding("sample", "checkout", "failed", "An earlier try.", "", "part-0", "2020")
    write_note(pages.store, TaskNote(Origin("daily", "quarantine", "r"), datetime.now(UTC), [stale]))
    assert "An earlier try" not in pages.get("/run", **run).text
    page = pages.get("/run", **run, task="gate", index=1)
    assert page.marked == ["-1", "-2"]
    assert "Told checkout." in page.text
    assert "Other tasks of the run found" in pages.get("/run", **run, task="load", index="{MAP_INDEX}").text
