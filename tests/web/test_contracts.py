"""The overview, a contract's page and a run's."""

import re
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
from fsspec.implementations.local import LocalFileSystem

from airflow_contracts import GateError, discard, mark_delivered, release, replay
from airflow_contracts.alerts.dispatch import dispatch
from airflow_contracts.alerts.events import Event, Subject
from airflow_contracts.alerts.mutes import Mute, set_mute
from airflow_contracts.base.report import Origin
from airflow_contracts.store import layout
from airflow_contracts.store.purge import removals, remove
from airflow_contracts.store.runs import Finding, TaskNote, write_note
from airflow_contracts.web import contract as contract_page
from airflow_contracts.web import standing, trends
from airflow_contracts.web.viewer import Viewer
from tests.kit import AS_OF, HEAD, write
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
    assert "Stale 3.4 days old, limit 24 hours ○ All muted until 2026-10-20 10:00 UTC" in page.text
    assert "logistics No batch yet ✕ Open freshness since 2026-10-20 09:00 UTC" in page.text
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
    assert waiting(pages) == "3 1 not delivered"
    replayed = replay(pages.contract(BODY.replace("min: 0", "min: -1")), batch="two", **place)
    mark_delivered(replayed, by="a script", **place)
    assert waiting(pages) == "2"
    later = datetime.now(UTC) + timedelta(days=99)
    remove(removals(pages.store, pages.contract(), later), later)
    assert waiting(pages) == "2"
    remove(removals(pages.store, pages.contract(), later, unresolved=True), later)
    assert waiting(pages) == "0"


def uncommit(report):
    """As if its task had been killed just before it wrote the report."""
    for name in (layout.REPORT, layout.COMMITTED):
        report_file(report).with_name(name).unlink()


def test_a_damaged_report_from_before_checks_were_marked_outlasts_a_purge(pages):
    report = pages.check(PARTIAL, "today")
    uncommit(report)
    report_file(report).write_text("{")
    later = datetime.now(UTC) + timedelta(days=2)
    assert removals(pages.store, pages.contract(), later) == []


def test_a_deleted_report_is_marked_and_outlasts_a_purge(pages):
    pages.check(GOOD, "yesterday", 1)
    pages.check(PARTIAL, "today")
    report_file(pages.check(FAILED, "today")).unlink()
    later = datetime.now(UTC) + timedelta(days=2)
    remove(removals(pages.store, pages.contract(), later), later)
    assert pages.get("/").all("td")[1] == "? Unreadable 2026-10-20 09:00 UTC"
    assert contract_of(pages).all("tr")[0] == "State now ✓ ?"
    assert "damaged or missing" in pages.batch("today", status=503).text
    with pytest.raises(GateError, match="damaged or missing"):
        replay(pages.contract(), store=pages.store.root, batch="today")
    pages.check(GOOD, "today")
    assert "Unreadable" not in contract_of(pages).text
    assert [removal.why for removal in removals(pages.store, pages.contract(), later)] == ["leftover"]


def test_an_attempt_with_no_report_is_not_the_last_verdict(pages):
    pages.check(FAILED, "one", 1)
    uncommit(pages.check(GOOD, "two"))
    cells = pages.get("/").all("td")
    assert cells[1] == "✕ Failed n.range 2026-10-19 09:00 UTC"
    assert cells[5] == "✕"
    uncommit(pages.check(FAILED, "two"))
    assert waiting(pages) == "3 1 batch held"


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
    assert "! Released by on-call" in pages.get("/").text


def test_an_incident_links_to_an_instance_that_still_fails(pages):
    for index, kind in ((0, "stale"), (1, "stale"), (1, "good")):
        trouble(pages, "sample", "daily", kind, index)
    assert "task=fresh&amp;index=0" in pages.get("/").source


def test_a_damaged_contract_leaves_the_others(pages):
    Path(pages.check(GOOD, name="damaged").accepted).with_name("contract.yaml").unlink()
    pages.check(GOOD)
    page = pages.get("/")
    assert names(page) == ["damaged", "sample"]
    assert "? Unreadable" in page.text


