"""One batch: its state now, where its rows went, and why."""

import math
from dataclasses import dataclass
from datetime import datetime
from itertools import islice
from typing import Any

from airflow_contracts.base.locations import Location
from airflow_contracts.base.report import Report
from airflow_contracts.contract import Contract
from airflow_contracts.engine.verdict.masked_rows import masked_report
from airflow_contracts.store.batches import StoredBatch, current_in
from airflow_contracts.store.damage import noticing_damage
from airflow_contracts.store.fates import fates_of
from airflow_contracts.store.layout import children, read_report
from airflow_contracts.store.life import Life
from airflow_contracts.store.pages import page_of
from airflow_contracts.store.quarantine import QuarantinedRow
from airflow_contracts.web.commands import commands_for
from airflow_contracts.web.owner import owner_beside, owner_of, todays_contract
from airflow_contracts.web.render import render
from airflow_contracts.web.rows import row_table
from airflow_contracts.web.rules import shown_rules
from airflow_contracts.web.site import Site
from airflow_contracts.web.steps import deliveries_of, state_of, steps_of
from airflow_contracts.web.viewer import NotShownError

PAGE_ROWS = 25
_STANDALONE_ROWS_PER_RULE = 50
_STANDALONE_RULES = 40


@dataclass(frozen=True)
class FoundBatch:
    batch: StoredBatch
    report: Report
    superseded: bool = False


def find(site: Site, contract: str, batch: str, attempt: str | None) -> FoundBatch:
    """By default, the batch's latest report. The viewer must be allowed the DAG that checked it."""
    site.require_intact(contract, batch)
    folder = site.store.batch_folder(contract, batch)
    with noticing_damage(folder):
        return _found(site, folder, attempt)


def _found(site: Site, folder: Location, attempt: str | None) -> FoundBatch:
    current = current_in(folder)
    candidates = [current] if current else []
    if current and attempt and all(report.attempt != attempt for report in current.reports):
        # A replay is kept under the check that came before it.
        earlier = (place for place in reversed(children(folder)) if place.name <= attempt)
        candidates = [StoredBatch(place, report) for place in islice(earlier, 3) if (report := read_report(place))]
    for stored in candidates:
        report = next((r for r in reversed(stored.reports) if attempt in (None, r.attempt)), None)
        if report and site.viewer.sees(stored.check.origin):
            is_earlier = current is not None and stored.check.attempt < current.check.attempt
            return FoundBatch(stored, report, superseded=is_earlier)
    raise NotShownError


def batch_page(site: Site, found: FoundBatch, rule: str | None, page: int, told: str = "") -> str:
    batch = found.batch
    report = found.report
    counts = _quarantined_counts(report)
    rule = rule if rule in counts else None
    quarantined = report.rows.quarantined if report.rows else 0
    total = counts[rule] if rule else quarantined
    pages = math.ceil(total / PAGE_ROWS)
    page = max(1, min(page, pages))
    start = (page - 1) * PAGE_ROWS
    entries = page_of(batch.data_folder(report), rule, start, PAGE_ROWS) if total and not batch.is_purged else None
    personal = site.personal(report.contract)
    life = Life.of(batch)
    steps = steps_of(life, site.viewer, personal)
    contract = todays_contract(site, report.contract) or batch.contract()
    commands = commands_for(life, steps[-1].report, ("airflow", "contracts"), report.contract)
    return render(
        "batch.html",
        **_template_values(found, life, entries, personal),
        site=site,
        paging={"rule": rule, "page": page, "pages": pages, "start": start, "total": total},
        steps=steps,
        deliveries=deliveries_of(life, site.viewer),
        notices=_notices(report, contract, site.now),
        owner=owner_of(site, report.contract, contract.owner, contract.runbook),
        commands=[] if found.superseded else commands,
        told=told,
    )


def batch_file(batch: StoredBatch, contract_file: str, store: str | None) -> str:
    """The page as one file that links to nothing. It has the first rows of each rule."""
    report = batch.check
    folder = batch.folder
    life = Life.of(batch)
    rules = list(_quarantined_counts(report))[:_STANDALONE_RULES] if report.quarantine else []
    entries = {e.row: e for rule in rules for e in page_of(folder, rule, 0, _STANDALONE_ROWS_PER_RULE) or ()}
    return render(
        "batch.html",
        **_template_values(FoundBatch(batch, report), life, [entries[row] for row in sorted(entries)], frozenset()),
        standalone=True,
        paging=None,
        notices=report.notices,
        owner=owner_beside(contract_file, batch.contract()),
        commands=commands_for(life, report, ("airflow-contracts",), contract_file, "--store", store) if store else [],
        told="",
    )


def _template_values(
    found: FoundBatch, life: Life, entries: list[QuarantinedRow] | None, personal: frozenset[str]
) -> dict[str, Any]:
    batch = found.batch
    contract = batch.contract(found.report)
    report = masked_report(found.report, contract, personal)
    is_earlier = report.attempt != batch.current.attempt and not found.superseded
    fates = fates_of(batch, report, [entry.row for entry in entries]) if entries and is_earlier else {}
    return {
        "found": found,
        "life": life,
        "state": state_of(life, superseded=found.superseded),
        "report": report,
        "rules": shown_rules(report, contract),
        "counts": _quarantined_counts(found.report),
        "table": row_table(entries, fates, report, contract, personal) if entries else None,
    }


def _quarantined_counts(report: Report) -> dict[str, int]:
    """The number of failing rows for each blocking row rule. Only row rules have samples."""
    return {rule.id: rule.count for rule in report.failures if rule.blocks and rule.samples}


def _notices(report: Report, contract: Contract, now: datetime) -> list[str]:
    """A report tells of deprecations as they stood then, and the page as they stand now."""
    deprecations = [notice.notice(subject, contract.day_of(now)) for subject, notice in contract.deprecations.items()]
    return [*deprecations, *(notice for notice in report.notices if " is deprecated: its sunset " not in notice)]
