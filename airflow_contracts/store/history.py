"""Finds a contract's batches by time and verdict without reading every report.

Each attempt leaves an empty file whose name says what its report will say. The report is still the commit, so whatever
a name promises is read from the report before it is believed.
"""

from collections.abc import Iterator
from datetime import datetime

from airflow_contracts.locations import Location
from airflow_contracts.report import Report
from airflow_contracts.store.layout import Store, children, folder_name, read_report

_SEPARATOR = "~"


def standing(report: Report) -> str:
    return "observed" if report.mode == "observe" else report.verdict


def entry_for(store: Store, report: Report, attempt: Location) -> Location:
    as_of = f"{datetime.fromisoformat(report.as_of):%Y%m%dT%H%M%S}"
    name = _SEPARATOR.join((as_of, attempt.name, standing(report), folder_name(report.batch)))
    return store.contract_folder(report.contract) / "history" / name


def current_reports(store: Store, contract: str, *standings: str) -> Iterator[Report]:
    """The batches that now have one of the standings, those judged as of the latest time first."""
    folder = store.contract_folder(contract)
    names = (entry.name.split(_SEPARATOR) for entry in reversed(children(folder / "history")))
    entries = [parts for parts in names if len(parts) == 4]
    attempts: dict[str, list[str]] = {}
    for _, attempt, _, batch in entries:
        attempts.setdefault(batch, []).append(attempt)
    for _, attempt, stood, batch in entries:
        if stood in standings:
            later = (other for other in sorted(attempts[batch], reverse=True) if other > attempt)
            superseded = any(read_report(folder / "batches" / batch / other) for other in later)
            if not superseded and (report := read_report(folder / "batches" / batch / attempt)):
                yield report


def last_published(store: Store, contract: str, other_than: str | None = None) -> Report | None:
    published = current_reports(store, contract, "passed", "partial")
    return next((report for report in published if report.batch != other_than), None)
