"""What `make ui` sets up."""

import os
import subprocess
from datetime import UTC, datetime

import pytest

from airflow_contracts.base.locations import locate
from airflow_contracts.store.layout import Store
from airflow_contracts.web.batch import batch_page, find
from airflow_contracts.web.site import Site
from airflow_contracts.web.viewer import Viewer
from demo.history import write_history
from demo.ui import example_airflow
from tests.web.conftest import Page


@pytest.mark.slow
def test_a_command_from_a_page_releases_the_held_batch(tmp_path):
    home = tmp_path / "demo ui"
    write_history(home, days=0)
    site = Site(Store(locate(home / "contracts-store")), Viewer(reads_any_dag=True), datetime.now(UTC))
    (listed,) = site.timeline(site.store.contract_folder("payments")).batches("batches")
    page = Page(batch_page(site, find(site, "payments", listed.check.batch, None), None, 1))
    (command,) = (code for code in page.all("code") if code.startswith("airflow contracts release"))
    activation = example_airflow(home).write_activation()
    own_shell = os.environ | {"PATH": os.defpath, "AIRFLOW__CONTRACTS__STORE": str(tmp_path / "another")}
    subprocess.run(["/bin/sh", "-c", f". '{activation}' && {command}"], env=own_shell, cwd=tmp_path, check=True)
    assert find(site, "payments", listed.check.batch, None).report.published_rows > 500
