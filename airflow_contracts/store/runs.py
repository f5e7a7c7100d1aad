"""What each task of a DAG run found, so that the run leads to its batches."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Self

from pydantic import TypeAdapter

from airflow_contracts.base.locations import Location
from airflow_contracts.base.report import FORMAT, Origin
from airflow_contracts.store.layout import RUNS, Store, folder_name, names_in, new_attempt_id, read_json, write_bytes


@dataclass(frozen=True)
class Finding:
    contract: str
    owner: str
    state: str
    """A verdict, "observed", a state of freshness, or "fault"."""
    summary: str
    told: str = ""
    batch: str | None = None
    attempt: str | None = None
    runbook: str | None = None
    """Given where there is no batch, whose stored contract would have it."""

    @classmethod
    def of(cls, report: Mapping[str, Any], told: str) -> Self:
        """From a report as a gate's XCom has it."""
        state = "observed" if report["mode"] == "observe" else report["verdict"]
        return cls(
            report["contract"], report["owner"], state, report["summary"], told, report["batch"], report["attempt"]
        )


@dataclass(frozen=True)
class TaskNote:
    origin: Origin
    at: datetime
    findings: list[Finding]
    format: int = FORMAT


_STORED = TypeAdapter(TaskNote)


def write_note(store: Store, note: TaskNote) -> None:
    origin = note.origin
    name = f"{folder_name(origin.task_id)}~{origin.map_index}~{new_attempt_id()}.json"
    write_bytes(_folder(store, origin.dag_id, origin.run_id) / name, _STORED.dump_json(note, indent=1))


def note_files(
    store: Store, dag_id: str, run_id: str, task_id: str | None = None, map_index: int | None = None
) -> list[Location]:
    """The latest note of each task instance, or of those that are asked for."""
    folder = _folder(store, dag_id, run_id)
    prefix = ""
    if task_id is not None:
        prefix = f"{folder_name(task_id)}~"
        if map_index is not None:
            prefix += f"{map_index}~"
    latest = {name.rpartition("~")[0]: name for name in names_in(folder) if name.startswith(prefix)}
    return [folder / name for name in latest.values()]


def read_note(file: Location) -> TaskNote | None:
    stored = read_json(file)
    return _STORED.validate_python(stored) if stored else None


def _folder(store: Store, dag_id: str, run_id: str) -> Location:
    return store.root / RUNS / folder_name(f"{dag_id}/{run_id}")
