"""Brings rows back out of quarantine, by judging them again or on a person's word. Each is released once."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from functools import partial

from airflow_contracts.base import connecting, locations
from airflow_contracts.base.errors import StoreError, UsageError
from airflow_contracts.base.locations import faults_as
from airflow_contracts.base.report import Action, Origin, Report
from airflow_contracts.base.specs import File, Place
from airflow_contracts.connectors.batch import Batch
from airflow_contracts.connectors.files.file import SourceFile
from airflow_contracts.connectors.files.listing import find_files
from airflow_contracts.connectors.kept_file import KeptFile, Repairs
from airflow_contracts.connectors.part import Part
from airflow_contracts.contract import Contract
from airflow_contracts.contract.rules.references import References
from airflow_contracts.engine.local import Judging
from airflow_contracts.engine.verdict.results import decide, decide_release, decide_replay
from airflow_contracts.store import layout
from airflow_contracts.store.attempt import OvertakenError, ReplayAttempt, kept_repairs, read_sources
from airflow_contracts.store.batches import StoredBatch, open_batch
from airflow_contracts.store.history import note_step
from airflow_contracts.store.layout import Store, children, new_attempt_id, started_at
from airflow_contracts.store.quarantine import quarantined_rows
from airflow_contracts.store.repairs import Exported, read_repairs
from airflow_contracts.store.waiting import waiting_rows

_TRIES = 5


class NotHeldError(UsageError):
    def __init__(self, batch: StoredBatch) -> None:
        super().__init__(f'The batch "{batch.check.batch}" is not held: its good rows are published. Replay the rest.')
        self.batch = batch


def replay(
    contract: Contract,
    *,
    store: Place,
    batch: str,
    fixed: Place | File | None = None,
    replay_id: str | None = None,
    origin: Origin | None = None,
    locate: locations.Locator = locations.locate,
    connect: connecting.Connector = connecting.connect,
) -> Report:
    """Judge a batch's quarantined rows again, or a held batch whole. ``accepted`` has only what this replay released.

    :param fixed: A copy of the quarantine, or an export of it, whose data was repaired.
    :param replay_id: Giving the id of an earlier replay returns that replay's report, so a retry loses nothing.
    """
    judging = partial(Judging, locate=locate, connect=connect)

    def judge(stored: StoredBatch, attempt: ReplayAttempt) -> Report:
        repairs = _repairs(stored, fixed, contract, locate) if fixed else {}
        if stored.is_held:
            attempt.repairs = repairs = kept_repairs(stored) | repairs
            return _judged(contract, stored, attempt, _kept_files(stored, repairs), judging(decide))
        rows = waiting_rows(stored, repairs, contract)
        published = Batch(
            contract, find_files([stored.data_folder(r) / layout.ACCEPTED for r in stored.published], locate)
        )
        return _judged(contract, stored, attempt, [rows], judging(decide_replay, published=published))

    action = Action("replay", replay_id or new_attempt_id())
    return _once(Store(locate(store, None)), contract.name, batch, action, origin, lambda _: contract, judge)


def release(
    contract: Contract,
    *,
    store: Place,
    batch: str,
    by: str,
    reason: str,
    release_id: str | None = None,
    origin: Origin | None = None,
    locate: locations.Locator = locations.locate,
    connect: connecting.Connector = connecting.connect,
) -> Report:
    """Publish a held batch's good rows, as they were last judged. Its bad rows stay in quarantine.

    :param by: The person who decided. This and the reason are recorded in the report.
    :param release_id: As ``replay_id`` is for a replay.
    """
    if not (by or "").strip() or not (reason or "").strip():
        raise UsageError("A release needs the name of the person who decided, and their reason. Give both.")

    def judge(stored: StoredBatch, attempt: ReplayAttempt) -> Report:
        if not stored.is_held:
            raise NotHeldError(stored)
        if not stored.current.rows or not stored.current.rows.held:
            raise UsageError(f'The batch "{batch}" has no good row to release. {stored.current.summary} Replay it.')
        as_then = attempt.contract
        decision = partial(decide_release, by=by, reason=reason)
        judging = Judging(decision, locate=locate, connect=connect, orphans=_orphans(stored, as_then))
        data = Batch(as_then, _kept_files(stored, kept_repairs(stored)))
        return attempt.commit(_as_last_judged(_report(stored, attempt, data, judging), stored, as_then), data)

    action = Action("release", release_id or new_attempt_id(), by, reason)
    return _once(Store(locate(store, None)), contract.name, batch, action, origin, StoredBatch.contract, judge)


def _once(
    store: Store,
    name: str,
    batch: str,
    action: Action,
    origin: Origin | None,
    contract_for: Callable[[StoredBatch], Contract],
    judge: Callable[[StoredBatch, ReplayAttempt], Report],
) -> Report:
    """Whoever commits second has judged rows that are no longer waiting, and starts again."""
    for _ in range(_TRIES):
        stored = open_batch(store, name, batch)
        if stored.check.mode == "observe":
            raise UsageError(f'The batch "{batch}" was only observed, so nothing of it is held back.')
        # One that released nothing is judged afresh, since the contract or the repairs may have been mended.
        for earlier in stored.published:
            if earlier.action and (earlier.action.kind, earlier.action.id) == (action.kind, action.id):
                return _noted(stored, earlier)
        try:
            with ReplayAttempt(store, stored, contract_for(stored), action, origin) as attempt:
                return _noted(stored, judge(stored, attempt))
        except OvertakenError:
            continue
        except StoreError:
            open_batch(store, name, batch)  # says so if the cause is a purge
            raise
    raise StoreError(f'Others keep changing the batch "{batch}". Try again.')


def _noted(stored: StoredBatch, report: Report) -> Report:
    """The rows are released whether or not the history learns of it, so a fault here must not hide their report."""
    with suppress(StoreError):
        if len((now := StoredBatch(stored.folder, stored.check)).reports) > 1:
            note_step(now)
    return report


def _judged(
    contract: Contract, stored: StoredBatch, attempt: ReplayAttempt, parts: list[Part], judging: Judging
) -> Report:
    data = Batch(contract, parts)
    return attempt.commit(_report(stored, attempt, data, judging), data)


def _report(stored: StoredBatch, attempt: ReplayAttempt, data: Batch, judging: Judging) -> Report:
    report = judging.report(data, stored.check.batch, datetime.fromisoformat(stored.check.as_of), attempt)
    return replace(report, sources=stored.check.sources)


def _orphans(stored: StoredBatch, contract: Contract) -> dict[str, list[int]]:
    found = {rule.id: list[int]() for rule in contract.rules_of(References)}
    for entry in quarantined_rows(stored, stored.current) if found else ():
        for rule_id in found.keys() & {why["rule"] for why in entry.reasons}:
            found[rule_id].append(entry.row)
    return found


def _as_last_judged(report: Report, stored: StoredBatch, contract: Contract) -> Report:
    """A release looks up no reference, so those results are carried over. It may not judge a row otherwise either."""
    before, now = stored.current.rows, report.rows
    if before and now and (before.total, before.quarantined) != (now.total, now.quarantined):
        raise UsageError(
            f'The batch "{report.batch}" had {before.quarantined:,} bad rows when it was last judged, and its stored '
            f"contract now finds {now.quarantined:,}. Replay it under today's contract, and then release it."
        )
    references = {rule.id for rule in contract.rules_of(References)}
    carried = {rule.id: rule for rule in stored.current.rules if rule.id in references}
    return replace(report, rules=tuple(carried.get(rule.id, rule) for rule in report.rules))


def _kept_files(stored: StoredBatch, repairs: dict[int, str]) -> list[Part]:
    shared = Repairs(repairs)
    copies = [copy for copy in children(stored.folder / layout.HELD_SOURCE) if not started_at(copy.name.lstrip("."))]
    sources = read_sources(stored)
    if len(sources) == 1:  # Spark keeps one source as many files
        sources *= len(copies) or 1
    with faults_as(StoreError, f"open the kept source in {stored.folder}"):
        return [KeptFile(copy, source, shared) for copy, source in zip(copies, sources, strict=True)]


def _repairs(stored: StoredBatch, fixed: Place | File, contract: Contract, locate: locations.Locator) -> dict[int, str]:
    files: list[SourceFile] = find_files(fixed, locate)
    if len(files) > 1:
        raise UsageError(f"The repaired rows must be one file, but {len(files)} were found.")
    ever = (entry for report in stored.reports for entry in quarantined_rows(stored, report, missing_ok=True))
    waiting = ever if stored.is_held else quarantined_rows(stored, stored.current)
    released = set() if stored.is_held else {entry.row for entry in ever}
    return read_repairs(files[0], waiting, contract, Exported(stored.check.attempt, read_sources(stored), released))
