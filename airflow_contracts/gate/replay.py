"""Brings rows back out of quarantine, by judging them again or on a person's word. Each is released once."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import replace
from functools import partial
from itertools import chain

from airflow_contracts.base import locations
from airflow_contracts.base.errors import StoreError, UsageError
from airflow_contracts.base.locations import faults_as
from airflow_contracts.base.people import refuse_placeholders, require_person
from airflow_contracts.base.report import Action, Report
from airflow_contracts.base.runtime import Runtime
from airflow_contracts.base.specs import File, PathOrUrl
from airflow_contracts.base.wording import counted
from airflow_contracts.connectors.batch import Batch
from airflow_contracts.connectors.files.file import SourceFile
from airflow_contracts.connectors.files.listing import find_files
from airflow_contracts.connectors.kafka.decoded import FORMAT as MESSAGES
from airflow_contracts.connectors.kept_file import KeptFile, Repairs
from airflow_contracts.connectors.part import Part
from airflow_contracts.connectors.snapshot import Snapshot
from airflow_contracts.contract import Contract
from airflow_contracts.contract.environment_names import refuse_other_environment
from airflow_contracts.contract.rules.base import RowRule
from airflow_contracts.contract.rules.deduplicate.rules import Deduplicate
from airflow_contracts.contract.rules.references import References
from airflow_contracts.contract.rules.state import Broken, ChunkRows, EachChunk, Outcome, RuleState, Settled
from airflow_contracts.contract.types.json import written
from airflow_contracts.gate.choice import Choice
from airflow_contracts.gate.chosen import Chosen, choose
from airflow_contracts.gate.step import Step, ever_personal, take_step
from airflow_contracts.gate.verdicts import decide_check, decide_release, decide_replay
from airflow_contracts.gate.whole_groups import with_their_groups
from airflow_contracts.store import layout
from airflow_contracts.store.attempt import read_sources
from airflow_contracts.store.batches import StoredBatch
from airflow_contracts.store.layout import children, new_attempt_id, started_at
from airflow_contracts.store.quarantine import QuarantinedRow, quarantined_rows
from airflow_contracts.store.repaired_rows import repaired_rows
from airflow_contracts.store.repairs import Exported, read_repairs
from airflow_contracts.store.step_attempt import assigned_rows, kept_repairs
from airflow_contracts.store.waiting import discarded_rows, waiting_rows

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
    rule: str | None = None,
    where: str | None = None,
    set: str | Sequence[str] = (),  # noqa: A002 - as in SQL
    by: str | None = None,
    dry_run: bool = False,
    after: str | None = None,
    masked: frozenset[str] | None = None,
    replay_id: str | None = None,
    runtime: Runtime | None = None,
) -> Report:
    """Judge a batch's quarantined rows again, or a held batch whole. ``accepted`` has only what this replay released.

    A contract that was loaded for no environment is applied in the one that the batch was checked in.

    :param fixed: A copy of the quarantine, or an export of it, whose data was repaired.
    :param rule: Only the rows that broke this rule.
    :param where: Only the rows that meet this condition.
    :param set: Assignments to make in those rows first, such as ``country = 'GB'``.
    :param by: Who decided, for the record.
    :param dry_run: Only say what would happen.
    :param after: Refuse unless this is still the ``attempt`` of the batch's latest report.
    :param masked: For a caller who may see only masked rows, the personal paths. Nothing may then reveal one.
    :param replay_id: Giving the id of an earlier replay returns that replay's report, so a retry loses nothing.
    """
    runtime = runtime or Runtime()
    personal = ever_personal(store, contract, runtime)
    choice = Choice.of(contract, rule, where, set, masked, personal)
    if fixed and (choice.assignments or not choice.is_everything):
        raise UsageError("A repaired file says which rows to change. Give it without a rule, condition or assignment.")
    refuse_placeholders(by)
    action = choice.recorded_in(Action("replay", replay_id or new_attempt_id(), by or None, dry_run=dry_run))

    def contract_for(stored: StoredBatch) -> Contract:
        refuse_other_environment(batch, stored.check.environment, contract.environment)
        return contract if contract.environment else contract.in_environment(stored.check.environment)

    def take(step: Step) -> Report:
        # The batch's environment may have other rules, and what may be changed depends on them.
        return _replay(step, Choice.of(step.contract, rule, where, set, masked, personal), fixed)

    return take_step(store, contract.name, batch, action, runtime, contract_for, take, after)


def release(
    contract: Contract,
    *,
    store: PathOrUrl,
    batch: str,
    by: str,
    reason: str,
    dry_run: bool = False,
    after: str | None = None,
    release_id: str | None = None,
    runtime: Runtime | None = None,
) -> Report:
    """Publish a held batch's good rows, as they were last judged. Its bad rows stay in quarantine.

    :param by: The person who decided. This and the reason are recorded in the report.
    :param release_id: As ``replay_id`` is for a replay.
    """
    require_person(by, reason)
    action = Action("release", release_id or new_attempt_id(), by, reason, dry_run=dry_run)
    return take_step(
        store,
        contract.name,
        batch,
        action,
        runtime or Runtime(),
        StoredBatch.contract,
        partial(_release, today=contract),
        after,
    )


def _refuse_other_message_parts(stored: StoredBatch, contract: Contract) -> None:
    """A stored message has only the headers and the key's members that its check read, as members of its value."""
    checked_by = stored.contract(stored.check)
    before = {key: column.message_part for column in checked_by.columns.values() for key in column.source_keys}
    for column in contract.columns.values():
        was = next((before[key] for key in column.source_keys if key in before), None)
        if was != column.message_part and any(source.format == MESSAGES for source in read_sources(stored)):
            raise UsageError(
                f'The column "{column.name}" is now read from another part of a message than this batch kept. '
                "Clear its task, or replay it under a contract whose `from` columns are as they were."
            )


