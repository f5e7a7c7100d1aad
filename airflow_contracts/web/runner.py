"""What the pages need of Airflow, to have a request's heavy work done outside the API server."""

from dataclasses import dataclass
from typing import Protocol

from airflow_contracts.base.report import Origin
from airflow_contracts.store.requests import Stage, StoredRequest


@dataclass(frozen=True)
class RunState:
    task: Origin
    state: str

    @property
    def is_active(self) -> bool:
        return self.state in ("queued", "running")


class Runner(Protocol):
    def obstacle(self) -> str | None:
        """Why no run can start now, and what to do about it."""

    def start(self, stored: StoredRequest, stage: Stage) -> None:
        """Each stage of a request has one run, however often this is called."""

    def state(self, stored: StoredRequest, stage: Stage) -> RunState | None: ...
