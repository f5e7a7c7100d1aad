"""Takes the next step in a batch's life: once, whoever else is taking one."""

from collections import deque
from collections.abc import Callable, Container, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext, suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import partial
from typing import TYPE_CHECKING

from airflow_contracts.base.errors import StoreError, UsageError
from airflow_contracts.base.hive import with_masked_folders
from airflow_contracts.base.report import FORMAT, NOTHING_CHOSEN, Action, Report, Rows, Verdict
from airflow_contracts.base.runtime import Runtime
from airflow_contracts.base.specs import PathOrUrl
from airflow_contracts.connectors.batch import Batch
from airflow_contracts.connectors.files.listing import find_files
from airflow_contracts.connectors.part import Part
from airflow_contracts.connectors.snapshot import Snapshot
from airflow_contracts.contract import Contract
from airflow_contracts.contract.rules.state import RuleState
from airflow_contracts.engine.context import BatchContext
from airflow_contracts.engine.findings import judge_batch
from airflow_contracts.engine.sink import NoSink, Sink
from airflow_contracts.gate.carry import Carry
from airflow_contracts.gate.choice import Choice
from airflow_contracts.gate.verdicts import Decide, report_of
from airflow_contracts.store.accepted import parts_in
from airflow_contracts.store.batches import OvertakenError, StoredBatch, open_batch
from airflow_contracts.store.history import earlier_reports
from airflow_contracts.store.keys import KeyStore
from airflow_contracts.store.layout import ACCEPTED, SKIPPED_ROWS, Store, new_attempt_id
from airflow_contracts.store.life import note_step
from airflow_contracts.store.personal import personal_paths
from airflow_contracts.store.profiles import StoredHistory, write_profile
from airflow_contracts.store.relations import required_relations
from airflow_contracts.store.step_attempt import StepAttempt

if TYPE_CHECKING:
    from airflow_contracts.connectors.sql.in_place.workspace import Workspace

_TRIES = 5


@dataclass
class Step:
    """One try at it."""

    store: Store
    stored: StoredBatch
    contract: Contract
    action: Action
    runtime: Runtime
    attempt: StepAttempt | None
    """None in a dry run."""
    workspace: "Workspace | None" = None
    """Of a batch that was checked in place."""
    keys: KeyStore | None = None

    def judge(
        self,
        snapshot: Snapshot,
        decide: Decide,
        given: Mapping[str, RuleState] | None = None,
        published: Sequence[Part] = (),
        sink: Sink | None = None,
        *,
        discarded: Sequence[Part] = (),
    ) -> tuple[Report, Batch]:
        check = self.stored.check
        as_of = datetime.fromisoformat(check.as_of)
        earlier = partial(earlier_reports, self.store, check.contract, check.batch, as_of)
        context = BatchContext(self.contract, snapshot, as_of, self.runtime, earlier, published, discarded, self.keys)
        if self.stored.is_held:  # only then is the whole batch judged
            context.history = StoredHistory(self.store, check.contract, check.batch)
        findings = judge_batch(context, sink or self.attempt or NoSink(), given)
        if self.attempt:
            write_profile(self.attempt.folder, findings.profile)
        report = report_of(context, findings, decide, check.batch, self._id)
        sources = tuple(with_masked_folders(source, self.contract.personal_source_keys) for source in check.sources)
        return replace(report, sources=sources, position=check.position), findings.batch

    def published_rows(self) -> Sequence[Part]:
        if self.workspace:
            from airflow_contracts.gate.in_place import published_rows  # noqa: PLC0415 - slow to import

            return list(published_rows(self.stored, self.workspace, self.contract))
        folders = [self.stored.data_folder(report) / ACCEPTED for report in self.stored.published]
        copies = (self.stored.data_folder(step) / SKIPPED_ROWS for step in self.stored.published if step.skipped_rows)
        return find_files([*folders, *filter(parts_in, copies)], self.runtime.locate)

    def unjudged(self, summary: str, rows: Rows | None) -> Report:
        """The report of a step that judges no row."""
        return replace(
            self.stored.current,
            format=FORMAT,
            attempt=self._id,
            summary=summary,
            rows=rows,
            accepted=None,
            accepted_table=None,
            held_source=None,
            held_table=None,
            copies_of=(),
            newest=None,
            checked_at=datetime.now(UTC).isoformat(),
            action=self.action,
            origin=self.runtime.origin,
        )

    def nothing_chosen(self, notices: Sequence[str]) -> Report:
        """It is not stored, and stands for the batch as it is."""
        current = self.stored.current
        waiting = current.rows.quarantined if current.rows else 0
        report = self.unjudged(NOTHING_CHOSEN, current.rows if self.stored.is_held else Rows(waiting, 0, waiting, 0))
        verdict: Verdict = "failed" if self.stored.is_unresolved else "passed"
        return replace(report, attempt=current.attempt, verdict=verdict, notices=tuple(notices))

    def carry(self, report: Report, chosen: Container[int] | None, choice: Choice | None = None) -> Report:
        """Leaves the rows that were not chosen waiting for the reasons that they had, and masked cells masked."""
        noted = choice.ever_personal if choice else personal_paths(self.store, self.contract.name)
        personal = noted | self.contract.personal
        if report.rows is None or (chosen is None and not personal):
            return report
        carry = Carry(self.stored, report, chosen, personal, choice.copies if choice else {})
        if self.attempt:
            self.attempt.carry(carry.rows)
        else:
            deque(carry.rows(iter(())), maxlen=0)
        return carry.report(self.contract)

    def commit(self, report: Report, batch: Batch | None) -> Report:
        report = replace(report, action=self.action, origin=self.runtime.origin)
        if report.rows is None:  # the check stopped, so nothing is stored, and no row has changed
            report = replace(report, action=replace(self.action, rows=0), notices=())
        if self.attempt is None:
            return replace(report, quarantine=None, gx_result=None)
        return self.attempt.commit(report, batch, self.workspace)

    @property
    def _id(self) -> str:
        return self.attempt.id if self.attempt else new_attempt_id()