def _replay(step: Step, choice: Choice, fixed: PathOrUrl | File | None) -> Report:
    stored = step.stored
    _refuse_other_message_parts(stored, step.contract)
    with repaired_rows() as changes:
        chosen = None
        if fixed:
            changes.update(_repairs(stored, fixed, step.contract, step.runtime.locate))
        elif choice.assignments or not choice.is_everything:
            chosen = choose(stored, choice, changes, step.runtime.chunk_bytes)
            if not chosen.rows and not _is_held_by(stored, choice):
                return step.nothing_chosen(chosen.notices)
        step.action = replace(step.action, rows=len(changes))
        if changes and step.attempt:
            statements = list(choice.statements.values())
            step.attempt.record_changes({"where": choice.where and choice.where.sql, "set": statements}, changes)
        notices = [*_notices(step.action, chosen), *_change_of_environment(step)]
        if stored.is_held:
            return _replay_whole(step, changes, notices, choice)
        rows = with_their_groups(step, chosen.rows, changes) if chosen else None
        report, batch = _judge_waiting(step, changes, rows)
        return step.commit(_with_notices(step.carry(report, rows, choice), notices), batch)


def _is_held_by(stored: StoredBatch, choice: Choice) -> bool:
    """A rule about the whole batch has no rows."""
    is_only_a_rule = not (choice.where or choice.assignments)
    return stored.is_held and is_only_a_rule and any(rule.id == choice.rule for rule in stored.current.failures)


def _notices(action: Action, chosen: Chosen | None) -> list[str]:
    changed = [f"{'Would change' if action.dry_run else 'Changed'} {counted(action.rows or 0, 'row')}."]
    examples = chosen.examples if chosen and action.dry_run else []
    return [*(changed if action.rows or action.set else []), *examples, *(chosen.notices if chosen else [])]


def _change_of_environment(step: Step) -> list[str]:
    chosen = step.contract.environment
    if step.stored.check.environment == chosen:
        return []
    return [f'The batch was checked in no environment, and replayed in "{chosen}".']


def _with_notices(report: Report, notices: Sequence[str]) -> Report:
    return replace(report, notices=(*notices, *report.notices))


def _replay_whole(step: Step, changes: Mapping[int, str], notices: Sequence[str], choice: Choice) -> Report:
    with _all_repairs(step.stored, changes) as repairs:
        with _held_rows(step, repairs) as snapshot:
            report, batch = step.judge(snapshot, decide_check)
        report = step.carry(report, None, choice)
        if step.attempt:
            step.attempt.repairs = repairs.data
        else:
            notices = [*notices, _would_publish(report)]
        return step.commit(_with_notices(report, notices), batch)


