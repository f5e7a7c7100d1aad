"""Acting from the pages. The work that Airflow's task would do is done here, when a test says so."""

from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta

import pytest
from fastapi.testclient import TestClient

from airflow_contracts import UsageError, replay
from airflow_contracts.alerts.mutes import active_mutes
from airflow_contracts.base.report import Origin
from airflow_contracts.base.runtime import Runtime
from airflow_contracts.gate.requests import RequestedStep
from airflow_contracts.store.batches import known_batch
from airflow_contracts.store.life import Life
from airflow_contracts.store.requests import Result, delete_ended_requests, find_request
from airflow_contracts.web.app import create_app
from airflow_contracts.web.runner import RunState
from airflow_contracts.web.site import Site
from airflow_contracts.web.viewer import Viewer
from tests.kit import write
from tests.web.conftest import Page, Pages

BODY = """\
tolerance: 2
columns: {n: {type: integer, min: 0}, email: {type: string, format: email, pii: true}, note: {type: string}}
"""
PARTIAL = "n,email,note\n1,a@example.com,x\n-2,b@example.com,y\n-3,c@example.com,z\n"
HELD = PARTIAL + "-4,d@example.com,w\n"
DAGS = ["ours", "theirs"]
OWN_PAGE = {"Sec-Fetch-Site": "same-origin"}


def person(name="ani", edits=("ours",), reads=DAGS, **more):
    return Viewer.of(reads, DAGS, name=name, editable=edits, **{"reads_any_dag": False, **more})


@dataclass
class Runs:
    states: dict = field(default_factory=dict)

    def obstacle(self):
        return None

    def start(self, stored, stage):
        self.states.setdefault((stored.id, stage), "queued")

    def state(self, stored, stage):
        state = self.states.get((stored.id, stage))
        return state and RunState(Origin("contracts_repair", "act", stage), state)


@dataclass
class Desk:
    pages: Pages
    viewer: Viewer = field(default_factory=person)
    runs: Runs = field(default_factory=Runs)
    later: timedelta = timedelta()

    @property
    def now(self):
        return datetime.now(UTC) + self.later

    @property
    def client(self):
        def site():
            return Site(self.pages.store, self.viewer, self.now, [self.pages.folder / "contracts"])

        return TestClient(create_app(site, self.runs, "https://airflow.example.com/team/"), follow_redirects=False)

    @property
    def life(self):
        return Life.of(known_batch(self.pages.store, "sample", "b"))

    def check(self, data=PARTIAL, dag="ours", **options):
        return self.pages.check(data, dag=dag, body=BODY, **options)

    def post(self, kind, headers=OWN_PAGE, **form):
        form = {"kind": kind, "contract": "sample", "batch": "b", "reason": "known", "length": "4h"} | form
        return self.client.post("/preview", data=form, headers=headers)

    def ask(self, kind, **form):
        return self.post(kind, **form).headers["location"].removeprefix("request?id=")

    def step(self, request, body=BODY):
        stored = find_request(self.pages.store, request, self.now)
        return RequestedStep(self.pages.store, stored, self.pages.contract(body), Runtime())

    def previewed(self, kind, **form):
        step = self.step(self.ask(kind, **form))
        step.stored.write_result("preview", step.preview())
        return step.stored.id

    def confirm(self, request, headers=OWN_PAGE):
        return self.client.post("/confirm", data={"request": request}, headers=headers).status_code

    def follow(self, request):
        return self.client.get("/request", params={"id": request})

    def text(self, request):
        return Page(self.follow(request).text).text

    def controls(self, **query):
        page = Page(self.client.get("/batch", params={"contract": "sample", "batch": "b", **query}).text)
        return [text for text in page.all("summary") if text in ("Replay", "Repair", "Release", "Discard")]


@pytest.fixture
def desk(pages):
    return Desk(pages)


@pytest.mark.parametrize(
    ("data", "controls"),
    [
        (PARTIAL, ["Replay", "Repair", "Discard"]),
        (HELD, ["Replay", "Repair", "Release", "Discard"]),
        ("n,email,note\n-1,,\n-2,,\n-3,,\n", ["Replay", "Repair", "Discard"]),
        ("n,email,note\n1,,\n", []),
    ],
)
def test_an_editor_is_offered_what_the_batch_allows_and_a_viewer_nothing(desk, data, controls):
    desk.check(data)
    assert desk.controls() == controls
    desk.viewer = person(edits=["theirs"])
    assert desk.controls() == []


