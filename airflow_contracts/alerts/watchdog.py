"""Judges a contract by what was last published, so that a pipeline that does not run is noticed too."""

from dataclasses import replace
from datetime import datetime, timedelta

from airflow_contracts.alerts.events import Event, Kind
from airflow_contracts.contract import Contract
from airflow_contracts.contract.rules.newest import Reading
from airflow_contracts.store.entries import stamp
from airflow_contracts.store.history import confirmed
from airflow_contracts.store.layout import Store
from airflow_contracts.store.timeline import Timeline


def watch(contract: Contract, store: Store, now: datetime, missed_since: datetime | None) -> tuple[Kind, str] | None:
    """None if there is no blocking freshness promise. ``missed_since`` is when its data was first found missing."""
    promise = contract.freshness
    if promise is None or contract.only_warns(promise):
        return None
    # A batch that was judged as of next year must not keep the data fresh until then.
    horizon = stamp(now + timedelta(days=1))
    timeline = Timeline(store.contract_folder(contract.name))
    batches = confirmed(timeline.folder, timeline.batches("with_rows", last=horizon))
    report = next((report for batch in batches for report in batch.published if report.published_rows), None)
    if report is None:
        if next(confirmed(timeline.folder, timeline.batches("observed")), None):
            return None
        # A new contract gets max_age to publish its first batch before anyone is paged.
        overdue = missed_since is not None and promise.age(missed_since, now) > promise.max_age
        return "stale" if overdue else "late", "Nothing has ever been published under this contract"
    reading = promise.reading(datetime.fromisoformat(report.newest or report.as_of), now)
    kind: Kind = "good" if reading.state == "fresh" else reading.state
    found = (
        reading.message if report.newest else f"It was judged as of {report.as_of}, and has no time that may be shown"
    )
    return kind, f"The last published batch is {report.batch}. {found}"


def with_topic(published: Event, contract: Contract, topic: Reading) -> Event:
    """The worse of the two. Where they are as bad, the topic tells the cause."""
    only_warns = contract.freshness and contract.only_warns(contract.freshness) and not topic.is_only_lag
    kind: Kind = "good" if topic.state == "fresh" else "late" if only_warns else topic.state
    of_topic = replace(published, kind=kind, finding=topic.message, is_only_lag=topic.is_only_lag)
    return max(of_topic, published, key=lambda event: event.level)
