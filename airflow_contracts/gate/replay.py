"""Brings rows back out of quarantine, by judging them again or on a person's word. Each is released once."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime
from functools import partial

from airflow_contracts.base import locations
from airflow_contracts.base.errors import StoreError, UsageError
from airflow_contracts.base.locations import faults_as
from airflow_contracts.base.report import Action, Report
from airflow_contracts.base.runtime import Runtime
from airflow_contracts.base.specs import File, PathOrUrl
from airflow_contracts.connectors.batch import Batch
from airflow_contracts.connectors.files.file import SourceFile
from airflow_contracts.connectors.files.listing import find_files
from airflow_contracts.connectors.kept_file import KeptFile, Repairs
from airflow_contracts.connectors.part import Part
from airflow_contracts.connectors.snapshot import Snapshot
from airflow_contracts.contract import Contract
from airflow_contracts.contract.rules.base import RowRule
from airflow_contracts.contract.rules.references import References
from airflow_contracts.contract.rules.state import Broken, ChunkRows, EachChunk, Outcome, RuleState, Settled
from airflow_contracts.engine.context import BatchContext
from airflow_contracts.engine.findings import judge_batch
from airflow_contracts.gate.verdicts import Decide, decide_check, decide_release, decide_replay, report_of
from airflow_contracts.store import layout
from airflow_contracts.store.attempt import OvertakenError, ReplayAttempt, kept_repairs, read_sources
from airflow_contracts.store.batches import StoredBatch, open_batch
from airflow_contracts.store.history import earlier_reports, note_step
from airflow_contracts.store.layout import Store, children, new_attempt_id, started_at
from airflow_contracts.store.quarantine import quarantined_rows
from airflow_contracts.store.repaired_rows import RepairedRows, repaired_rows
from airflow_contracts.store.repairs import Exported, read_repairs
from airflow_contracts.store.waiting import waiting_rows

_TRIES = 5
_NOT_JUDGED_AGAIN = Outcome("not_run", "It is about the whole batch, and only its quarantined rows were judged")


class NotHeldError(UsageError):
    def __init__(self, batch: StoredBatch) -> None:
        super().__init__(f'The batch "{batch.check.batch}" is not held: its good rows are published. Replay the rest.')
        self.batch = batch


def replay(
    contract: Contract,
    *,
    store: PathOrUrl,
    batch: str,
    fixed: PathOrUrl | File | None = None,
    replay_id: str | None = None,
    runtime: Runtime | None = None,
) -> Report:
    """Judge a batch's quarantined rows again, or a held batch whole. ``accepted`` has only what this replay released.

    :param fixed: A copy of the quarantine, or an export of it, whose data was repaired.
    :param replay_id: Giving the id of an earlier replay returns that replay's report, so a retry loses nothing.
    """
    runtime = runtime or Runtime()

    def judge(step: _Step) -> Report:
        stored = step.stored
        if fixed:
            step.repairs.update(_repairs(stored, fixed, contract, runtime.locate))
        if stored.is_held:
            step.attempt.repairs = step.repairs
            report, data = step.judge(_kept_files(stored, step.repairs), decide_check)
            if step.repairs:
                _confirm_same_records(report, stored, contract)
            return step.attempt.commit(report, data)
        rows = waiting_rows(stored, step.repairs, contract)
        folders = [stored.data_folder(report) / layout.ACCEPTED for report in stored.published]
        about_batch = (rule for rule in contract.rules if rule.is_enforced and not isinstance(rule, RowRule))
        skipped = {rule.id: Settled(_NOT_JUDGED_AGAIN) for rule in about_batch}
        return step.attempt.commit(*step.judge([rows], decide_replay, skipped, find_files(folders, runtime.locate)))

    action = Action("replay", replay_id or new_attempt_id())
    return _once(store, contract.name, batch, action, runtime, lambda _: contract, judge)


def release(
    contract: Contract,
    *,
    store: PathOrUrl,
    batch: str,
    by: str,
    reason: str,
    release_id: str | None = None,
    runtime: Runtime | None = None,
) -> Report:
    """Publish a held batch's good rows, as they were last judged. Its bad rows stay in quarantine.

    :param by: The person who decided. This and the reason are recorded in the report.
    :param release_id: As ``replay_id`` is for a replay.
    """
    if not (by or "").strip() or not (reason or "").strip():
        raise UsageError("A release needs the name of the person who decided, and their reason. Give both.")

    def judge(step: _Step) -> Report:
        stored = step.stored
        if not stored.is_held:
            raise NotHeldError(stored)
        if not stored.current.rows or not stored.current.rows.held:
            raise UsageError(f'The batch "{batch}" has no good row to release. {stored.current.summary} Replay it.')
        as_then = step.attempt.contract
        decide = partial(decide_release, by=by, reason=reason)
        report, data = step.judge(_kept_files(stored, step.repairs), decide, _stored_references(stored, as_then))
        return step.attempt.commit(_as_last_judged(report, stored, as_then), data)

    action = Action("release", release_id or new_attempt_id(), by, reason)
    return _once(store, contract.name, batch, action, runtime or Runtime(), StoredBatch.contract, judge)


@dataclass(frozen=True)
class _Step:
    """One try at the next step in a batch's life."""

    store: Store
    stored: StoredBatch
    attempt: ReplayAttempt
    runtime: Runtime
    repairs: RepairedRows
    """Starts with those that a held batch has kept."""

    def judge(
        self,
        parts: Sequence[Part],
        decide: Decide,
        given: Mapping[str, RuleState] | None = None,
        published: Sequence[Part] = (),
    ) -> tuple[Report, Batch]:
        check = self.stored.check
        as_of = datetime.fromisoformat(check.as_of)
        earlier = partial(earlier_reports, self.store, check.contract, check.batch, as_of)
        context = BatchContext(self.attempt.contract, Snapshot(parts), as_of, self.runtime, earlier, published)
        findings = judge_batch(context, self.attempt, given)
        report = report_of(context, findings, decide, check.batch, self.attempt.id)
        return replace(report, sources=check.sources, position=check.position), findings.batch


