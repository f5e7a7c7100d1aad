"""Finds a contract's batches by time and verdict without reading every report.

Each check leaves an empty file whose name says what its report will say. The report is still the commit, so whatever
a name promises is read from the report before it is believed.
"""

from collections.abc import Iterator
from datetime import datetime

from airflow_contracts.locations import Location
from airflow_contracts.report import Report
from airflow_contracts.store.batches import StoredBatch
from airflow_contracts.store.layout import HISTORY, Store, children, folder_name, read_report

_SEPARATOR = "~"


def entry_for(store: Store, report: Report) -> Location:
    as_of = f"{datetime.fromisoformat(report.as_of):%Y%m%dT%H%M%S}"
    standing = "observed" if report.mode == "observe" else report.verdict
    name = _SEPARATOR.join((as_of, report.attempt, standing, folder_name(report.batch)))
    return store.contract_folder(report.contract) / HISTORY / name


def entries(contract_folder: Location) -> Iterator[tuple[Location, str, str, str]]:
    """Each entry with its attempt, standing and batch folder, those judged as of the latest time first."""
    for entry in reversed(children(contract_folder / HISTORY)):
        match entry.name.split(_SEPARATOR):
            case [_, attempt, standing, batch]:
                yield entry, attempt, standing, batch


def current_batches(contract_folder: Location, *standings: str) -> Iterator[StoredBatch]:
    """The batches whose current check has one of the standings: a verdict, or "observed"."""
    listed = list(entries(contract_folder))
    attempts: dict[str, list[str]] = {}
    for _, attempt, _, batch in listed:
        attempts.setdefault(batch, []).append(attempt)
    for _, attempt, standing, batch in listed:
        if standing in standings:
            folder = contract_folder / "batches" / batch
            superseded = any(read_report(folder / other) for other in attempts[batch] if other > attempt)
            if not superseded and (report := read_report(folder / attempt)):
                yield StoredBatch(folder / attempt, report)


def unresolved_batches(contract_folder: Location) -> Iterator[StoredBatch]:
    return (batch for batch in current_batches(contract_folder, "partial", "failed") if batch.is_unresolved)


def published_reports(store: Store, contract: str) -> Iterator[Report]:
    for batch in current_batches(store.contract_folder(contract), "passed", "partial", "failed"):
        yield from batch.published
