"""The overview and a contract's page in real Airflow and Chromium, as an editor and as a viewer."""

import re
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
from playwright.sync_api import expect

from airflow_contracts import check, release, replay
from airflow_contracts.alerts.mutes import Mute, set_mute
from airflow_contracts.base.locations import locate
from airflow_contracts.contract import parse_contract
from airflow_contracts.store.layout import Store
from tests.kit import write
from tests.provider.browser import log_in

BODY = "tolerance: 50%\ncolumns: {n: {type: integer, min: 0, required: true}}\n"
GOOD = "n\n1\n"
PARTIAL = "n\n1\n-1\n"
FAILED = "n\n1\n-1\n-2\n"
LONG = "long_" + "name" * 25
NOW = datetime.now(UTC)


def text_of(name, version="1.0.0", body=BODY):
    return f"name: {name}\nversion: {version}\nowner: showcase\n{body}"


@pytest.fixture(scope="module")
def _showcase(live, tmp_path_factory):
    store = live.airflow.home / "contracts-store"
    source = tmp_path_factory.mktemp("showcase") / "in.csv"

    def contract(name, **terms):
        return parse_contract(text_of(name, **terms), "contract.yaml")

    def checked(name, data, ago=0, **terms):
        as_of = NOW - timedelta(days=ago)
        return check(contract(name, **terms), write(source, data), store=store, batch=f"day{ago}", as_of=as_of)

    for ago, version in ((3, "1.0.0"), (2, "1.0.0"), (1, "2.0.0"), (3, "2.0.0")):
        checked("rerun", GOOD, ago, version=version)
    for ago in range(43, -1, -1):
        checked(LONG, {43: GOOD, 0: FAILED}.get(ago, PARTIAL), ago)
    checked("repaired", PARTIAL)
    replay(contract("repaired", version="1.1.0", body=BODY.replace("min: 0", "min: -1")), store=store, batch="day0")
    checked("released", FAILED)
    release(contract("released"), store=store, batch="day0", by="Dewi", reason="Known refunds")
    checked("leaving", GOOD, body=BODY + "deprecated: 2999-01-01\nnot_enforced: {settled: It settles}")
    checked("ahead", FAILED)
    checked("ahead", GOOD, -365)
    checked("quiet", PARTIAL, body=BODY + "consumers: [finance]")
    set_mute(Store(locate(store)), "quiet", Mute("n.range", NOW, NOW + timedelta(days=1), "known", "Dewi"))
    checked("renamed", "m\n1\n")
    checked("damaged", GOOD, 1)
    Path(checked("damaged", FAILED).gx_result).with_name("report.json").write_text('{"format": 2}')
    checked("deleted", GOOD, 1)
    Path(checked("deleted", FAILED).gx_result).with_name("report.json").unlink()
    unused = write(live.airflow.home / "dags/contracts/unused.yaml", text_of("unused"))
    yield
    unused.unlink()


@pytest.mark.usefixtures("_showcase")
@pytest.mark.parametrize("user", ["editor", "viewer"])
def test_the_pages_tell_how_each_contract_stands(site, page, user):
    def visit(name, number=1):
        page.goto(f"{site.url}/contracts/contract?name={name}&page={number}")
        return page.locator("main")

    page.goto(f"{site.url}/contracts/?search=showcase")
    log_in(page, user)
    for name, said in (
        ("rerun", "2.0.0"),
        ("repaired", "Repaired"),
        ("released", r"Released\s+by Dewi"),
        ("leaving", "Sunset is 2999-01-01"),
        ("ahead", r"Failed\s+n.range"),
        ("quiet", r"for finance[\s\S]*1 rule muted"),
        ("renamed", "Not counted"),
        ("damaged", "Unreadable"),
        ("deleted", "Unreadable"),
        ("unused", "No batch yet"),
    ):
        line = page.locator(f"tr:has(th a:text-is('{name}'))")
        expect(line).to_contain_text(re.compile(said))
    for width in (1100, 300):
        page.set_viewport_size({"width": width, "height": 4000})
        newest = page.locator("tr", has_text=LONG).locator(".mark").last
        expect(newest).to_have_text("✕")
        expect(newest).to_be_in_viewport(ratio=0.99)

    expect(visit(LONG).locator(".grid tr").first.locator(".mark.failed")).to_be_in_viewport(ratio=0.99)
    assert page.evaluate("document.documentElement.scrollWidth") == 300
    for number in (1, 2):
        expect(visit(LONG, number=number)).to_contain_text(f"Failing since {NOW - timedelta(days=42):%F}")
    expect(visit("rerun").locator("p", has_text="first used").locator("b")).to_have_text(["1.0.0 to 2.0.0"])
    expect(page.locator(".chart .version text")).to_have_text(["2.0.0", "2.0.0"])
    expect(visit("repaired")).to_contain_text(re.compile("1.0.0 to 1.1.0, first used .* to replay the batch"))
    expect(visit("quiet")).to_contain_text("by Dewi: known")
    expect(page.get_by_role("button", name="Lift the mute of n.range")).to_have_count(int(user == "editor"))
    expect(visit("released")).to_contain_text("Release by Dewi")
    expect(page.locator(".chart .held")).to_have_count(0)
    expect(visit("leaving")).to_contain_text("its sunset is 2999-01-01")
    expect(page.locator("li", has_text="It settles")).to_contain_text("Not enforced")
    expect(visit("damaged").locator(".grid .mark")).to_have_text(["✓", "?"])


@pytest.mark.usefixtures("_showcase")
@pytest.mark.parametrize("user", ["editor", "viewer"])
def test_the_frame_follows_reload_back_and_the_navigation(site, page, user):
    frame = page.frame_locator("iframe[title=Contracts]")
    heading = frame.locator("h1")
    page.goto(f"{site.url}/contracts/")
    log_in(page, user)
    page.goto(f"{site.url}/plugin/contracts")
    frame.get_by_role("link", name="rerun", exact=True).click()
    expect(page).to_have_url(re.compile("contracts/contract\\?name=rerun$"))
    expect(heading).to_have_text("rerun")
    page.reload()
    expect(heading).to_have_text("rerun")
    page.evaluate("history.back()")
    expect(heading).to_have_text("Contracts")
    expect(page).not_to_have_url(re.compile("rerun"))
    page.evaluate("history.forward()")
    expect(heading).to_have_text("rerun")
    page.locator("a[href$='/plugin/contracts']").click()
    expect(heading).to_have_text("Contracts")
    expect(page).not_to_have_url(re.compile("rerun"))

    tab = f"{site.url}/dags/plain/runs/{site.secret.id}/tasks/gate/plugin/contracts-task-instance"
    page.goto(tab)
    frame.locator(".crumbs").get_by_role("link", name="Contracts").click()
    expect(heading).to_have_text("Contracts")
    page.reload()
    expect(heading).to_have_text("Contracts")
    page.evaluate("history.back()")
    expect(heading).to_contain_text(site.secret.id)
    expect(page).to_have_url(tab)