def _judge_waiting(step: Step, changes: Mapping[int, str], chosen: Collection[int] | None) -> tuple[Report, Batch]:
    stored = step.stored
    contract = step.contract
    about_batch = (rule for rule in contract.rules if rule.is_enforced and not isinstance(rule, RowRule))
    skipped = {rule.id: Settled(_NOT_JUDGED_AGAIN) for rule in about_batch}
    others = stored.current.rows.quarantined - len(chosen) if chosen and stored.current.rows else 0
    decide = partial(decide_replay, not_chosen=others, dry_run=step.action.dry_run)
    rows = waiting_rows(stored, changes, contract, chosen)
    discarded = discarded_rows(stored, contract)
    return step.judge(Snapshot([rows]), decide, skipped, step.published_rows(), discarded=discarded)


def _release(step: Step, today: Contract) -> Report:
    refuse_other_environment(step.stored.check.batch, step.stored.check.environment, today.environment)
    stored = step.stored
    if not stored.is_held:
        raise NotHeldError(stored)
    if not stored.current.rows or not stored.current.rows.can_be_released:
        raise UsageError(
            f'The batch "{stored.check.batch}" has no good row to release. {stored.current.summary} Replay it.'
        )
    if today.rules_of(Deduplicate) and not step.contract.rules_of(Deduplicate):
        raise UsageError(
            f'The batch "{stored.check.batch}" was judged without deduplicate, so its rows may have been published '
            "since. Replay it under today's contract, and then release it."
        )
    decide = partial(decide_release, by=step.action.by, reason=step.action.reason)
    with _all_repairs(stored, {}) as repairs, _held_rows(step, repairs) as snapshot:
        report, batch = step.judge(snapshot, decide, _stored_references(stored, step.contract))
    report = step.carry(_as_last_judged(report, stored, step.contract), None)
    return step.commit(replace(report, summary=_would_publish(report)) if step.action.dry_run else report, batch)


def _would_publish(report: Report) -> str:
    if not report.rows or report.verdict == "failed":
        return "The batch would stay held."
    return f"Would publish {counted(report.rows.accepted, 'row')}, and leave {report.rows.quarantined:,} in quarantine."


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


@contextmanager
def _all_repairs(stored: StoredBatch, changes: Mapping[int, str]) -> Iterator[Repairs]:
    """Of a held batch, so far."""
    with repaired_rows() as repairs, repaired_rows() as originals:
        repairs.update(chain(kept_repairs(stored), changes.items()))
        if repairs:
            for entry in _ever_quarantined(stored):
                if entry.row in repairs and entry.row not in originals:
                    originals[entry.row] = written(entry.data)
        yield Repairs(repairs, originals)


def _held_rows(step: Step, repairs: Repairs) -> AbstractContextManager[Snapshot]:
    if step.workspace is None:
        return nullcontext(Snapshot(_kept_files(step.stored, repairs)))
    from airflow_contracts.gate.in_place import held_rows  # noqa: PLC0415 - slow to import

    return held_rows(step.stored, step.workspace, step.contract, repairs)


def _assigned_since(stored: StoredBatch) -> dict[str, set[int]]:
    """For each step's attempt, the rows that later steps changed by assignments."""
    since = {}
    rows: set[int] = set()
    for report in reversed(stored.reports):
        since[report.attempt] = rows
        rows = rows | assigned_rows(stored, report)[1]
    return since


def _ever_quarantined(stored: StoredBatch) -> Iterator[QuarantinedRow]:
    return (entry for report in stored.reports for entry in quarantined_rows(stored, report, missing_ok=True))


def _kept_files(stored: StoredBatch, shared: Repairs) -> list[Part]:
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
    ever = _ever_quarantined(stored)
    waiting = ever if stored.is_held else quarantined_rows(stored, stored.current)
    released = set() if stored.is_held else {entry.row for entry in ever}
    return read_repairs(files[0], waiting, contract, Exported(_assigned_since(stored), read_sources(stored), released))
