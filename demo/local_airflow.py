"""Airflow on SQLite, in a folder of its own, that ignores the user's own Airflow settings."""

import json
import os
import secrets
import shlex
import signal
import sqlite3
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from typing import Any
from urllib.request import urlopen

from demo.inbox import free_port


def wait_for(ready: Callable[[], Any], what: str, seconds: float = 240) -> Any:
    deadline = time.monotonic() + seconds
    while not (result := ready()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"Gave up waiting for {what}.")
        time.sleep(0.3)
    return result


def answers(url: str) -> bool:
    with suppress(OSError), urlopen(url, timeout=5):  # noqa: S310 - our own loopback address
        return True
    return False


class LocalAirflow:
    def __init__(self, home: Path, dags: Path, **settings: str) -> None:
        self.home = home
        self.settings = {
            "AIRFLOW_HOME": str(home),
            "AIRFLOW__CORE__DAGS_FOLDER": str(dags),
            "AIRFLOW__CORE__LOAD_EXAMPLES": "false",
            "AIRFLOW__CORE__DAGS_ARE_PAUSED_AT_CREATION": "false",
            # The scheduler exits if it waits for SQLite's lock longer than this, which is 5 seconds by default.
            "AIRFLOW__DATABASE__SQL_ALCHEMY_CONN": f"sqlite:///{home}/airflow.db?timeout=120",
            "AIRFLOW_CONN_WAREHOUSE": json.dumps({"conn_type": "sqlite", "host": f"{home}/warehouse.db"}),
            "AIRFLOW__API_AUTH__JWT_SECRET": secrets.token_hex(32),
            **settings,
        }

    @property
    def environment(self) -> dict[str, str]:
        return {name: value for name, value in os.environ.items() if not name.startswith("AIRFLOW")} | self.settings

    def write_activation(self) -> Path:
        """A file for a shell to source, after which `airflow` there is this one."""
        lines = [
            r"unset $(env | sed -n 's/^\(AIRFLOW[A-Za-z0-9_]*\)=.*/\1/p') AIRFLOW_HOME",
            f'export PATH={shlex.quote(str(Path(sys.executable).parent))}:"$PATH"',
            *(f"export {name}={shlex.quote(value)}" for name, value in self.settings.items()),
        ]
        file = self.home / "activate"
        file.touch(mode=0o600)
        file.write_text("\n".join(lines) + "\n")
        return file

    def run(self, *arguments: str, check: bool = True) -> subprocess.CompletedProcess[str]:
        command = [sys.executable, "-m", "airflow", *arguments]
        done = subprocess.run(command, env=self.environment, capture_output=True, text=True, check=False)  # noqa: S603
        if check and done.returncode:
            raise RuntimeError(f"airflow {' '.join(arguments)} failed:\n{done.stdout}\n{done.stderr}")
        return done

    @contextmanager
    def serving(self) -> Iterator[str]:
        """Runs every component on loopback, and gives the address. `airflow standalone` would open other ports."""
        port, tasks_port = free_port(), free_port()
        url = f"http://127.0.0.1:{port}"
        self.settings |= {
            "AIRFLOW__API__BASE_URL": url,
            "AIRFLOW__CORE__EXECUTION_API_SERVER_URL": f"http://127.0.0.1:{tasks_port}/execution/",
        }
        components = {
            # On SQLite, one server for both deadlocks when a user and a task write at the same moment.
            "api-server": ["api-server", "--apps=core", "--host=127.0.0.1", f"--port={port}"],
            "execution-api": ["api-server", "--apps=execution", "--host=127.0.0.1", f"--port={tasks_port}"],
            "dag-processor": ["dag-processor"],
            "scheduler": ["scheduler", "--skip-serve-logs"],
            "triggerer": ["triggerer", "--skip-serve-logs"],
        }
        with ExitStack() as running:
            for name, options in components.items():
                running.enter_context(self.started(name, options))
            probes = (f"{url}/api/v2/version", f"http://127.0.0.1:{tasks_port}/execution/health")
            wait_for(lambda: all(map(answers, probes)), f"Airflow to start; see the logs in {self.home}", 120)
            yield url

    @contextmanager
    def started(self, name: str, options: list[str]) -> Iterator[None]:
        command = [sys.executable, "-m", "airflow", *options]
        with (self.home / f"{name}.log").open("w") as log:
            process = subprocess.Popen(command, env=self.environment, stdout=log, stderr=log, process_group=0)  # noqa: S603
        try:
            yield
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()

    def query(self, sql: str, *values: Any) -> list[Any]:
        with closing(sqlite3.connect(self.home / "airflow.db", timeout=30)) as database:
            return database.execute(sql, values).fetchall()
