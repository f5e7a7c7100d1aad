"""One batch: its verdict, where its rows went, and why."""

import math
import shlex
from dataclasses import dataclass
from itertools import islice
from typing import Any

from airflow_contracts.base.report import Report
from airflow_contracts.base.wording import printable
from airflow_contracts.engine.verdict.masked_rows import masked_report
from airflow_contracts.store.batches import StoredBatch, current_in
from airflow_contracts.store.layout import children, read_report
from airflow_contracts.store.pages import page_of
from airflow_contracts.store.quarantine import QuarantinedRow
from airflow_contracts.web.render import render
from airflow_contracts.web.rows import row_table
from airflow_contracts.web.rules import shown_rules
from airflow_contracts.web.site import Site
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
    folder = site.store.batch_folder(contract, batch)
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
    return render(
        "batch.html",
        **_template_values(found, entries, site.personal(report.contract)),
        paging={"rule": rule, "page": page, "pages": pages, "start": start, "total": total},
        commands=_commands(found, "airflow contracts", report.contract),
        told=told,
        # A replay may come from another DAG. Name that DAG only if the viewer may read it.
        origin=report.origin if site.viewer.sees(report.origin) else None,
    )


def batch_file(batch: StoredBatch, contract_file: str, store: str | None) -> str:
    """The page as one file that links to nothing. It has the first rows of each rule."""
    report = batch.check
    folder = batch.folder
    found = FoundBatch(batch, report)
    rules = list(_quarantined_counts(report))[:_STANDALONE_RULES] if report.quarantine else []
    entries = {e.row: e for rule in rules for e in page_of(folder, rule, 0, _STANDALONE_ROWS_PER_RULE) or ()}
    return render(
        "batch.html",
        **_template_values(found, [entries[row] for row in sorted(entries)], frozenset()),
        standalone=True,
        paging=None,
        commands=_commands(found, "airflow-contracts", contract_file, "--store", store) if store else [],
        told="",
        origin=None,
    )


def _template_values(
    found: FoundBatch, entries: list[QuarantinedRow] | None, personal: frozenset[str]
) -> dict[str, Any]:
    contract = found.batch.contract(found.report)
    report = masked_report(found.report, contract, personal)
    return {
        "found": found,
        "report": report,
        "contract": contract,
        "rules": shown_rules(report, contract),
        "counts": _quarantined_counts(found.report),
        "table": row_table(entries, report, contract, personal) if entries else None,
    }


def _quarantined_counts(report: Report) -> dict[str, int]:
    """The number of failing rows for each blocking row rule. Only row rules have samples."""
    return {rule.id: rule.count for rule in report.failures if rule.blocks and rule.samples}


def _commands(found: FoundBatch, program: str, contract: str, *options: str) -> list[tuple[str, str]]:
    batch = found.batch
    if found.superseded or not batch.is_unresolved:
        return []
    rows = batch.current.rows
    arguments = [contract, "--batch", batch.check.batch, *options]
    steps = [("Judge it again under today's contract", ["replay", *arguments])]
    if batch.current.quarantine:
        steps += [
            ("Or export the rows, and repair them", ["quarantine", "export", *arguments, "-o", "rows.csv"]),
            ("Then replay the repaired rows", ["replay", *arguments, "--fixed", "rows.csv"]),
        ]
    if batch.is_held and rows and rows.held:
        steps.append(("Or publish the good rows anyway", ["release", *arguments, "--by", "NAME", "--reason", "WHY"]))
    return [(label, printable(f"{program} {shlex.join(words)}")) for label, words in steps]
