"""From what the engine found to a verdict and its report, for a check, a replay and a release."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from typing import NamedTuple, TypeAlias

from airflow_contracts.base.report import Report, Rows, RuleResult, Verdict
from airflow_contracts.base.wording import counted, listed
from airflow_contracts.contract import Contract
from airflow_contracts.contract.rules.unenforced import Unenforced
from airflow_contracts.engine.context import BatchContext
from airflow_contracts.engine.findings import Findings
from airflow_contracts.gate.tolerances import excesses, share_of, weighed


class Decision(NamedTuple):
    verdict: Verdict
    rows: Rows | None
    summary: str


Decide: TypeAlias = Callable[[Findings, int], Decision]
"""Takes the findings on a batch that was read to its end, and its number of rows."""


def decide_check(findings: Findings, total: int) -> Decision:
    contract = findings.batch.contract
    bad = findings.bad
    causes = [result.message for result in findings.blocking]
    records = total - findings.tombstones
    if bad and bad == records:
        causes.append("Every row broke a rule")
    else:
        causes += excesses(contract, findings.results, bad, records, findings.only_limited)
    rows = _split(findings, total)
    if causes:
        return Decision("failed", replace(rows, accepted=0, held=rows.accepted), _summary(causes))
    if bad:
        within = "the tolerances" if contract.limits else f"the tolerance of {contract.tolerance}"
        return Decision("partial", rows, f"{share_of(bad, records)} broke a rule, within {within}.")
    return Decision("passed", rows, "No blocking rule was broken.")


def decide_replay(findings: Findings, judged: int, *, not_chosen: int, dry_run: bool) -> Decision:
    """For quarantined rows alone. Their batch is already published, so its tolerance has no say."""
    total = judged + not_chosen
    good = judged - findings.bad - findings.skipped
    waiting = findings.bad + not_chosen
    verdict: Verdict = "passed" if not waiting else "partial" if waiting < total else "failed"
    summary = f"{'Would release' if dry_run else 'Released'} {good:,} of {counted(total, 'quarantined row')}."
    if findings.skipped:
        summary += f" {counted(findings.skipped, 'was a copy', 'were copies')} of what is published."
    if not_chosen:
        summary += f" {not_chosen:,} were not chosen." if not_chosen > 1 else " One was not chosen."
    return Decision(
        verdict, Rows(total, good, waiting, 0, findings.skipped), summary if total else "No row was waiting."
    )


def decide_release(findings: Findings, total: int, *, by: str | None, reason: str | None) -> Decision:
    bad = findings.bad
    if bad and bad == total - findings.tombstones:
        return Decision("failed", Rows(total, 0, bad, 0, findings.tombstones), "No row is good, so none was released.")
    return Decision("partial" if bad else "passed", _split(findings, total), f"Released by {by}: {reason}")


def _split(findings: Findings, total: int) -> Rows:
    return Rows(total, total - findings.bad - findings.skipped, findings.bad, 0, findings.skipped)


def report_of(context: BatchContext, findings: Findings, decide: Decide, batch_id: str, attempt_id: str) -> Report:
    contract = context.contract
    batch = findings.batch
    decision = _stopped(findings.blocking) if findings.total is None else decide(findings, findings.total)
    return Report(
        contract=contract.name,
        version=contract.version,
        environment=contract.environment,
        owner=contract.owner,
        consumers=contract.consumers,
        batch=batch_id,
        attempt=attempt_id,
        verdict=decision.verdict,
        summary=decision.summary,
        rows=decision.rows,
        rules=weighed(
            contract,
            findings.results,
            (findings.total or 0) - findings.tombstones,
            is_held=bool(decision.rows and decision.rows.held),
        ),
        sources=tuple(batch.addresses),
        position=context.snapshot.position,
        title_lines=batch.skipped_lines,
        tombstones=findings.tombstones,
        columns_digest=batch.columns_digest(),
        absent_columns=tuple(batch.lacking),
        copies_of=findings.copies_of,
        newest=findings.newest.isoformat() if findings.newest else None,
        as_of=context.as_of.isoformat(),
        checked_at=datetime.now(UTC).isoformat(),
        notices=(*context.snapshot.notices, *_notices(contract, context.as_of)),
        origin=context.runtime.origin,
    )


def _stopped(blocking: Sequence[RuleResult]) -> Decision:
    return Decision("failed", None, _summary([result.message for result in blocking]))


def _summary(causes: Sequence[str]) -> str:
    more = [f"{counted(len(causes) - 3, 'more rule')} failed"] if len(causes) > 3 else []
    return ". ".join([*causes[:3], *more]) + "."


def _notices(contract: Contract, as_of: datetime) -> tuple[str, ...]:
    said = [notice.notice(subject, contract.day_of(as_of)) for subject, notice in contract.deprecations.items()]
    if names := [rule.name for rule in contract.rules_of(Unenforced)]:
        said.append(f"{counted(len(names), 'clause is', 'clauses are')} not enforced: {listed(names)}.")
    if contract.environments and contract.environment not in (None, *contract.environments):
        said.append(f'The contract has no entry for the environment "{contract.environment}", so it is used as it is.')
    return tuple(said)
