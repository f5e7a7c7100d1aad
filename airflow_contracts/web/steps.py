"""A batch's life as a page tells it: its state now, who did what, and where its rows went."""

from dataclasses import dataclass
from datetime import datetime

from airflow_contracts.base.report import Origin, Report
from airflow_contracts.engine.verdict.masked_rows import masked_report
from airflow_contracts.store.life import Life
from airflow_contracts.web.viewer import Viewer


@dataclass(frozen=True)
class State:
    tone: str
    label: str


@dataclass(frozen=True)
class Step:
    report: Report
    origin: Origin | None
    """A replay may come from another DAG, which is named only to those who may read it."""
    is_delivered: bool


@dataclass(frozen=True)
class Delivery:
    to: str
    at: datetime
    rows: int
    note: str


def state_of(life: Life, *, superseded: bool) -> State:
    check = life.batch.check
    if superseded:
        return State("muted", f"Superseded: {check.verdict}")
    if life.state == "observed":
        return State("observed", f"Observed: {check.verdict}")
    if life.state == "held":
        return State("failed", "Failed and held")
    if life.state == "partial":
        return State("partial", "Partial")
    if life.batch.is_discarded:
        return State("muted", "Discarded")
    if life.batch.is_purged and life.batch.current.quarantine:
        return State("muted", "Purged")
    if life.published or (life.batch.published and not life.discarded):
        return State("passed", "Passed" if check.verdict == "passed" else "Published")
    return State("muted", life.state.capitalize())


def steps_of(life: Life, viewer: Viewer, personal: frozenset[str]) -> list[Step]:
    batch = life.batch
    return [
        Step(
            masked_report(report, batch.contract(report), personal),
            report.origin if viewer.sees(report.origin) else None,
            not report.published_rows or life.is_delivered(report),
        )
        for report in batch.reports
    ]


def deliveries_of(life: Life, viewer: Viewer) -> list[Delivery]:
    deliveries = []
    for load in life.deliveries.loads:
        notes = ["A copy."] if load.is_copy else []
        if not life.is_of_current_check(load):
            notes.append("Of another check of this batch.")
        deliveries.append(Delivery(str(load.destination), load.at, load.written, " ".join([*notes, *load.notes])))
    for step in life.steps:
        # A handover to our loader is left out, since the load itself is listed.
        for handover in (handover for handover in life.handovers_of(step) if handover.reached_own_task):
            if handover.followers == "by hand":
                deliveries.append(Delivery("By other means", handover.at, step.published_rows, f"Says {handover.to}."))
            else:
                deliveries.append(Delivery(_tasks_after(handover.to, viewer), handover.at, step.published_rows, ""))
    return sorted(deliveries, key=lambda delivery: delivery.at)


def _tasks_after(instance: str, viewer: Viewer) -> str:
    dag_id, _, rest = instance.partition("/")
    if not rest or not viewer.sees(Origin(dag_id, "", "")):
        return "The tasks of a DAG"
    return f"The tasks after {dag_id}.{rest.partition('/')[0].removesuffix('[-1]')}"
