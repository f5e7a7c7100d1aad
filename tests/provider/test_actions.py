"""Acting from the pages, in real Airflow and Chromium, as far as the rows in the table."""

import json
import re
import shutil
from urllib.parse import urlencode

import pytest
from playwright.sync_api import expect
from s3fs import S3FileSystem

from airflow_contracts import check, load_contract
from airflow_contracts.base.locations import Location
from airflow_contracts.base.report import Origin
from airflow_contracts.base.runtime import Runtime
from airflow_contracts.store.deliveries import Destination
from airflow_contracts.store.handover import Taker, hand_on
from airflow_contracts.store.layout import Store, names_in, write_bytes
from demo.local_airflow import LocalAirflow, wait_for
from tests.kit import PROJECT, Database, write
from tests.provider.browser import PASSWORD, log_in, preview
from tests.provider.live import Run
from tests.servers import s3_server

CONTRACT = """\
name: {name}
version: 1.0.0
owner: {name}
tolerance: 1
columns: {{n: {{type: integer, min: 0}}, country: {{type: string, allowed: [GB]}}, email: {{type: string, pii: true}}}}
"""
ROWS = "n,country,email\n1,GB,a@example.com\n2,UK,b@example.com\n-3,GB,c@example.com\n-40,GB,d@example.com\n"
OWN_PAGE = {"Sec-Fetch-Site": "same-origin"}
LITERAL = "Budi Santoso"
FINISHED = re.compile("^(Done|Not finished)")


def numbers(airflow, table):
    return [n for (n,) in Database(f"sqlite:///{airflow.home}/warehouse.db").run(f"SELECT n FROM {table} ORDER BY n")]


def confirm(page):
    page.get_by_role("button", name="Confirm as editor").click()
    expect(page.locator(".result h2")).to_have_text(FINISHED)
    expect(page.locator(".result h2")).to_have_text("Done", timeout=1)
    return page.locator(".result")


def back(page):
    page.get_by_role("link", name="Back to the").click()


@pytest.fixture(scope="module")
def held(live):
    """Its contract is in the DAGs' bundle, but in no contracts folder and under another name."""
    folder = live.airflow.home / "dags/a_team"
    write(folder / "contract.yaml", CONTRACT.format(name="acted"))
    write(folder / "teams.yaml", "acted: {email: [acted@example.com]}")
    write(folder / "0.csv", ROWS)
    return live.trigger("acted_on", "acted", folder=str(folder))


def batch_address(url, name="acted"):
    return f"{url}/contracts/batch?{urlencode({'contract': name, 'batch': f'acted_on/gate/{name}'})}"


def test_a_viewer_has_no_controls_and_the_server_refuses_them(held, site, page):
    assert held.finished().state == "failed"
    page.goto(batch_address(site.url))
    log_in(page, "viewer")
    expect(page.locator("mark").first).to_be_visible()
    expect(page.locator("form[method=post]")).to_have_count(0)
    page.goto(f"{site.url}/contracts/contract?name=acted")
    expect(page.get_by_role("heading", name="acted", exact=True)).to_be_visible()
    expect(page.locator("form[method=post]")).to_have_count(0)

    requests = held.live.airflow.home / "contracts-store/_runs/_requests"
    earlier = list(requests.glob("*"))
    form = {"contract": "acted", "batch": "acted_on/gate/acted", "reason": "known", "length": "1h"}
    actions = [{"kind": kind} for kind in ("replay", "discard", "release", "mute", "unmute")]
    actions.append({"kind": "replay", "set": "n = 0"})
    refusals = [("viewer", OWN_PAGE, 403), ("limited", OWN_PAGE, 404), ("editor", {"Sec-Fetch-Site": "same-site"}, 403)]
    for user, headers, status in refusals:
        with site.client(user) as client:
            for action in actions:
                answer = client.post("/contracts/preview", data=form | action, headers=headers)
                assert answer.status_code == status
    assert list(requests.glob("*")) == earlier