def test_a_contract_shows_when_each_rule_began_to_fail(pages):
    long = "n,note\n1,\n2," + "x" * 41 + "\n"
    for ago, data in zip(range(6, 0, -1), (PARTIAL, long, GOOD, PARTIAL, "other\n1\n", PARTIAL), strict=True):
        body = BODY + "consumers: [finance]\ndescription: Numbers."
        pages.check(data, f"day-{ago}", ago, dag="daily", body=body, version="1.1.0" if ago < 3 else "1.0.0")
    page = pages.get("/contract", name="sample")
    assert page.all("tr")[:2] == [
        "State now ! ! ✓ ! ✕ !",
        "n.range Failing since 2026-10-17 09:00 UTC ✕ ✓ ✓ ✕ \u2013 ✕",
    ]
    assert "note.length ✓ ✕ ✓ ✓ \u2013 ✓" in page.all("tr")
    for said in ("Is an integer; is at least 0.", "finance", "daily.gate", "1.0.0 to 1.1.0 , first used"):
        assert said in page.text


def test_pages_read_no_more_as_batches_pile_up(pages, monkeypatch):
    monkeypatch.setattr(contract_page, "RUNS", 3)
    monkeypatch.setattr(trends, "_READ_TOGETHER", 4)
    monkeypatch.setattr(trends, "_MOST_READ", 8)
    touched = []
    for owner, name in ((LocalFileSystem, "cat_file"), (layout.os, "listdir")):
        real = getattr(owner, name)
        monkeypatch.setattr(owner, name, lambda *a, real=real, **k: touched.append(a) or real(*a, **k))

    def cost_after(batches):
        for number in batches:
            pages.check(PARTIAL, f"b{number}", 99 - number)
        pages.get("/contract", name="sample")  # a rule's run of failures is read once
        touched.clear()
        pages.get("/"), pages.get("/contract", name="sample"), pages.batch("b0")
        return len(touched)

    assert 0 < cost_after(range(16)) == cost_after(range(16, 30))
    assert "2026-07-13 09:00 UTC to 2026-07-15 09:00 UTC" in pages.get("/contract", name="sample", page=10).text
    assert "Failing since 2026-08-04 09:00 UTC or earlier" in contract_of(pages).text


def test_the_page_gives_each_rules_own_tolerance(pages):
    limits = "{default: 50%, n.range: 0, note.length: {warn_above: 2, hold_above: 9%}}\nwarn: [note.length]"
    pages.check(PARTIAL, body=BODY.replace("50%", limits))
    text = pages.get("/contract", name="sample").text
    assert "held if more than 0 rows break n.range" in text
    assert "note.length warns if more than 2 rows break it" in text
    assert "(warns, up to its tolerance)" in text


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


def contract_of(pages, page=1):
    return pages.get("/contract", name="sample", page=page)


def changes(pages, page=1):
    return [text.partition(" , first used")[0] for text in contract_of(pages, page).all("p") if "first used" in text]


def report_file(report):
    return Path(report.gx_result).with_name("report.json")


def test_versions_are_in_the_order_that_they_were_used(pages, monkeypatch):
    for ago, version in ((6, "1.0.0"), (5, "1.0.0"), (4, "1.0.0"), (3, "2.0.0"), (2, "2.0.0"), (6, "2.0.0")):
        pages.check(GOOD, f"day-{ago}", ago, version=version)
    assert changes(pages) == ["1.0.0 to 2.0.0"]
    volume = contract_of(pages).all("svg")[0]
    assert volume.count("1.0.0 to 2.0.0 2.0.0") == 1
    pages.check(GOOD, "day-6", 6, version="3.0.0")
    assert changes(pages) == ["2.0.0 to 3.0.0", "1.0.0 to 2.0.0"]
    assert "sample 3.0.0" in pages.get("/").text
    monkeypatch.setattr(contract_page, "RUNS", 3)
    assert changes(pages, 1) == changes(pages, 2) == ["2.0.0 to 3.0.0", "1.0.0 to 2.0.0"]
    pages.check(GOOD, "day-1", 1, version="2.0.0")
    assert changes(pages)[0] == "3.0.0 to 2.0.0"


