"""The pages in real Airflow and Chromium."""

import html
import re
from urllib.parse import urlencode

from playwright.sync_api import expect

from airflow_contracts import check
from demo.local_airflow import wait_for
from tests.kit import contract, write
from tests.provider.browser import log_in

ACTION_ROUTES = {"/preview": {"POST"}, "/confirm": {"POST"}, "/request": {"GET"}}


def routes(run):
    batch = {"contract": run.id, "batch": f"{run.dag_id}/gate/{run.id}"}
    return {
        "/": {},
        "/contract": {"name": run.id},
        "/batch": batch,
        "/run": {"dag": run.dag_id, "run": run.id},
    }


def test_a_failed_task_leads_to_the_offending_cell(site, page):
    run = site.secret
    refused = []
    page.on("console", lambda message: "Content Security" in message.text and refused.append(message.text))
    page.goto(site.url)
    log_in(page, "admin")
    page.goto(f"{site.url}/dags/plain/runs/{run.id}/tasks/quarantine")
    expect(page.get_by_test_id("state-badge").filter(has_text="Failed").first).to_be_visible()
    page.locator("a[href$='plugin/contracts-task-instance']").click()
    tab = page.frame_locator("iframe[title=Contracts]")
    expect(tab.get_by_text("which is over the tolerance of 1 row").first).to_be_visible()
    tab.get_by_role("link", name="n.range", exact=True).press("Enter")
    expect(tab.locator("[aria-current]")).to_have_text("n.range 2")
    expect(tab.locator("mark")).to_have_text(["Offending: -2", "Offending: -3"])
    expect(tab.locator("html")).to_have_css("color-scheme", "dark")

    tab.get_by_role("link", name="plain.gate").click()
    expect(page).to_have_url(f"{site.url}/dags/plain/runs/{run.id}/tasks/gate")
    page.locator("a[href$='/plugin/contracts']").click()
    tab.get_by_role("searchbox").fill(run.id)
    tab.get_by_role("searchbox").press("Enter")
    expect(tab.locator("tbody tr")).to_have_count(1)
    tab.get_by_role("link", name=run.id).click()
    expect(tab.get_by_text("Failing since")).to_be_visible()
    assert refused == []


def test_an_alerts_link_leads_through_the_login_to_its_batch(live, site, page):
    ((_, body),) = site.own.mail
    link = html.unescape(re.search(r'href="([^"]*/contracts/[^"]*)"', body)[1])
    fetched = []
    page.goto(site.url + link.removeprefix(live.airflow.settings["AIRFLOW__API__BASE_URL"]))
    log_in(page, "limited")
    expect(page.locator("mark")).to_have_text(["Offending: -2"])
    page.on("request", lambda request: fetched.append(request.url))
    page.reload()
    assert fetched == [page.url]


def test_every_task_has_the_extra_link(live):
    run = live.start("sensed", "partial").finished()
    for task in ("fresh", "gate", "quarantine"):
        address = f"/api/v2/dags/sensed/dagRuns/{run.id}/taskInstances/{task}/links"
        link = wait_for(lambda at=address: live.api.get(at).json().get("extra_links", {}).get("Contract result"), "it")
        assert link.endswith(f"/contracts/run?{urlencode({'dag': 'sensed', 'run': run.id, 'task': task})}")
        assert ("The newest at is" if task == "fresh" else "1 of 2 rows") in live.api.get(link).text


def test_a_fault_is_shown_on_its_task(live):
    run = live.start("plain", None).finished()
    address = f"/contracts/run?dag=plain&run={run.id}&task=gate&index={{MAP_INDEX}}"
    text = wait_for(lambda: "Could not check" in (text := live.api.get(address).text) and text, "the fault's note")
    assert "does not exist" in text


def test_these_are_all_the_routes(site):
    from airflow_contracts.web.app import create_app

    methods = {route.path: route.methods for route in create_app(print, runner=object()).routes}
    assert methods == {path: {"GET"} for path in routes(site.own)} | ACTION_ROUTES


def test_an_anonymous_visitor_gets_nothing(site):
    with site.client() as anonymous:
        for path, query in routes(site.secret).items():
            assert anonymous.get(f"/contracts{path}", params=query).status_code == 401
            browsing = anonymous.get(f"/contracts{path}", params=query, headers={"Accept": "text/html"})
            assert browsing.status_code == 307
            assert browsing.text == ""
        for path, (method,) in ACTION_ROUTES.items():
            assert anonymous.request(method, f"/contracts{path}").status_code == 401
        assert anonymous.post("/contracts/preview", headers={"Accept": "text/html"}).status_code == 303


def test_a_user_limited_to_another_dag_gets_nothing(live, site, tmp_path):
    store = live.airflow.home / "contracts-store"
    check(contract("columns: {n: {type: integer}}"), write(tmp_path / "in.csv", "n\n1\n"), store=store, batch="no-dag")
    secret = site.secret
    no_dag = ("/batch", {"contract": "sample", "batch": "no-dag"})
    with site.client("limited") as limited, site.client("admin") as admin:
        for path, query in [*routes(secret).items(), no_dag]:
            assert query.get("batch", secret.id) in admin.get(f"/contracts{path}", params=query).text
            answer = limited.get(f"/contracts{path}", params=query)
            assert answer.status_code == (200 if path == "/" else 404)
            assert secret.id not in answer.text
        for dag in ("~", "no_quarantine"):
            assert secret.id not in limited.get("/contracts/run", params={"dag": dag, "run": secret.id}).text
        for path, query in routes(site.own).items():
            assert site.own.id in limited.get(f"/contracts{path}", params=query).text
