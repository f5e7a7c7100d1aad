"""Azure's own form of URL, through Airflow's provider, on Microsoft's emulator."""

import base64
import json
import os
import socket
import subprocess
import sys

import pytest

from demo.inbox import free_port
from demo.local_airflow import LocalAirflow, wait_for
from tests.kit import HEAD, PROJECT, program, write

KEY = base64.b64encode(b"only for this test").decode()
URL = "abfss://lake@acct.dfs.core.windows.net/landing/a.csv"


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@pytest.fixture(scope="module")
def azure(tmp_path_factory):
    """The connections acct and other open two accounts. Each container of each has an a.csv with its own number."""
    from azure.storage.blob import BlobServiceClient

    folder = tmp_path_factory.mktemp("azure")
    port = free_port()
    options = ["--no-audit", "--no-fund", "--ignore-scripts", "--silent"]
    subprocess.run(
        [program("npm", "install Node.js"), "install", "--prefix", folder, *options, "azurite@3.33.0"], check=True
    )
    # The provider's other hooks would bring in thirty more packages.
    provider = ["--no-deps", "--target", folder / "provider", "apache-airflow-providers-microsoft-azure"]
    subprocess.run([sys.executable, "-m", "pip", "install", "--quiet", *provider], check=True)
    command = [folder / "node_modules/.bin/azurite-blob", "--blobHost=127.0.0.1", f"--blobPort={port}"]
    command += ["--silent", "--inMemoryPersistence", "--skipApiVersionCheck"]
    server = subprocess.Popen(command, cwd=folder, env=os.environ | {"AZURITE_ACCOUNTS": f"acct:{KEY};other:{KEY}"})
    try:
        wait_for(lambda: is_listening(port), "Azurite")
        settings = {"PYTHONPATH": os.pathsep.join(map(str, (PROJECT, folder / "provider", os.environ["PYTHONPATH"])))}
        for account in ("acct", "other"):
            text = f"AccountName={account};AccountKey={KEY};BlobEndpoint=http://127.0.0.1:{port}/{account}"
            client = BlobServiceClient.from_connection_string(text)
            client.create_container("lake").upload_blob("landing/a.csv", b"n\n1\n")
            client.create_container("landing").upload_blob("a.csv", b"n\n1\n2\n")
            connection = {"conn_type": "wasb", "extra": {"connection_string": text}}
            settings[f"AIRFLOW_CONN_{account.upper()}"] = json.dumps(connection)
        write(folder / "contracts/sample.yaml", HEAD + "columns: {n: {type: integer}}")
        yield LocalAirflow(folder, folder / "dags", **settings)
    finally:
        server.kill()
        server.wait()


@pytest.mark.parametrize("url", [URL, URL.replace("a.csv", "*.csv")])
def test_the_file_that_was_named_is_checked(azure, url):
    report = json.loads(azure.run("contracts", "check", "sample", url, "--conn-id=acct", "--json").stdout)
    assert report["rows"]["total"] == 1
    assert report["sources"] == ["abfs://lake/landing/a.csv"]


@pytest.mark.parametrize(
    ("url", "conn_id", "words"),
    [(URL, "other", "opens the account other, and not acct"), (URL.replace("lake@", ""), "acct", "names no container")],
)
def test_no_other_file_takes_its_place(azure, url, conn_id, words):
    done = azure.run("contracts", "check", "sample", url, f"--conn-id={conn_id}", check=False)
    assert done.returncode == 2
    assert words in done.stderr