def _once(
    place: PathOrUrl,
    name: str,
    batch: str,
    action: Action,
    runtime: Runtime,
    contract_for: Callable[[StoredBatch], Contract],
    judge: Callable[[_Step], Report],
) -> Report:
    """Whoever commits second has judged rows that are no longer waiting, and starts again."""
    store = Store(runtime.locate(place, None))
    for _ in range(_TRIES):
        stored = open_batch(store, name, batch)
        if stored.check.mode == "observe":
            raise UsageError(f'The batch "{batch}" was only observed, so nothing of it is held back.')
        # Only a step that published is returned again. Any other is judged afresh, since its cause may be mended.
        for earlier in stored.published:
            if earlier.action and (earlier.action.kind, earlier.action.id) == (action.kind, action.id):
                return _noted(stored, earlier)
        try:
            with (
                ReplayAttempt(store, stored, contract_for(stored), action, runtime.origin) as attempt,
                repaired_rows() as repairs,
            ):
                if stored.is_held:
                    repairs.update(kept_repairs(stored))
                return _noted(stored, judge(_Step(store, stored, attempt, runtime, repairs)))
        except OvertakenError:
            continue
        except StoreError:
            open_batch(store, name, batch)  # says so if the cause is a purge
            raise
    raise StoreError(f'Others keep changing the batch "{batch}". Try again.')


def _noted(stored: StoredBatch, report: Report) -> Report:
    """The rows are released whether or not the history learns of it, so a fault here must not hide their report."""
    with suppress(StoreError):
        now = StoredBatch(stored.folder, stored.check)
        if len(now.reports) > 1:
            note_step(now)
    return report


def _confirm_same_records(report: Report, stored: StoredBatch, contract: Contract) -> None:
    """Repairs go by row number, so each would overwrite another record if the source were now split differently."""
    before = stored.current.rows
    if not before or not report.rows:
        return
    cut_off = ((contract.dialect.footer or 0) != (stored.contract().dialect.footer or 0)) and len(report.sources) == 1
    if before.total != report.rows.total and not cut_off:
        raise UsageError(
            f'The batch "{report.batch}" had {before.total:,} records when it was last judged, and is now read as '
            f"{report.rows.total:,}, so its repairs no longer fit their rows. Check its source again, and repair that."
        )


def _stored_references(stored: StoredBatch, contract: Contract) -> dict[str, RuleState]:
    """A release skips reference lookups, so the rows that failed one last time fail it again."""
    rules = contract.rules_of(References)
    failed: dict[str, list[int]] = {rule.id: [] for rule in rules}
    if rules:
        for entry in quarantined_rows(stored, stored.current):
            for rule_id in failed.keys() & {why["rule"] for why in entry.reasons}:
                failed[rule_id].append(entry.row)
    return {rule.id: EachChunk(partial(_values_in_rows, rule, failed[rule.id])) for rule in rules}


def _values_in_rows(rule: References, numbers: list[int], rows: ChunkRows) -> Broken:
    filled = rows.values(rule.column).is_not_null().arg_true()
    row_of_each = rows.fields[rule.column.name].level.rows
    own_numbers = rows.numbers(filled if row_of_each is None else row_of_each.gather(filled))
    return Broken(filled.filter(own_numbers.is_in(numbers)), rule.expectation.type)


def _as_last_judged(report: Report, stored: StoredBatch, contract: Contract) -> Report:
    """A release looks up no reference, so those results are carried over. It must find the same bad rows."""
    before = stored.current.rows
    now = report.rows
    if before and now and (before.total, before.quarantined) != (now.total, now.quarantined):
        raise UsageError(
            f'The batch "{report.batch}" had {before.quarantined:,} bad rows when it was last judged, and its stored '
            f"contract now finds {now.quarantined:,}. Replay it under today's contract, and then release it."
        )
    references = {rule.id for rule in contract.rules_of(References)}
    carried = {rule.id: rule for rule in stored.current.rules if rule.id in references}
    return replace(report, rules=tuple(carried.get(rule.id, rule) for rule in report.rules))


def _kept_files(stored: StoredBatch, repairs: Mapping[int, str]) -> list[Part]:
    shared = Repairs(repairs)
    copies = [copy for copy in children(stored.folder / layout.HELD_SOURCE) if not started_at(copy.name.lstrip("."))]
    sources = read_sources(stored)
    if len(sources) == 1:  # Spark keeps one source as many files
        sources *= len(copies) or 1
    with faults_as(StoreError, f"open the kept source in {stored.folder}"):
        return [KeptFile(copy, source, shared) for copy, source in zip(copies, sources, strict=True)]


def _repairs(
    stored: StoredBatch, fixed: PathOrUrl | File, contract: Contract, locate: locations.Locator
) -> Iterator[tuple[int, str]]:
    files: list[SourceFile] = find_files(fixed, locate)
    if len(files) > 1:
        raise UsageError(f"The repaired rows must be one file, but {len(files)} were found.")
    ever = (entry for report in stored.reports for entry in quarantined_rows(stored, report, missing_ok=True))
    waiting = ever if stored.is_held else quarantined_rows(stored, stored.current)
    released = set() if stored.is_held else {entry.row for entry in ever}
    return read_repairs(files[0], waiting, contract, Exported(stored.check.attempt, read_sources(stored), released))
