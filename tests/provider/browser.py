"""Chromium, and a second API server for the live Airflow: with the FAB auth manager, under a path."""

import re
import subprocess
import sys
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass

import httpx
import pytest

from demo.inbox import free_port
from demo.local_airflow import LocalAirflow, answers, wait_for
from tests.kit import program
from tests.provider.live import Run

PASSWORD = "only-for-this-test"
USERS = """
import sys
from airflow.providers.fab.auth_manager.cli_commands.utils import get_application_builder

with get_application_builder() as builder:
    security = builder.sm
    limited = security.add_role("limited")
    for resource in ("Website", "DAG:no_quarantine"):
        security.add_permission_to_role(limited, security.create_permission("can_read", resource))
    for role in ("User", "Viewer"):
        security.add_permission_to_role(security.find_role(role), security.create_permission("can_read", "Plugins"))
    roles = {"admin": "Admin", "editor": "User", "viewer": "Viewer", "limited": "limited"}
    for name, role in zip(roles, map(security.find_role, roles.values())):
        assert security.add_user(name, name, name, f"{name}@example.com", role, sys.argv[1])
"""


@dataclass
class Site:
    url: str
    secret: Run
    """A failed run of a DAG that the limited user may not read."""
    own: Run

    @contextmanager
    def client(self, user=None):
        with httpx.Client(base_url=self.url, timeout=60, trust_env=False) as client:
            if user:
                token = client.post("/auth/token", json={"username": user, "password": PASSWORD}).raise_for_status()
                client.headers["Authorization"] = f"Bearer {token.json()['access_token']}"
            yield client


@pytest.fixture(scope="package")
def site(live):
    runs = live.start("plain", "failed"), live.start("no_quarantine", "partial")
    port = free_port()
    url = f"http://127.0.0.1:{port}/team/airflow"
    settings = live.airflow.settings | {
        "AIRFLOW__API__BASE_URL": url,
        "AIRFLOW__CORE__AUTH_MANAGER": "airflow.providers.fab.auth_manager.fab_auth_manager.FabAuthManager",
        "AIRFLOW__CORE__SIMPLE_AUTH_MANAGER_ALL_ADMINS": "false",
        "AIRFLOW__FAB__AUTH_RATE_LIMITED": "false",
    }
    fab = LocalAirflow(live.airflow.home, live.airflow.home / "dags", **settings)
    finished = [run.finished() for run in runs]
    fab.run("fab-db", "migrate")
    with fab.started("fab-server", ["api-server", "--apps=core", "--host=127.0.0.1", f"--port={port}"]):
        wait_for(lambda: answers(f"{url}/api/v2/version"), f"the server; see {fab.home}/fab-server.log")
        subprocess.run([sys.executable, "-c", USERS, PASSWORD], env=fab.environment, check=True)
        yield Site(url, *finished)


@pytest.fixture
def page():
    # Not at the top, since the tests that run with the oldest dependencies load this file and have no browser.
    from playwright.sync_api import expect, sync_playwright

    expect.set_options(timeout=60_000)
    path = program("chromium", "install Debian's package chromium")
    with sync_playwright() as playwright, ExitStack() as stack:
        browser = playwright.chromium.launch(executable_path=path, args=["--disable-background-networking"])
        stack.callback(browser.close)
        page = browser.new_context(viewport={"width": 1600, "height": 1000}, color_scheme="dark").new_page()
        page.set_default_timeout(60_000)
        yield page


def log_in(page, user):
    page.fill("input[name=username]", user)
    page.fill("input[name=password]", PASSWORD)
    page.keyboard.press("Enter")
    page.wait_for_url(lambda url: "/auth/" not in url)


def preview(page, action, **fields):
    section = page.locator(".actions details").filter(has=page.locator("summary", has_text=action))
    section.locator("summary").click()
    for name, value in fields.items():
        section.locator(f"[name={name}]").fill(value)
    section.get_by_role("button", name="Preview").click()
    page.locator(".result h2", has_text=re.compile("^(Preview:|No preview)")).wait_for()
    return page.locator(".result")
