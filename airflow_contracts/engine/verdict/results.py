"""Puts the rules' results in order, and draws the verdict from them."""

from collections.abc import Mapping, Sequence
from datetime import datetime

from airflow_contracts.base.report import Rows, RuleResult, Verdict
from airflow_contracts.base.wording import counted, listed
from airflow_contracts.contract import Contract
from airflow_contracts.contract.rules.base import Outcome, Rule
from airflow_contracts.contract.rules.unenforced import Unenforced


def kept(rule: Rule) -> Outcome:
    return Outcome("passed", f"Kept: {rule.sentence}")


def batch_result(rule: Rule, outcome: Outcome, *, warns: bool) -> RuleResult:
    column = rule.columns[0].name if len(rule.columns) == 1 else None
    count = int(outcome.status == "failed")
    return RuleResult(rule.id, column, rule.kind, "warn" if warns else "block", outcome.status, count, outcome.message)


def all_results(contract: Contract, known: Mapping[str, RuleResult]) -> tuple[RuleResult, ...]:
    """Every rule of the contract. One without a result says that it did not run."""
    stopped = Outcome("not_run", "The check stopped before this rule")
    idle = {
        r.id: batch_result(r, Outcome("not_run", f"Not enforced: {r.sentence}"), warns=True)
        for r in contract.rules_of(Unenforced)
    }
    return tuple(
        idle.get(r.id) or known.get(r.id) or batch_result(r, stopped, warns=contract.only_warns(r))
        for r in contract.rules
    )


def notices(contract: Contract, as_of: datetime) -> tuple[str, ...]:
    said = [notice.notice(subject, contract.day_of(as_of)) for subject, notice in contract.deprecations.items()]
    if names := [rule.name for rule in contract.rules_of(Unenforced)]:
        said.append(f"{counted(len(names), 'clause is', 'clauses are')} not enforced: {listed(names)}.")
    return tuple(said)


def decide(contract: Contract, batch_rules: Sequence[RuleResult], total: int, bad: int) -> tuple[Verdict, Rows, str]:
    """The verdict on a batch that was read to its end, where its rows go, and why."""
    causes = [result.message for result in batch_rules if result.blocks]
    share = f"{bad:,} of {counted(total, 'row')} ({bad / (total or 1):.2%}) broke a rule"
    if bad and bad == total:
        causes.append("Every row broke a rule")
    elif not contract.tolerance.allows(bad, total):
        causes.append(f"{share}, which is over the tolerance of {contract.tolerance}")
    if causes:
        return "failed", Rows(total, 0, bad, total - bad), summary_of(causes)
    if bad:
        return "partial", Rows(total, total - bad, bad, 0), f"{share}, within the tolerance of {contract.tolerance}."
    return "passed", Rows(total, total, 0, 0), "No blocking rule was broken."


def decide_replay(
    _contract: Contract, _batch_rules: Sequence[RuleResult], total: int, bad: int
) -> tuple[Verdict, Rows, str]:
    """For quarantined rows alone. Their batch is already published, so its tolerance has no say."""
    verdict: Verdict = "passed" if not bad else "partial" if bad < total else "failed"
    summary = f"Released {total - bad:,} of {counted(total, 'quarantined row')}." if total else "No row was waiting."
    return verdict, Rows(total, total - bad, bad, 0), summary


def decide_release(
    _contract: Contract, _batch_rules: Sequence[RuleResult], total: int, bad: int, *, by: str, reason: str
) -> tuple[Verdict, Rows, str]:
    if bad and bad == total:
        return "failed", Rows(total, 0, bad, 0), "No row is good, so none was released."
    return "partial" if bad else "passed", Rows(total, total - bad, bad, 0), f"Released by {by}: {reason}"


def summary_of(causes: Sequence[str]) -> str:
    more = [f"{counted(len(causes) - 3, 'more rule')} failed"] if len(causes) > 3 else []
    return ". ".join([*causes[:3], *more]) + "."