@pytest.mark.parametrize("kind", ["replay", "discard", "release", "mute", "unmute"])
@pytest.mark.parametrize(
    ("dag", "viewer", "status"),
    [
        ("ours", person(), 303),
        ("ours", person(edits=["theirs"], reads_any_dag=True, edits_any_dag=True), 403),
        ("ours", person(edits=["theirs"], reads=["theirs"]), 404),
        (None, person(edits=DAGS, reads_any_dag=True), 403),
        ("deleted", person(edits=DAGS, reads_any_dag=True), 403),
        (None, person(reads_any_dag=True, edits_any_dag=True), 303),
    ],
)
def test_the_dag_of_the_stored_record_decides(desk, kind, dag, viewer, status):
    desk.check(HELD, dag)
    desk.viewer = viewer
    assert desk.post(kind).status_code == status


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Origin": "http://testserver"}, 303),
        ({"Origin": "https://airflow.example.com"}, 303),
        ({"Sec-Fetch-Site": "cross-site", "Origin": "http://testserver"}, 403),
        ({"Sec-Fetch-Site": "same-site"}, 403),
        ({"Origin": "http://testserver:8000"}, 403),
        ({"Origin": "null"}, 403),
        ({}, 403),
    ],
)
def test_only_our_own_pages_may_send_a_form(desk, headers, status):
    desk.check()
    assert desk.post("mute", headers).status_code == status
    assert desk.confirm(desk.ask("mute"), headers) == status
    assert len(active_mutes(desk.pages.store, "sample", desk.now)) == (status == 303)


def test_a_repair_is_previewed_confirmed_and_recorded_under_the_login_name(desk):
    desk.check()
    request = desk.previewed("replay", where="n = -2", set="n = -n\r\n\r\nnote = 'mended'", by="someone else")
    assert "Row 2: n from -2 to 2; note from y to mended" in desk.text(request)
    with pytest.raises(UsageError, match="not been confirmed"):
        desk.step(request).carry_out()
    assert desk.life.published == 1

    assert desk.confirm(request) == 303
    assert desk.runs.states[request, "outcome"] == "queued"
    assert desk.step(request).carry_out().action.by == "ani"
    assert desk.life.published == 2


@pytest.mark.parametrize(
    ("kind", "data", "form"),
    [("replay", PARTIAL, {"set": "n = n * 10"}), ("discard", PARTIAL, {"where": "n = -2"}), ("release", HELD, {})],
)
def test_a_request_takes_one_step_however_often_it_runs(desk, kind, data, form):
    desk.check(data)
    request = desk.previewed(kind, **form)
    desk.confirm(request)
    first = desk.step(request).carry_out()
    desk.confirm(request)
    assert desk.step(request).carry_out().attempt == first.attempt
    assert len(desk.life.batch.reports) == 2


@pytest.mark.parametrize("change", ["checked again", "replayed"])
def test_a_confirmation_applies_only_to_the_batch_as_it_was_previewed(desk, change):
    desk.check()
    confirmed = desk.previewed("discard")
    unconfirmed = desk.previewed("discard")
    desk.confirm(confirmed)
    if change == "replayed":
        replay(desk.pages.contract(BODY), store=desk.pages.store.root, batch="b", set="n = n - 1")
    else:
        desk.check()
    desk.confirm(unconfirmed)
    assert (unconfirmed, "outcome") not in desk.runs.states
    assert "The batch has changed" in desk.text(unconfirmed)
    with pytest.raises(UsageError, match="The batch has changed"):
        desk.step(confirmed).carry_out()
    assert desk.life.waiting == 2


def test_a_request_that_is_overtaken_does_not_start_again_on_the_changed_batch(desk, monkeypatch):
    from airflow_contracts.gate.chosen import choose

    def choose_and_be_overtaken(*arguments):
        monkeypatch.undo()
        replay(desk.pages.contract(BODY), store=desk.pages.store.root, batch="b", set="n = n - 1")
        return choose(*arguments)

    desk.check()
    request = desk.previewed("discard", where="n = -3")
    desk.confirm(request)
    monkeypatch.setattr("airflow_contracts.gate.discard.choose", choose_and_be_overtaken)
    with pytest.raises(UsageError, match="The batch has changed"):
        desk.step(request).carry_out()
    assert desk.life.waiting == 2


def test_a_confirmation_applies_only_under_the_contract_of_its_preview(desk):
    desk.check()
    request = desk.previewed("replay")
    desk.confirm(request)
    with pytest.raises(UsageError, match="The contract has changed"):
        desk.step(request, BODY.replace("min: 0", "min: -9")).carry_out()


@pytest.mark.parametrize("other", [person("budi"), person(edits=[])])
def test_only_its_author_sees_and_confirms_a_request_and_only_while_they_may_edit(desk, other):
    desk.check()
    request = desk.previewed("discard", where="note <> 'Santoso'")
    desk.viewer = other
    assert "Santoso" not in desk.follow(request).text
    assert desk.confirm(request) in (403, 404)
    assert desk.step(request).stored.confirmation() is None


