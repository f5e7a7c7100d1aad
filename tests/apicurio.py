"""Apicurio Registry, from its makers' archive on Maven Central, in memory and on loopback."""

import socket
import subprocess
import tarfile
import time
from contextlib import contextmanager, suppress

import requests

VERSION = "2.3.1.Final"
"""The last whose server is on Maven Central."""


@contextmanager
def serving(folder):
    """Gives the URL of its copy of Confluent's API."""
    artifact = f"-Dartifact=io.apicurio:apicurio-registry-app:{VERSION}:tar.gz:all"
    subprocess.run(
        ["mvn", "-B", "-q", "-C", "dependency:copy", artifact, "-DoutputDirectory=."], cwd=folder, check=True
    )
    with tarfile.open(next(folder.glob("*.tar.gz"))) as archive:
        archive.extractall(folder, filter="data")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    url = f"http://127.0.0.1:{port}/apis/ccompat/v6"
    options = ["-Xmx400m", "-XX:TieredStopAtLevel=1", "-Dquarkus.http.host=127.0.0.1", f"-Dquarkus.http.port={port}"]
    log = folder / "log"
    with log.open("w") as out:
        command = ["java", *options, "-jar", next(folder.glob("*-runner.jar"))]
        server = subprocess.Popen(command, cwd=folder, stdout=out, stderr=out)
    try:
        deadline = time.monotonic() + 120
        while not _has_set_level(url):
            assert server.poll() is None, log.read_text()
            assert time.monotonic() < deadline, log.read_text()
            time.sleep(0.2)
        yield url
    finally:
        server.kill()
        server.wait()


def _has_set_level(url):
    """Its own default is NONE, and Confluent's is BACKWARD."""
    with suppress(requests.RequestException):
        return requests.put(f"{url}/config", json={"compatibility": "BACKWARD"}, timeout=30).ok
    return False