def test_an_editor_takes_a_held_batch_to_the_table(live, held, site, page):
    airflow = live.airflow
    held.finished()
    page.goto(site.url)
    log_in(page, "editor")
    page.goto(f"{site.url}/dags/acted_on/runs/acted/tasks/gate/plugin/contracts-task-instance")
    tab = page.frame_locator("iframe[title=Contracts]")

    preview(tab, "Release", reason="One good row is better than none")
    assert held.mail[1:] == []
    expect(confirm(tab)).to_contain_text("Loaded 1 row into warehouse/acted")
    assert numbers(airflow, "acted") == [1]
    assert "editor" in held.mail[1][1]

    page.goto(batch_address(site.url))
    shown = preview(page, "Repair", where=f"country IN ('UK', '{LITERAL}')", set="country = 'GB'\nn = n * 10")
    expect(shown).to_contain_text("Row 2: country from UK to GB")
    request = page.locator("[name=request]").input_value()
    forged = live.trigger("contracts_repair", "forged", request=request, by="admin")
    assert forged.finished().state == "failed"
    assert numbers(airflow, "acted") == [1]
    confirm(page)
    repair = Run(live, "contracts_repair", f"confirmed__{request}").finished()
    assert numbers(airflow, "acted") == [1, 20]
    assert repair.asset_events["contracts/acted"]["rows"]["accepted"] == 1

    with site.client("viewer") as viewer:
        assert viewer.post("/contracts/confirm", data={"request": request}, headers=OWN_PAGE).status_code == 404
    with site.client("editor") as editor:
        assert editor.post("/contracts/confirm", data={"request": request}, headers=OWN_PAGE).status_code == 303
    assert repair.clear("act").finished().state == "success"
    assert numbers(airflow, "acted") == [1, 20]

    write(airflow.home / "dags/a_team/contract.yaml", CONTRACT.format(name="acted").replace("min: 0", "min: -5"))
    back(page)
    preview(page, "Replay")
    confirm(page)
    assert numbers(airflow, "acted") == [-3, 1, 20]

    back(page)
    expect(preview(page, "Discard", where="n < -5", reason="A test order")).to_contain_text("Would discard 1 of 1")
    expect(confirm(page)).to_contain_text("editor discarded 1 of 1")
    back(page)
    expect(page.get_by_text("A test order").first).to_be_visible()
    expect(page.locator("form[method=post]")).to_have_count(0)
    assert numbers(airflow, "acted") == [-3, 1, 20]

    page.goto(f"{site.url}/contracts/contract?name=acted")
    preview(page, "Mute alerts", reason="The producer is on it")
    expect(confirm(page)).to_contain_text("by editor: The producer is on it")
    back(page)
    page.get_by_role("button", name="Lift the mute").click()
    expect(confirm(page)).to_contain_text("The mute is lifted")

    written = [*airflow.home.glob("*.log"), *airflow.home.glob("airflow.db*"), *airflow.home.glob("logs/**/*.log")]
    assert [file for file in written if b"Santoso" in file.read_bytes()] == []


def test_an_approval_shows_what_it_is_about_and_holds_only_for_that(live, site, page, tmp_path):
    def hold(batch, total):
        rows = f"order_id,email,total,status,created_at\nORD-1,,{total},new,2020-01-01\n"
        contract = load_contract(PROJECT / "contracts/daily_orders.yaml")
        check(contract, write(tmp_path / "in.csv", rows), store=live.airflow.home / "contracts-store", batch=batch)

    def question(run):
        return f"/api/v2/dags/daily_orders_release/dagRuns/{run.id}/taskInstances/approve/-1/hitlDetails"

    hold("no_good_row", -5)
    hold("*late*", 5)
    hopeless = live.trigger("daily_orders_release", "hopeless", batch="no_good_row")
    asked = live.trigger("daily_orders_release", "asked", batch="*late*")
    page.goto(site.url)
    log_in(page, "editor")
    assert hopeless.finished().tasks["approve"] == "failed"
    assert "has no good row to release" in hopeless.log("approve")
    assert live.api.get(question(hopeless)).status_code == 404

    # Airflow fails a task that is answered before the scheduler has heard that it paused.
    heard = re.compile(r"Received executor event .*task_id='approve', run_id='asked'")
    wait_for(lambda: heard.search((live.airflow.home / "scheduler.log").read_text()), "the question")
    page.goto(f"{site.url}/dags/daily_orders_release/runs/asked/tasks/approve/required_actions")
    expect(page.get_by_text("Of 1 row, 1 would be published and 0 stay in quarantine.")).to_be_visible()
    expect(page.get_by_role("listitem").filter(has_text="freshness")).to_be_visible()
    assert list(live.api.get(question(asked)).json()["params"]) == ["reason"]
    link = page.get_by_role("link", name="See the batch").get_attribute("href")
    assert "*late*" in live.api.get(link).text

    hold("*late*", 6)
    answer = {"chosen_options": ["Approve"], "params_input": {"reason": "Late is fine"}}
    live.api.patch(question(asked), json=answer).raise_for_status()
    assert asked.finished().tasks["release"] == "upstream_failed"
    assert "The batch has changed" in asked.log("approve")