@pytest.mark.parametrize(
    ("kind", "form"),
    [
        ("replay", {"where": "email LIKE 'b%'"}),
        ("discard", {"where": "email LIKE 'b%'"}),
        ("replay", {"set": "note = email"}),
        ("discard", {"where": "note = 'y'"}),
    ],
)
def test_a_condition_cannot_read_a_column_that_is_masked_on_the_page(desk, kind, form):
    desk.check()
    today = desk.pages.contract(BODY.replace("note: {type: string}", "note: {type: string, pii: true}"))
    write(desk.pages.folder / "contracts/sample.yaml", today.text)
    with pytest.raises(UsageError, match=r"masked here|personal data"):
        desk.step(desk.ask(kind, **form)).preview()


def test_a_choice_of_no_row_cannot_be_confirmed(desk):
    desk.check()
    with pytest.raises(UsageError, match="No waiting row matches"):
        desk.previewed("discard", where="n = 7")


@pytest.mark.parametrize(
    ("kind", "form", "error"),
    [
        ("replay", {"set": "m = '<b>'"}, "no column"),
        ("release", {"reason": "WHY"}, "placeholder"),
        ("discard", {"reason": " "}, "reason"),
        ("mute", {"length": "for ever"}, "A mute must end"),
        ("mute", {"length": "31d"}, "at most 30 days"),
        ("mute", {"rule": "n.rang"}, 'Did you mean "n.range"?'),
    ],
)
def test_a_mistake_is_explained_at_once_and_cannot_be_confirmed(desk, kind, form, error):
    desk.check(HELD)
    write(desk.pages.folder / "contracts/sample.yaml", desk.pages.contract(BODY).text)
    request = desk.ask(kind, **form)
    assert error in desk.text(request)
    assert "<b>" not in desk.follow(request).text
    desk.confirm(request)
    assert desk.step(request).stored.confirmation() is None
    assert desk.runs.states == {}


def test_the_page_follows_a_run_through_a_retry_to_its_end(desk):
    desk.check()
    request = desk.ask("replay")
    assert "refresh" in desk.follow(request).headers
    desk.runs.states[request, "preview"] = "failed"
    assert "ended without a result" in desk.text(request)

    desk.runs.states[request, "preview"] = "running"
    desk.step(request).stored.write_result("preview", Result(desk.now, error="No route", may_be_retried=True))
    assert "will try again. No route" in desk.text(request)
    assert "refresh" in desk.follow(request).headers
    desk.runs.states[request, "preview"] = "failed"
    assert "No preview No route" in desk.text(request)
    assert "refresh" not in desk.follow(request).headers


def test_a_preview_lasts_an_hour_and_a_request_a_day(desk):
    desk.check()
    request = desk.previewed("discard", where="note <> 'Santoso'")

    def files_with_the_literal():
        delete_ended_requests(desk.pages.store, desk.now)
        return [file for file in desk.pages.folder.rglob("*.json") if "Santoso" in file.read_text()]

    desk.later = timedelta(minutes=61)
    desk.confirm(request)
    assert "more than 1 hour old" in desk.text(request)
    assert files_with_the_literal()
    desk.later = timedelta(hours=25)
    assert desk.follow(request).status_code == 404
    assert files_with_the_literal() == []


@pytest.mark.parametrize("request_id", ["../../sample", "99999999T999999999999-00000000", ""])
def test_an_id_that_is_none_finds_nothing(desk, request_id):
    assert desk.follow(request_id).status_code == 404


def test_a_mute_is_set_once_and_lifted(desk):
    desk.check()
    request = desk.ask("mute", rule="n.range")
    assert "No alert about the rule n.range would be sent for 4 hours" in desk.text(request)
    assert active_mutes(desk.pages.store, "sample", desk.now) == []
    desk.confirm(request)
    (mute,) = active_mutes(desk.pages.store, "sample", desk.now)
    assert mute.by == "ani"
    assert "Lift the mute of n.range" in desk.client.get("/contract?name=sample").text

    desk.confirm(desk.ask("unmute", rule="n.range"))
    desk.confirm(request)
    assert active_mutes(desk.pages.store, "sample", desk.now) == []


def test_a_mute_takes_the_right_to_edit_every_dag_that_it_would_silence(desk):
    desk.check()
    desk.check(dag="theirs", batch="watched", options={"mode": "observe"})
    assert desk.post("mute").status_code == 303
    desk.check(dag="theirs", batch="enforced")
    assert desk.post("mute").status_code == 403
    assert "Mute alerts" not in desk.client.get("/contract?name=sample").text
    desk.viewer = person(reads=["ours"])
    assert desk.post("mute").status_code == 403
    desk.viewer = person(edits=DAGS)
    assert "Mute alerts" in desk.client.get("/contract?name=sample").text
