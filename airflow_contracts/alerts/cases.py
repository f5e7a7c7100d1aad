"""The stored alert state of one contract, DAG and task: its incident and its outbox."""

from dataclasses import dataclass, field, replace

from pydantic import TypeAdapter

from airflow_contracts.alerts.events import Event, Kind
from airflow_contracts.alerts.incident import Incident
from airflow_contracts.alerts.outbox import Outbox
from airflow_contracts.base.locations import Location
from airflow_contracts.base.report import Origin
from airflow_contracts.store import versioned
from airflow_contracts.store.layout import Store, children, folder_name

_INCIDENTS = "incidents"


@dataclass(frozen=True)
class Trouble:
    """The run behind an incident."""

    contract: str
    owner: str
    origin: Origin
    kind: Kind


@dataclass
class Case:
    incident: Incident = field(default_factory=Incident)
    outbox: Outbox = field(default_factory=Outbox)
    trouble: Trouble | None = None
    """The latest run at the incident's level."""
    sender: Origin | None = None
    """The task that last put a letter in the outbox."""


STORED_CASE = TypeAdapter(Case)


def case_folder(store: Store, event: Event) -> Location:
    task = folder_name(f"{event.origin.dag_id}/{event.origin.task_id}")
    return store.contract_folder(event.subject.name) / _INCIDENTS / task


def read_case(store: Store, event: Event) -> Case:
    return STORED_CASE.validate_python(versioned.latest(case_folder(store, event)))


def cases_in(contract_folder: Location) -> list[Case]:
    return [STORED_CASE.validate_python(versioned.latest(task)) for task in children(contract_folder / _INCIDENTS)]


def open_incidents(contract_folder: Location) -> list[tuple[Incident, Trouble]]:
    return [
        (case.incident, _with_worst_run(case.incident, case.trouble))
        for case in cases_in(contract_folder)
        if case.incident.failures and case.trouble
    ]


def _with_worst_run(incident: Incident, trouble: Trouble) -> Trouble:
    """Points at an instance that is still failing, since the last one to fail may have recovered."""
    worst = max(incident.failures, key=lambda failure: (failure.level, failure.as_of))
    return replace(trouble, origin=replace(trouble.origin, run_id=worst.run_id, map_index=worst.map_index))