@pytest.fixture
def s3():
    with s3_server() as connection:
        yield connection


def test_on_s3_under_the_simple_auth_manager_from_before_the_dag_is_deployed(s3, page, tmp_path):
    file = write(tmp_path / "dags/contracts/lake.yaml", CONTRACT.format(name="lake"))
    store = Store(Location(S3FileSystem(key="testing", secret="testing", client_kwargs=s3["extra"]), "data/acted"))
    gate = Origin("acted_on", "gate", "lake")
    source = write(tmp_path / "in.csv", ROWS.partition("-3")[0])
    report = check(
        load_contract(file), source, store=store.root, batch="acted_on/gate/lake", runtime=Runtime(origin=gate)
    )
    hand_on(store, report, Taker(gate, {"load": Destination("warehouse", "lake")}, has_loader=True))
    ended = store.root / "_runs/_requests/20200101T000000000000-00000000/request.json"
    write_bytes(ended, b"{}")
    passwords = {"editor": PASSWORD, "viewer": PASSWORD}
    write(tmp_path / "simple_auth_manager_passwords.json.generated", json.dumps(passwords))
    airflow = LocalAirflow(
        tmp_path,
        tmp_path / "dags",
        AIRFLOW__CONTRACTS__STORE="s3://data/acted",  # moto keeps one bucket for all its servers in a process
        AIRFLOW__CONTRACTS__STORE_CONN_ID="lake",
        AIRFLOW__CORE__DAGS_ARE_PAUSED_AT_CREATION="true",
        AIRFLOW__CORE__PARALLELISM="2",
        AIRFLOW__SCHEDULER__SCHEDULER_IDLE_SLEEP_TIME="0.3",
        AIRFLOW__CORE__SIMPLE_AUTH_MANAGER_USERS="editor:user,viewer:viewer",
        AIRFLOW__DAG_PROCESSOR__REFRESH_INTERVAL="1",
        AIRFLOW__DAG_PROCESSOR__BUNDLE_REFRESH_CHECK_INTERVAL="1",
        AIRFLOW_CONN_LAKE=json.dumps(s3),
        AWS_EC2_METADATA_DISABLED="true",
    )
    airflow.run("db", "migrate")
    with airflow.serving() as url:
        page.goto(batch_address(url, "lake"))
        log_in(page, "editor")
        shown = preview(page, "Repair", set="country = 'GB'")
        expect(shown).to_contain_text("from airflow_contracts import repair_dag")
        shutil.copy(PROJECT / "dags/contracts_repair.py", tmp_path / "dags")
        wait_for(lambda: airflow.query("SELECT 1 FROM serialized_dag WHERE dag_id = 'contracts_repair'"), "its DAG")
        page.get_by_role("button", name="Preview").click()
        expect(confirm(page)).to_contain_text("Loaded 2 rows into warehouse/lake")
        assert numbers(airflow, "lake") == [1, 2]
        wait_for(lambda: not names_in(ended.parent), "the daily run to delete an ended request")

        for user, controls in (("editor", 1), ("viewer", 0)):
            token = page.request.post(f"{url}/auth/token", data={"username": user, "password": PASSWORD}).json()
            headers = {"Authorization": f"Bearer {token['access_token']}"}
            contract_page = page.request.get(f"{url}/contracts/contract?name=lake", headers=headers)
            assert contract_page.ok
            assert contract_page.text().count("Mute alerts") == controls