def test_a_version_that_a_replay_used_first_is_listed_once(pages, monkeypatch):
    monkeypatch.setattr(contract_page, "RUNS", 4)
    place = {"store": pages.store.root}
    for ago in range(9, 3, -1):
        pages.check(PARTIAL, f"day-{ago}", ago, dag="daily")
    replay(pages.contract(), batch="day-9", **place)
    assert changes(pages) == []
    replay(pages.contract(version="1.1.0"), batch="day-9", **place)
    discard(pages.contract(), batch="day-4", by="Dewi", reason="known", **place)
    assert changes(pages) == ["1.0.0 to 1.1.0"]
    for ago, version in ((3, "1.0.0"), (2, "1.1.0")):
        pages.check(GOOD, f"day-{ago}", ago, dag="daily", version=version)
        assert changes(pages) == ["1.0.0 to 1.1.0"]
        assert "to replay the batch as of 2026-10-11" in contract_of(pages).text


def test_a_chart_marks_a_version_between_the_batches_on_either_side(pages):
    for ago, version in ((3, "1.0.0"), (2, "1.0.0"), (1, "2.0.0")):
        pages.check(GOOD, f"day-{ago}", ago, version=version)
    source = contract_of(pages).source
    bars = re.findall(r"translate\((\S+) ", source)
    assert re.findall(r'<line x1="(\S+)" x2="\S+" y1="12"', source) == [bars[2], bars[2]]


def test_two_dags_on_two_versions_are_no_rollback(pages):
    for ago, dag, version in ((5, "a", "1.0.0"), (4, "b", "1.0.0"), (3, "a", "2.0.0"), (2, "b", "1.0.0")):
        pages.check(GOOD, f"day-{ago}", ago, dag=dag, version=version)
    pages.check(GOOD, "day-1", 1, dag="a", version="2.0.0")
    assert changes(pages) == ["1.0.0 to 2.0.0"]
    pages.viewer = Viewer.of(["b"], ["a", "b"], reads_any_dag=False)
    assert "2.0.0" not in contract_of(pages).text


def test_failing_since_is_the_same_true_time_on_every_page(pages, monkeypatch):
    monkeypatch.setattr(contract_page, "RUNS", 3)
    monkeypatch.setattr(trends, "_READ_TOGETHER", 2)
    for ago, data in zip(range(9, 0, -1), (PARTIAL, GOOD, *[PARTIAL] * 3, "other\n1\n", *[PARTIAL] * 3), strict=True):
        pages.check(data, f"day-{ago}", ago, dag="daily")
    pages.check(GOOD, "tried", 2.5, dag="trial", options={"mode": "observe"})
    for page in (1, 2, 3, 4):
        assert re.findall("(\\S+) Failing since (\\S+)", contract_of(pages, page).text) == [("n.range", "2026-10-13")]
    pages.check(GOOD, "day-7", 7, dag="daily")
    assert "Failing since 2026-10-14" in contract_of(pages).text
    pages.check(GOOD, "today", dag="daily")
    assert not any("Failing since" in contract_of(pages, page).text for page in (1, 2, 3, 4))


def test_a_batch_is_shown_as_it_is_now(pages):
    place = {"store": pages.store.root}
    person = {"by": "Dewi", "reason": "known"}

    def last():
        return pages.get("/").all("td")[1].partition(" 2026")[0]

    def bars():
        volume = contract_of(pages).source.partition("</svg>")[0]
        return re.findall(r'<rect class="(\w+)"', volume.rpartition("<g transform")[2])

    pages.check(PARTIAL, "repaired", 5)
    replay(pages.contract(), batch="repaired", **place)
    assert last() == "! Partial n.range"
    replay(pages.contract(BODY.replace("min: 0", "min: -1")), batch="repaired", **place)
    assert last() == "↻ Repaired"
    assert bars() == ["accepted"]

    pages.check(FAILED, "released", 4)
    assert bars() == ["held", "quarantined"]
    release(pages.contract(), batch="released", **person, **place)
    assert last() == "! Released by Dewi n.range"
    assert bars() == ["accepted", "quarantined"]
    assert "1 published, 2 waiting. Release by Dewi" in contract_of(pages).text

    pages.check(PARTIAL, "closed", 3)
    discard(pages.contract(), batch="closed", **person, **place)
    assert last() == "↻ Resolved"
    assert bars() == ["accepted", "dropped"]

    pages.check(FAILED, "dropped", 2)
    discard(pages.contract(), batch="dropped", **person, **place)
    assert last() == "⊘ Discarded"
    assert bars() == ["dropped"]

    pages.check(FAILED, "purged", 1)
    later = datetime.now(UTC) + timedelta(days=99)
    remove(removals(pages.store, pages.contract(), later, unresolved=True, batch="purged"), later)
    assert last() == "⊘ Purged"

    pages.check(GOOD, "today")
    assert pages.get("/").all("td")[4:] == ["2 2 not delivered", "↻ ! ↻ ⊘ ⊘ ✓"]
    assert contract_of(pages).all("tr")[0] == "State now ↻ ! ↻ ⊘ ⊘ ✓"


