"""Says why a contract does not meet a need, in terms of what it promises instead."""

from dataclasses import replace

from airflow_contracts.authoring.needs import batches
from airflow_contracts.authoring.needs.promises import Promises
from airflow_contracts.base.wording import counted, listed, suggestion
from airflow_contracts.contract import Contract
from airflow_contracts.contract.needs.model import FewQuarantined, Need
from airflow_contracts.contract.rules.base import ExpectationRule, RowRule, Rule
from airflow_contracts.contract.rules.deduplicate.rules import Deduplicate
from airflow_contracts.contract.rules.freshness import Freshness
from airflow_contracts.contract.rules.group.rules import GroupCheck
from airflow_contracts.contract.rules.keys import KeyRule
from airflow_contracts.contract.rules.lag import Lag
from airflow_contracts.contract.rules.required import Required
from airflow_contracts.contract.rules.row_count import RowCount
from airflow_contracts.contract.rules.structure import Type
from airflow_contracts.contract.types.column import Column, folded


def why_not(promises: Promises, need: Need) -> str:
    contract = promises.contract
    wanted = need.wanted
    for column in wanted.columns:
        own = promises.column(column)
        if own is None:
            return _no_column(contract, column)
        reads_values = not isinstance(wanted, Required | KeyRule)
        if isinstance(wanted, Type) or (reads_values and not promises.values(column).compare_with(column)):
            return f"In the contract, {own.name} is {own.noun}{_unit(own, column)}."
    if isinstance(wanted, FewQuarantined):
        return f"The contract may quarantine {_tolerated(contract)} of a batch."
    related = [rule for rule in contract.rules if isinstance(wanted, Rule) and _is_related(rule, wanted)]
    if Promises(contract, with_warnings=True).meet(need):
        warning = [rule.id for rule in related if contract.only_warns(rule)] or ["The rule that would promise it"]
        return f"{listed(warning)} only warns, which promises nothing."
    if need.timezone != contract.timezone and promises.meet(_in_zone(need, contract.timezone)):
        return f"The contract's timezone is {contract.timezone}, and the need's is {need.timezone}."
    sentences = [rule.sentence for rule in related if not contract.only_warns(rule)]
    if not sentences:
        return "No rule of the contract promises it."
    return f"It does not follow from the promise that {listed(sentences, 3)}.{_of_rows_left_out(contract, need)}"


def _no_column(contract: Contract, wanted: Column) -> str:
    for column in contract.paths:
        if folded(wanted.key) in column.source_keys and wanted.key and column.name != wanted.name:
            return f'The contract has no column "{wanted.name}". It publishes "{column.name}".'
    others = [column.name for column in contract.paths if column.name != wanted.name]
    hint = suggestion(wanted.name, others)
    return f'The contract has no column "{wanted.name}".' + (f" {hint}" if hint.startswith("Did") else "")


def _unit(own: Column, wanted: Column) -> str:
    return f" with the unit {own.unit}" if own.type == wanted.type and own.unit != wanted.unit else ""


def _tolerated(contract: Contract) -> str:
    return " and ".join(map(str, batches.tolerances(contract)))


def _is_related(rule: Rule, wanted: Rule) -> bool:
    if isinstance(wanted, Freshness | Lag | RowCount | Deduplicate):
        return isinstance(rule, type(wanted)) or (isinstance(wanted, Lag) and isinstance(rule, Freshness))
    is_alike = type(rule) is type(wanted) or (isinstance(rule, KeyRule) and isinstance(wanted, KeyRule))
    return is_alike and not {column.name for column in rule.columns}.isdisjoint(part.name for part in wanted.columns)


def _in_zone(need: Need, timezone: str) -> Need:
    wanted = replace(need.wanted, timezone=timezone) if isinstance(need.wanted, Freshness) else need.wanted
    return replace(need, wanted=wanted, timezone=timezone)


def _of_rows_left_out(contract: Contract, need: Need) -> str:
    wanted = need.wanted
    is_of_batch = isinstance(wanted, ExpectationRule) and not isinstance(wanted, RowRule)
    if isinstance(wanted, RowCount) and wanted.fewest and not batches.publishes_every_row(contract):
        return f" It may publish only {counted(batches.fewest_published(contract), 'row')} of them."
    if (is_of_batch or isinstance(wanted, GroupCheck)) and not batches.publishes_every_row(contract):
        return " That may count rows which are then quarantined or skipped."
    return ""
