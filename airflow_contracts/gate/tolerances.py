"""Weighs a batch's bad rows against the contract's tolerance, and each rule's rows against its own limit."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from airflow_contracts.base.report import Report, RuleResult
from airflow_contracts.base.wording import counted, listed
from airflow_contracts.contract import Contract
from airflow_contracts.contract.rules.base import RowRule
from airflow_contracts.contract.tolerance import RuleLimit, Tolerance


def share_of(count: int, total: int) -> str:
    return f"{count:,} of {counted(total, 'row')} ({count / (total or 1):.2%})"


def excesses(
    contract: Contract, results: Sequence[RuleResult], bad: int, total: int, only_limited: Mapping[frozenset[str], int]
) -> list[str]:
    """A sentence for each limit that is exceeded.

    ``only_limited`` counts the bad rows whose blocking rules all have limits of their own, by those rules.
    """
    found = [
        f"{share_of(result.count, total)} broke {result.id}, which is over its tolerance of {limit}"
        for result in results
        if (limit := _exceeded(contract, result, total))
    ]
    default = contract.tolerance
    # Otherwise a limit above the default would mean nothing. One below it must not make more room for the other rules.
    looser = {
        rule_id
        for rule_id, limit in contract.limits.items()
        if limit.hold_above and limit.hold_above.rows_of(total) > default.rows_of(total)
    }
    excused = {rule_ids: count for rule_ids, count in only_limited.items() if rule_ids <= looser}
    others = bad - sum(excused.values())
    if not default.allows(others, total):
        but = f" other than {listed(sorted(frozenset().union(*excused)), 3)}" if excused else ""
        found.append(f"{share_of(others, total)} broke a rule{but}, which is over the tolerance of {default}")
    return found


def weighed(contract: Contract, results: Sequence[RuleResult], total: int, *, is_held: bool) -> tuple[RuleResult, ...]:
    """The results, with what their limits make of the rules that warn."""

    def one(result: RuleResult) -> RuleResult:
        if result.status != "failed" or result.blocks:
            return result
        if is_held and (limit := _exceeded(contract, result, total)):
            # It blocks as a rule about the whole batch does. Samples would say that its rows are in quarantine.
            message = f"{result.message}, first in row {result.samples[0].row:,}; its tolerance is {limit}"
            return replace(result, severity="block", message=message, samples=())
        quiet = contract.limits.get(result.id, RuleLimit()).warn_above
        if quiet and quiet.allows(result.count, total):
            return replace(result, status="passed", message=f"{result.message}, within its tolerance of {quiet}")
        return result

    return tuple(map(one, results))


def was_over_tolerance(report: Report, contract: Contract) -> bool:
    """For a stored check, whose report does not say which rules were broken by the same rows."""
    rows = report.rows
    if rows is None or report.verdict != "failed":
        return False
    row_rules = {rule.id for rule in contract.rules_of(RowRule)}
    blocking = [result for result in report.rules if result.blocks]
    if rows.held and all(result.id in row_rules for result in blocking):
        return True  # nothing else can have held it
    at_most = {frozenset([result.id]): result.count for result in blocking if result.id not in contract.warn}
    return bool(excesses(contract, report.rules, rows.quarantined, rows.total, at_most))


def _exceeded(contract: Contract, result: RuleResult, total: int) -> Tolerance | None:
    limit = contract.limits.get(result.id, RuleLimit()).hold_above
    return limit if limit and not limit.allows(result.count, total) else None