def test_what_is_not_enforced_or_going_away_says_so(pages):
    body = "columns: {n: {type: integer, min: 0}, note: {type: string, deprecated: 2026-10-01}}\nwarn: [n.range]\n"
    body += "not_enforced: {settled: It settles}\n"
    pages.check(GOOD, body=body)
    assert "A column's sunset was 2026-10-01" in pages.get("/").text
    write(pages.folder / "contracts/any.yaml", HEAD + body + "deprecated: {sunset: 2026-12-31, note: Use v2}")
    assert "Sunset is 2026-12-31" in pages.get("/").text
    text = contract_of(pages).text
    assert "The contract is deprecated: its sunset is 2026-12-31. Use v2." in text
    assert 'The column "note" is deprecated: its sunset was 2026-10-01.' in text
    assert "It settles \u2013 Not enforced" in text
    assert "is at least 0 (only warns)" in text


def test_the_future_hides_neither_a_failure_nor_stale_data(pages):
    pages.check("at\n2027-10-20\n", "next-year", -365, body=FRESH)
    assert "✓ Passed 2027-10-20" in pages.get("/").text
    pages.check("at\n2026-10-15\n2062-10-15\n", "mistyped", 5, body=FRESH)
    pages.check("at\nnever\n", "today", body=FRESH)
    pages.check("at\n2027-10-21\n", "and-again", -366, body=FRESH)
    cells = pages.get("/").all("td")
    assert re.fullmatch("✕ Failed .* 2026-10-20 09:00 UTC and 2 as of the future", cells[1])
    assert cells[2].startswith("✕ Stale")
    assert cells[5].endswith("✕")
    text = contract_of(pages).text
    assert "at.type Failing since 2026-10-20" in text
    assert "charts: ✓ Passed 2027-10-21 09:00 UTC, ✓ Passed 2027-10-20 09:00 UTC." in text


def test_rows_that_were_not_counted_are_no_zero(pages):
    pages.check("m,note\n1,\n", "renamed", 1, body=BODY.replace("min: 0", "min: 0, required: true"))
    assert waiting(pages) == "Not counted 1 batch held"
    assert "Failed. Its rows were not counted." in contract_of(pages).text
    pages.check(PARTIAL)
    assert waiting(pages) == "At least 1 1 batch held"


@pytest.mark.parametrize(
    "damage", [b"", b'{"format": 2, "con', b"\xff\xfe\xfd", b"[]", b"[1]", b"{}", b'{"format": 2}']
)
def test_a_damaged_report_is_marked_and_hides_nothing_else(pages, damage):
    pages.check(GOOD, name="other")
    pages.check(PARTIAL, "yesterday", 1)
    pages.check(GOOD, "today")
    report_file(pages.check(FAILED, "today")).write_bytes(damage)
    overview = pages.get("/")
    assert names(overview) == ["sample", "other"]
    assert overview.all("td")[:6] == [
        "checkout",
        "? Unreadable 2026-10-20 09:00 UTC",
        "No promise",
        "None",
        "4 1 batch held",
        "! ?",
    ]
    pages.check(PARTIAL, "tomorrow", -0.5)
    page = contract_of(pages)
    assert page.all("tr")[:2] == ["State now ! ? !", "n.range Failing since 2026-10-19 09:00 UTC ✕ ? ✕"]
    assert "Unreadable The batch as of 2026-10-20 09:00 UTC. A file in" in page.text
    pages.check(GOOD, "today")
    assert "Unreadable" not in contract_of(pages).text


