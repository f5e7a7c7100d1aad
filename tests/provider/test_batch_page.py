"""The batch page in real Airflow and Chromium, for an editor and for a viewer."""

import getpass
import re
from urllib.parse import urlencode

import pytest
from playwright.sync_api import expect

from airflow_contracts import check, load_contract, replay
from airflow_contracts.base.report import Origin
from airflow_contracts.base.runtime import Runtime
from tests.kit import write
from tests.provider.browser import log_in, preview
from tests.web.test_batch import as_pasted

CONTRACT = """\
name: {name}
version: 1.0.0
owner: checkout
runbook: {runbook}
tolerance: 5
columns:
  id:    {{type: string, pattern: "ORD-[0-9]+"}}
  email: {{type: string, format: email{pii}}}
  total: {{type: integer, min: 0}}
  note:  {{type: string, max_length: 9}}
"""
HEADER = "id,email,total,note\n"
GOOD = "ORD-1,budi@example.com,1,\n"


@pytest.fixture
def seed(live, site, tmp_path):
    """Checks files as a batch of the DAG that both users may read."""
    home = live.airflow.home

    def seed(name, files, pii=", pii: direct"):
        text = CONTRACT.format(name=name, runbook=f"{site.url}/api/v2/version", pii=pii)
        contract = load_contract(write(home / f"dags/contracts/{name}.yaml", text))
        sources = [write(tmp_path / name / path, HEADER + rows) for path, rows in files.items()]
        runtime = Runtime(origin=Origin("plain", "gate", name))
        check(contract, sources, store=home / "contracts-store", batch="b", runtime=runtime)
        return contract, f"{site.url}/contracts/batch?{urlencode({'contract': name, 'batch': 'b'})}"

    return seed


@pytest.mark.parametrize("user", ["editor", "viewer"])
def test_the_page_tells_the_truth_about_a_batch(live, site, page, seed, user):
    store = live.airflow.home / "contracts-store"
    files = {
        "eu/orders.csv": GOOD * 96 + "ORD-2,budi,-1,\n",
        "us/orders.csv": GOOD + "\nORD-3,budi@example.com,12.50,\nORD-4,Solo,Budi,\n",
    }
    contract, address = seed(f"personal_{user}", files)
    replay(contract, store=store, batch="b")
    page.goto(address)
    log_in(page, user)
    totals = ["100 in all", "97 published", "0 delivered", "3 waiting", "0 discarded"]
    expect(page.get_by_label("Totals").locator("li")).to_have_text(totals)
    expect(page.locator("main")).not_to_contain_text("Nothing was published")
    rows = page.locator(".cells tbody tr")
    expect(rows.locator("th small")).to_have_text(
        ["eu/orders.csv, line 98", "us/orders.csv, line 4", "us/orders.csv, line 5"]
    )
    expect(rows).to_contain_text(["ORD-2", "ORD-3", "ORD-4"])
    expect(page.locator("mark")).to_contain_text(["***", "-1", "12.50", "***", "masked, like Aaaa"])
    expect(page.get_by_text("row 97: -1")).to_be_visible()
    expect(page.get_by_text("row 99: 12.50; row 100: masked, like Aaaa")).to_be_visible()
    assert "budi" not in page.content().lower()

    _, address = seed(f"open_{user}", {"in.csv": GOOD + "ORD-\u200b2,,1,[URGENT] call back\n" * 6}, pii="")
    page.goto(address)
    expect(rows.first.locator("mark")).to_contain_text([r"ORD-\u200b2", "[URGENT] call back"])
    release = page.locator(".command", has_text="contracts release").inner_text()
    unsigned = re.sub("--by .*", "--by NAME --reason WHY", release)
    refused = live.airflow.run(*as_pasted(unsigned)[1:], check=False)
    assert refused.returncode == 2
    assert '"NAME" is a placeholder' in refused.stderr
    page.reload()
    expect(page.get_by_label("Totals")).to_contain_text("0 published")
    expect(page.get_by_text("Failed and held")).to_be_visible()
    live.airflow.run(*as_pasted(release)[1:])
    page.reload()
    expect(page.locator(".lead")).to_contain_text(f"Released by {getpass.getuser()}")


def test_a_condition_cannot_ask_about_a_masked_value(site, page, seed):
    _, address = seed("guessed", {"in.csv": GOOD + "ORD-2,budi@example.com,-1,\n"})
    page.goto(address)
    log_in(page, "editor")
    shown = preview(page, "Repair", where="email LIKE 'b%'", set="total = 1")
    expect(shown).to_contain_text("it could reveal email, which is masked here")
    expect(page.get_by_role("button", name="Confirm")).to_have_count(0)


def test_a_repeated_red_runs_tab_has_its_contacts_and_follows_a_repair(live, site, page):
    runbook = f"{site.url}/api/v2/version"
    text = f"name: {{name}}\nversion: 1.0.0\nowner: {{name}}\nrunbook: {runbook}\n"
    text += "columns: {{n: {{type: integer, min: 0}}, at: {{type: timestamp}}}}"
    run = live.start("plain", "failed", contract=text).finished()
    run.clear("gate", "quarantine").reaches("quarantine", "failed")
    terms = load_contract(run.folder / "contract.yaml")
    place = {"store": live.airflow.home / "contracts-store", "batch": f"plain/gate/{run.id}"}
    tab = page.frame_locator("iframe[title=Contracts]")
    for user, row, marks, fates in (
        ("editor", "n = -2", ["-2", "-3"], ["Repaired", "Waiting"]),
        ("viewer", "n = -3", ["-3"], ["Released", "Released"]),
    ):
        page.context.clear_cookies()
        page.goto(site.url)
        log_in(page, user)
        page.goto(f"{site.url}/dags/plain/runs/{run.id}/tasks/gate/plugin/contracts-task-instance")
        expect(tab.get_by_text("No new alert")).to_be_visible()
        expect(tab.get_by_role("link", name=f"{run.id}@example.com")).to_be_visible()
        with page.context.expect_page() as opened:
            tab.get_by_role("link", name="Runbook").click()
        expect(opened.value).to_have_url(runbook)
        opened.value.close()
        expect(tab.locator("mark")).to_contain_text(marks)
        expect(tab.get_by_role("heading", name="Act on this batch")).to_have_count(int(user == "editor"))
        replay(terms, where=row, set=["n = -n"], by="Dewi", **place)
        page.reload()
        expect(tab.locator(".fate")).to_contain_text(fates)
        expect(tab.locator("mark")).to_have_count(len(marks) - 1)
