"""One contract: what it promises, and how its batches have kept that."""

import math
from collections.abc import Iterable
from itertools import islice

from airflow_contracts.authoring.needs.promises import Promises
from airflow_contracts.contract import Contract
from airflow_contracts.contract.needs.model import Need
from airflow_contracts.contract.needs.usage import Usage, usage_near
from airflow_contracts.contract.rules.base import ColumnRule, OnColumn, Rule
from airflow_contracts.contract.rules.structure import Readable, Record
from airflow_contracts.store.entries import ListedBatch
from airflow_contracts.web.declared import declared_contracts
from airflow_contracts.web.measures import measure_charts
from airflow_contracts.web.outcome import Outcome, Unreadable, outcome_of
from airflow_contracts.web.render import render
from airflow_contracts.web.site import Site
from airflow_contracts.web.standing import counting, standing_of
from airflow_contracts.web.trends import axis_top, rule_records
from airflow_contracts.web.versions import version_changes
from airflow_contracts.web.viewer import NotShownError

RUNS = 40
_LISTED = 10


def contract_page(site: Site, name: str, page: int = 1) -> str:
    folder = site.store.contract_folder(name)
    timeline = site.timeline(folder)
    declared = declared_contracts(site.contract_folders).get(folder.name)
    standing = standing_of(site, timeline, declared)
    if standing is None:
        raise NotShownError

    def outcomes(listed: Iterable[ListedBatch]) -> list[Outcome | Unreadable]:
        return list(filter(None, site.each(lambda one: outcome_of(site, folder, one), listed)))

    ahead = site.ahead(timeline, "batches")
    due = timeline.total("batches") - len(ahead)
    page = max(1, min(page, math.ceil(due / RUNS)))
    runs = outcomes(islice(site.due(timeline, "batches"), (page - 1) * RUNS, page * RUNS))[::-1]
    readable = [run for run in runs if isinstance(run, Outcome)]
    contract = standing.contract
    column_rules: dict[str, list[Rule]] = {}
    if contract:
        for rule in contract.rules_of(ColumnRule):
            column_rules.setdefault(rule.column.name, []).append(rule)
    # Needs lie beside a contract's file, which this server may not have.
    usage = usage_near(declared) if declared else Usage(dict.fromkeys(contract.consumers if contract else ()))
    tasks = set()
    for run in readable:
        if origin := run.report.origin:
            tasks.add((origin.dag_id, origin.task_id, run.report.mode))
    return render(
        "contract.html",
        site=site,
        standing=standing,
        contract=contract,
        rules=[r for r in contract.rules if not isinstance(r, Readable | Record | OnColumn)] if contract else [],
        column_rules=column_rules,
        usage=usage,
        environments=declared.environments if declared else (),
        unmet=_unmet(declared, usage) if declared else [],
        tasks=sorted(tasks),
        runs=runs,
        slots=RUNS,
        most_rows=axis_top([run.life.total for run in readable], 10),
        most_share=axis_top([share for run in readable for share in (run.bad_share, run.tolerated_share)], 0.001),
        measures=measure_charts(runs, site.personal(name)),
        records=rule_records(site, folder, runs, site.due(timeline, counting(timeline))),
        changes=version_changes(site, timeline, runs, to_date=page == 1),
        acted_on=[run for run in reversed(readable) if run.batch.current.action],
        waiting=outcomes(islice(timeline.ranked("unresolved", min), _LISTED)),
        more_waiting=max(0, timeline.total("unresolved") - _LISTED),
        ahead=outcomes(ahead[:_LISTED]),
        page=page,
        has_earlier=due > page * RUNS,
    )


def _unmet(contract: Contract, usage: Usage) -> list[Need]:
    promises = Promises(contract)
    return [need for need in usage.needs if not promises.meet(need)]