def test_a_damaged_step_or_mute_is_marked_too(pages):
    first = pages.check(FAILED, dag="daily")
    release(pages.contract(), store=pages.store.root, batch="b", by="Dewi", reason="known")
    write(pages.folder / "store/sample/mutes/000000001.json", '{"format": 2, "mutes": 1}')
    assert pages.get("/").all("td")[1:4] == [
        "! Released by Dewi n.range 2026-10-20 09:00 UTC",
        "No promise",
        "? Unreadable",
    ]
    (report_file(first).parent / "replays/000001.json").write_text("{")
    assert pages.get("/").all("td")[1] == "? Unreadable 2026-10-20 09:00 UTC"
    assert "replays is damaged" in contract_of(pages).text
    pages.viewer = Viewer.of([], ["daily"], reads_any_dag=True)
    assert "sample" not in pages.get("/").text


def test_the_overview_names_consumers_rules_and_what_is_muted(pages):
    pages.check(PARTIAL, body=BODY + "consumers: [finance, risk]")
    until = AS_OF + timedelta(hours=1)
    set_mute(pages.store, "sample", Mute("note.length", AS_OF, until, "known", "Dewi"))
    cells = pages.get("/").all("td")
    assert cells[:2] == ["checkout for finance, risk", "! Partial n.range 2026-10-20 09:00 UTC"]
    assert cells[3] == "○ 1 rule muted note.length, until 2026-10-20 10:00 UTC"
    set_mute(pages.store, "sample", Mute(None, AS_OF, until + timedelta(hours=1), "moving", "Dewi"))
    assert pages.get("/").all("td")[3] == "○ All muted until 2026-10-20 11:00 UTC"


def test_a_contract_with_no_batch_is_shown_to_those_who_may_read_every_dag(pages):
    write(pages.folder / "contracts/team/file.yaml", HEAD + BODY)
    write(pages.folder / "contracts/broken.yaml", "name: broken\ncolumns: 1")
    overview = pages.get("/")
    assert names(overview) == ["sample"]
    assert "1 with no batch yet" in overview.text
    assert "in order" not in overview.text
    assert "Is an integer; is at least 0." in contract_of(pages).text
    write(pages.folder / "contracts/team/file.yaml", HEAD.replace("checkout", "billing-team") + BODY)
    assert "billing-team No batch yet" in pages.get("/").text

    def is_hidden():
        pages.get("/contract", name="sample", status=404)
        return "sample" not in pages.get("/").text

    pages.viewer = Viewer.of(["mine"], ["mine", "theirs"], reads_any_dag=False)
    assert is_hidden()
    pages.viewer = Viewer.of(["mine"], ["mine", "theirs"], reads_any_dag=True)
    trouble(pages, "sample", "theirs")
    assert is_hidden()
    trouble(pages, "sample", "theirs", "good")
    pages.check(GOOD, dag="theirs")
    assert is_hidden()


@pytest.mark.parametrize("damage", ['{"format": 2, "con', '{"format": 2}'])
def test_a_damaged_report_is_marked_on_its_own_page_and_its_runs(pages, damage):
    pages.check(GOOD, "part-1", dag="daily")
    for index, data in enumerate((PARTIAL, FAILED)):
        report = pages.check(data, f"part-{index}", dag="daily")
        note = TaskNote(Origin("daily", "gate", "r", index), datetime.now(UTC), [Finding.of(report.to_dict(), "")])
        write_note(pages.store, note)
    report_file(report).write_text(damage)
    assert "is damaged" in pages.batch("part-1", status=503).text
    cards = pages.get("/run", dag="daily", run="r").all("section")
    assert [card.split()[1] for card in cards] == ["Unreadable", "Partial"]
    pages.viewer = Viewer.of([], ["daily"], reads_any_dag=True)
    pages.batch("part-1", status=404)


