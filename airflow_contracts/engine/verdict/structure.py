"""Judges whether a batch has the contract's columns."""

from collections import defaultdict

from airflow_contracts.base.report import RuleResult
from airflow_contracts.base.wording import listed
from airflow_contracts.connectors.batch import Batch
from airflow_contracts.contract.rules.state import READER, Outcome
from airflow_contracts.contract.rules.structure import ExtraColumns, Present
from airflow_contracts.engine.verdict.masking import names_shown
from airflow_contracts.engine.verdict.results import batch_result, kept


def structure_results(batch: Batch) -> dict[str, RuleResult]:
    contract = batch.contract
    absent_by_file = defaultdict(list)
    for name, parts in batch.absent.items():
        for part in parts:
            absent_by_file[id(part)].append(contract.columns[name])
    undeclared = batch.undeclared
    names = names_shown(undeclared, contract, max(absent_by_file.values(), key=len, default=[]))
    results = {}
    for rule in contract.rules_of(Present):
        files = batch.absent.get(rule.column.name)
        renamed = rule.column.name in batch.possible_renames
        if not batch.headers:
            outcome = Outcome("not_run", "These records name their own columns, and an absent one is a null")
        elif files:
            where = f" from {listed([file.name for file in files], 3)}" if len(batch.parts) > 1 else ""
            outcome = Outcome("failed", rule.absence(where, names if renamed else None), READER)
        else:
            outcome = kept(rule, READER)
        warns = rule.id in contract.warn if renamed else contract.only_warns(rule)
        results[rule.id] = batch_result(rule, outcome, warns=warns)
    for extra in contract.rules_of(ExtraColumns):
        outcome = (
            Outcome("failed", extra.surplus(len(undeclared), names), READER) if undeclared else kept(extra, READER)
        )
        results[extra.id] = batch_result(extra, outcome, warns=contract.only_warns(extra))
    return results
