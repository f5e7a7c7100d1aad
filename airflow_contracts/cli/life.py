"""A batch's life, as JSON and as a person reads it."""

from dataclasses import asdict
from typing import Any

import typer

from airflow_contracts.base.report import Report
from airflow_contracts.base.wording import counted, listed, printable
from airflow_contracts.cli.terminal import print_heading, print_table
from airflow_contracts.gate.load.destinations import destinations_of
from airflow_contracts.store.deliveries import Handover, Load
from airflow_contracts.store.life import Life


def life_as_json(life: Life) -> dict[str, Any]:
    check = life.batch.check
    loads = (_load_as_json(life, load) for load in life.deliveries.loads)
    # A handover to our loader is left out, since the load itself is listed.
    handovers = (
        _handover_as_json(step, handover)
        for step in life.steps
        for handover in life.handovers_of(step)
        if handover.reached_own_task
    )
    return {
        "contract": check.contract,
        "batch": check.batch,
        "state": life.state,
        "total": life.total,
        "published": life.published,
        "waiting": life.waiting,
        "discarded": life.discarded,
        "skipped": life.skipped,
        "undelivered": life.undelivered,
        "destinations": [
            {"conn_id": destination.conn_id, "table": destination.table, "upsert": destination.upsert}
            for destination in destinations_of(life)
        ],
        "steps": [_step_as_json(life, report) for report in life.batch.reports],
        "deliveries": sorted([*loads, *handovers], key=lambda delivery: delivery["at"]),
    }


def print_life(life: Life) -> None:
    summary = life_as_json(life)
    current = life.batch.current
    heading = (current.contract, current.version, current.owner, f"Batch {current.batch}", _totals(life))
    tables = listed([str(destination) for destination in destinations_of(life)])
    places = [f"Its rows go to {tables}."] if tables else []
    if life.state == "held" and life.batch.check.held_table:
        places.append(f"They are held in {life.batch.check.held_table}.")
    print_heading(summary["state"], *heading, *places)
    print_table(("Step", "When (UTC)", "By", "Published", "Result"), map(_step_cells, summary["steps"]))
    print_table(("Delivered to", "When (UTC)", "Rows", "Note"), map(_delivery_cells, summary["deliveries"]))
    for destination in life.destinations:
        loads = life.loads_into(destination)
        if loads and not any(map(life.is_of_current_check, loads)):
            typer.echo(printable(f"{destination} still has the rows of an earlier check of this batch."))


def _totals(life: Life) -> str:
    if life.total is None:
        return "Its rows could not be counted."
    if life.batch.check.mode == "observe":
        return life.batch.check.whereabouts
    discarded = f", {life.discarded:,} discarded" if life.discarded else ""
    skipped = f", {life.skipped:,} skipped" if life.skipped else ""
    undelivered = f" ({life.undelivered:,} not delivered)" if life.undelivered else ""
    return (
        f"Of {counted(life.total, 'row')}: {life.published:,} published{undelivered}, "
        f"{life.waiting or 0:,} waiting{discarded}{skipped}."
    )


def _step_as_json(life: Life, report: Report) -> dict[str, Any]:
    action = report.action
    origin = report.origin
    return {
        "kind": action.kind if action else "check",
        "attempt": report.attempt,
        "at": report.checked_at,
        "version": report.version,
        "verdict": report.verdict,
        "summary": report.summary,
        "by": action.by if action else None,
        "reason": action.reason if action else None,
        "rule": action.rule if action else None,
        "where": action.where if action else None,
        "set": list(action.set) if action else [],
        "changed": action.rows if action and action.kind == "replay" else 0,
        "discarded": action.rows if action and action.kind == "discard" else 0,
        "origin": asdict(origin) if origin else None,
        "published": report.published_rows,
        "accepted_table": report.accepted_table,
        "delivered": life.is_delivered(report) if report.published_rows else None,
    }


def _load_as_json(life: Life, load: Load) -> dict[str, Any]:
    is_current = life.is_of_current_check(load)
    return {
        "kind": "load",
        "at": load.at.isoformat(),
        "to": str(load.destination),
        "conn_id": load.destination.conn_id,
        "table": load.destination.table,
        "upsert": load.destination.upsert,
        "copy": load.is_copy,
        "task": load.task,
        "rows": load.written,
        "removed": load.removed,
        "superseded": not is_current,
        "notes": load.notes,
    }


def _handover_as_json(step: Report, handover: Handover) -> dict[str, Any]:
    kind = "by hand" if handover.followers == "by hand" else "task"
    to = handover.to.replace("[-1]/", "/")
    return {"kind": kind, "at": handover.at.isoformat(), "to": to, "rows": step.published_rows}


def _step_cells(step: dict[str, Any]) -> tuple[str, ...]:
    origin = step["origin"]
    by = step["by"] or (f"{origin['dag_id']}.{origin['task_id']}" if origin else "")
    published = f"{step['published']:,}" + (", not delivered" if step["delivered"] is False else "")
    terms = (("Rule", step["rule"]), ("Where", step["where"]), ("Set", ", ".join(step["set"])))
    result = " ".join([step["summary"], *(f"{name}: {text}." for name, text in terms if text)])
    return step["kind"], _to_the_minute(step["at"]), by, published, result


def _delivery_cells(delivery: dict[str, Any]) -> tuple[str, ...]:
    notes = {"task": ["Handed to the tasks after it."], "by hand": ["By other means."]}.get(delivery["kind"])
    if notes is None:
        notes = []
        if delivery["copy"]:
            notes.append("A copy.")
        if delivery["superseded"]:
            notes.append("Of an earlier check.")
        notes += delivery["notes"]
    return delivery["to"], _to_the_minute(delivery["at"]), f"{delivery['rows']:,}", " ".join(notes)


def _to_the_minute(iso: str) -> str:
    return iso[:16].replace("T", " ")