def test_the_overview_counts_repaired_rows_that_are_not_delivered(pages):
    pages.check(PARTIAL, "yesterday", 1)
    pages.check(GOOD, "today")
    replay(pages.contract(), store=pages.store.root, batch="yesterday", set="n = 5")
    assert "1 not delivered" in pages.get("/").text
    assert "1 to look at" in pages.get("/").text


@pytest.mark.parametrize("name", ["report.json", "replays/000001.json", "../deliveries/000000001.json"])
def test_a_repaired_batch_that_is_damaged_is_not_taken_for_delivered(pages, name):
    for batch, ago in (("damaged", 2), ("sound", 1)):
        first = pages.check(PARTIAL, batch, ago)
        replay(pages.contract(), store=pages.store.root, batch=batch, set="n = 5")
        if batch == "damaged":
            write(report_file(first).parent / name, '{"format": 2, "loads": 1}')
    pages.check(GOOD, "today")
    assert pages.get("/").all("td")[4:] == ["0 1 not delivered 1 earlier batch unreadable", "? ↻ ✓"]
    pages.check(GOOD, "sound", 1)
    assert "1 to look at" in pages.get("/").text


def test_a_count_of_undelivered_rows_says_when_it_is_not_whole(pages, monkeypatch):
    monkeypatch.setattr(standing, "STRIP", 1)
    for batch, said in (("a", "0 1 not delivered"), ("b", "0 At least 1 not delivered")):
        pages.check(PARTIAL, batch)
        replay(pages.contract(), store=pages.store.root, batch=batch, set="n = 5")
        assert waiting(pages) == said


def test_no_damaged_file_takes_the_overview_or_a_contracts_page_down(pages):
    pages.check(FAILED, "yesterday", 1, dag="daily")
    pages.check(PARTIAL, "today", dag="daily")
    for batch in ("yesterday", "today"):
        replayed = replay(pages.contract(version="1.1.0"), store=pages.store.root, batch=batch, set="n = 5")
        mark_delivered(replayed, by="a script", store=pages.store.root)
    trouble(pages, "sample", "daily")
    files = [file for file in (pages.folder / "store").rglob("*") if file.suffix in (".json", ".yaml")]
    assert len(files) > 15
    for file in files:
        whole = file.read_bytes()
        for damage in (b"\xff", b"[1]"):
            file.write_bytes(damage)
            assert names(pages.get("/")) == ["sample"]
            contract_of(pages)
        file.write_bytes(whole)


def test_a_deleted_report_is_missed_by_the_steps_that_followed_it(pages):
    pages.check(GOOD, "today")
    first = pages.check(PARTIAL, "today")
    replay(pages.contract(), store=pages.store.root, batch="today")
    report_file(first).unlink()
    assert pages.get("/").all("td")[1] == "? Unreadable 2026-10-20 09:00 UTC"
    assert "damaged or missing" in pages.batch("today", status=503).text


def test_a_report_with_a_time_that_is_none_is_unreadable(pages):
    file = report_file(pages.check(GOOD))
    file.write_text(file.read_text().replace('"as_of": "', '"as_of": "x'))
    assert "Unreadable" in pages.get("/").text


def test_a_contracts_page_says_who_uses_each_column_and_what_is_not_met(pages):
    write(pages.folder / "contracts/sample.yaml", HEAD + "consumers: [analytics]\n" + BODY)
    needs = "consumer: <b>risk\nneeds: {sample: {columns: {n: {type: integer, min: 1}}}}"
    write(pages.folder / "contracts/needs/risk.yaml", needs)
    write(pages.folder / "contracts/needs/broken.yaml", "consumer: ml\nneeds: {other: [")
    pages.check(GOOD)
    page = pages.get("/contract", name="sample")
    assert "n Is an integer; is at least 0. analytics, <b>risk" in page.all("tr")
    assert "note Is a string; is at most 40 characters long. analytics" in page.all("tr")
    assert "analytics uses everything <b>risk needs 1 column" in page.all("dd")
    assert "<b>risk needs that n is at least 1." in page.all("li")