def ever_personal(place: PathOrUrl, contract: Contract, runtime: Runtime) -> frozenset[str]:
    return personal_paths(Store(runtime.locate(place, None)), contract.name)


def take_step(
    place: PathOrUrl,
    name: str,
    batch: str,
    action: Action,
    runtime: Runtime,
    contract_for: Callable[[StoredBatch], Contract],
    take: Callable[[Step], Report],
    after: str | None,
) -> Report:
    """Whoever commits second has judged rows that are no longer waiting, and starts again."""
    store = Store(runtime.locate(place, None))
    for _ in range(_TRIES):
        stored = open_batch(store, name, batch)
        if stored.check.mode == "observe":
            raise UsageError(f'The batch "{batch}" was only observed, so nothing of it is held back.')
        if earlier := _taken_before(stored, action):
            return earlier if action.dry_run else _noted(stored, earlier)
        if after is not None and stored.current.attempt != after:
            raise UsageError("The batch has changed since this was asked for, so nothing was done. Preview it again.")
        if stored.is_discarded:
            raise UsageError(f'The batch "{batch}" was discarded by {stored.discards[0].by}. Check its source again.')
        contract = contract_for(stored)
        keys = KeyStore.of(store, contract, batch, datetime.fromisoformat(stored.check.as_of), stored)
        try:
            with (
                _workspace_of(stored, action, runtime) as workspace,
                nullcontext() if action.dry_run else StepAttempt(store, stored, contract, keys) as attempt,
            ):
                report = take(Step(store, stored, contract, action, runtime, attempt, workspace, keys))
                return report if action.dry_run else _noted(stored, report)
        except OvertakenError:
            continue
        except StoreError:
            open_batch(store, name, batch)  # says so if the cause is a purge
            raise
    raise StoreError(f'Others keep changing the batch "{batch}". Try again.')


def _workspace_of(stored: StoredBatch, action: Action, runtime: Runtime) -> "AbstractContextManager[Workspace | None]":
    reads_nothing = action.kind == "discard" and stored.is_held
    if stored.is_in_place and not reads_nothing:
        return required_relations(stored.folder).opened(runtime.connect)
    return nullcontext()


def steps_with_id(stored: StoredBatch, kind: str, step_id: str) -> list[Report]:
    return [step for step in stored.reports if step.action and (step.action.kind, step.action.id) == (kind, step_id)]


def _taken_before(stored: StoredBatch, action: Action) -> Report | None:
    """A replay that published nothing is judged afresh, since its cause may be mended."""
    for report in steps_with_id(stored, action.kind, action.id):
        earlier = report.action
        if earlier and (report.is_published or action.kind == "discard"):
            if (earlier.rule, earlier.where, earlier.set) != (action.rule, action.where, action.set):
                raise UsageError(
                    f'The id "{action.id}" is that of an earlier {action.kind} of other rows. Give a new one.'
                )
            return report
    return None


def _noted(stored: StoredBatch, report: Report) -> Report:
    """The rows are released whether or not the history learns of it, so a fault here must not hide their report."""
    with suppress(StoreError):
        now = StoredBatch(stored.folder, stored.check)
        if len(now.reports) > 1:
            note_step(now)
    return report
