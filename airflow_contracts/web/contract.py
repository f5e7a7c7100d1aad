"""One contract: what it promises, and how its batches have kept that."""

import math
from contextlib import suppress

from airflow_contracts.base.errors import StoreError
from airflow_contracts.contract.rules.base import ColumnRule, OnColumn, Rule
from airflow_contracts.contract.rules.structure import Readable, Record
from airflow_contracts.store.history import ListedBatch
from airflow_contracts.web.render import render
from airflow_contracts.web.site import Site
from airflow_contracts.web.standing import standing_of
from airflow_contracts.web.trends import Run, axis_top, contract_changes, rule_records
from airflow_contracts.web.viewer import NotShownError

RUNS = 40
_WAITING = 10


def contract_page(site: Site, name: str, page: int = 1) -> str:
    folder = site.store.contract_folder(name)
    batches = site.batches(folder)
    standing = standing_of(site, folder, batches)
    if standing is None:
        raise NotShownError

    def run_of(listed: ListedBatch) -> Run | None:
        with suppress(StoreError):  # one damaged batch is left out, and its own page says why
            if stored := site.opened(folder, listed):
                return Run(stored.check, stored.contract(stored.check))
        return None

    page = max(1, min(page, math.ceil(len(batches) / RUNS)))
    # One more than is shown, to see a change of the contract that falls between two pages.
    with_earlier = list(filter(None, site.each(run_of, batches[(page - 1) * RUNS :][: RUNS + 1])))[::-1]
    runs = with_earlier[-RUNS:]
    waiting = [batch for batch in batches if batch.is_held or int(batch.last.waiting)]
    contract = standing.contract
    column_rules: dict[str, list[Rule]] = {}
    if contract:
        for rule in contract.rules_of(ColumnRule):
            column_rules.setdefault(rule.column.name, []).append(rule)
    tasks = set()
    for run in runs:
        if origin := run.report.origin:
            tasks.add((origin.dag_id, origin.task_id, run.report.mode))
    return render(
        "contract.html",
        standing=standing,
        contract=contract,
        rules=[r for r in contract.rules if not isinstance(r, Readable | Record | OnColumn)] if contract else [],
        column_rules=column_rules,
        tasks=sorted(tasks),
        runs=runs,
        slots=RUNS,
        most_rows=axis_top([run.report.rows.total for run in runs if run.report.rows], 10),
        most_share=axis_top([share for run in runs for share in (run.bad_share, run.tolerated_share)], 0.001),
        records=rule_records(runs),
        changes=contract_changes(with_earlier),
        waiting=list(filter(None, site.each(lambda listed: site.opened(folder, listed), waiting[:_WAITING]))),
        more_waiting=max(0, len(waiting) - _WAITING),
        page=page,
        has_earlier=len(batches) > page * RUNS,
    )
