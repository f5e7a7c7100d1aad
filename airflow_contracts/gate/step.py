"""Takes the next step in a batch's life: once, whoever else is taking one."""

from collections import Counter, defaultdict
from collections.abc import Callable, Container, Iterator, Mapping, Sequence
from contextlib import nullcontext, suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import partial

from airflow_contracts.base.errors import StoreError, UsageError
from airflow_contracts.base.hive import with_masked_folders
from airflow_contracts.base.report import FORMAT, Action, Report, Rows, RuleResult, Sample, Verdict
from airflow_contracts.base.runtime import Runtime
from airflow_contracts.base.specs import PathOrUrl
from airflow_contracts.connectors.batch import Batch
from airflow_contracts.connectors.files.listing import find_files
from airflow_contracts.connectors.part import Part
from airflow_contracts.connectors.snapshot import Snapshot
from airflow_contracts.contract import Contract
from airflow_contracts.contract.rules.base import RowRule
from airflow_contracts.contract.rules.state import RuleState
from airflow_contracts.engine.context import BatchContext
from airflow_contracts.engine.findings import judge_batch
from airflow_contracts.engine.sink import NoSink, Sink
from airflow_contracts.engine.verdict.ledger import SAMPLES
from airflow_contracts.engine.verdict.masked_rows import masked_report
from airflow_contracts.gate.earlier_masks import EarlierMasks
from airflow_contracts.gate.verdicts import Decide, report_of
from airflow_contracts.store.batches import StoredBatch, open_batch
from airflow_contracts.store.damage import intact_current
from airflow_contracts.store.history import earlier_reports, note_step
from airflow_contracts.store.layout import ACCEPTED, Store, new_attempt_id
from airflow_contracts.store.personal import personal_paths
from airflow_contracts.store.quarantine import QuarantinedRow, quarantined_rows
from airflow_contracts.store.step_attempt import OvertakenError, StepAttempt

NOTHING_CHOSEN = "No waiting row matches."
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

    def judge(
        self,
        parts: Sequence[Part],
        decide: Decide,
        given: Mapping[str, RuleState] | None = None,
        published: Sequence[Part] = (),
        sink: Sink | None = None,
    ) -> tuple[Report, Batch]:
        check = self.stored.check
        as_of = datetime.fromisoformat(check.as_of)
        earlier = partial(earlier_reports, self.store, check.contract, check.batch, as_of)
        context = BatchContext(self.contract, Snapshot(parts), as_of, self.runtime, earlier, published)
        findings = judge_batch(context, sink or self.attempt or NoSink(), given)
        report = report_of(context, findings, decide, check.batch, self._id)
        sources = tuple(with_masked_folders(source, self.contract.personal_source_keys) for source in check.sources)
        return replace(report, sources=sources, position=check.position), findings.batch

    def published_files(self) -> Sequence[Part]:
        folders = [self.stored.data_folder(report) / ACCEPTED for report in self.stored.published]
        return find_files(folders, self.runtime.locate)

    def unjudged(self, summary: str, rows: Rows | None) -> Report:
        """The report of a step that judges no row."""
        return replace(
            self.stored.current,
            format=FORMAT,
            attempt=self._id,
            summary=summary,
            rows=rows,
            accepted=None,
            held_source=None,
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

    def carry(
        self, report: Report, chosen: Container[int] | None, copies: Mapping[str, set[str]] | None = None
    ) -> Report:
        """Leaves the rows that were not chosen waiting for the reasons that they had, and masked cells masked."""

        def entries() -> Iterator[QuarantinedRow]:
            if chosen is not None:
                yield from (row for row in quarantined_rows(self.stored, self.stored.current) if row.row not in chosen)

        personal = personal_paths(self.store, self.contract.name, [self.contract])
        if report.rows is None or (chosen is None and not personal):
            return report
        masks = EarlierMasks(self.stored, personal, copies or {})
        if self.attempt:
            self.attempt.carry(entries(), masks.on_rows if personal else iter)
        if personal:
            report = masks.on_samples(report, self.contract)
        before = masked_report(self.stored.current, self.stored.contract(), personal)
        return replace(report, rules=_with_carried(report.rules, entries(), before, self.contract))

    def commit(self, report: Report, batch: Batch | None) -> Report:
        report = replace(report, action=self.action, origin=self.runtime.origin)
        if report.rows is None:  # the check stopped, so nothing is stored, and no row has changed
            report = replace(report, action=replace(self.action, rows=0), notices=())
        return self.attempt.commit(report, batch) if self.attempt else replace(report, quarantine=None, gx_result=None)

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
        intact_current(store.batch_folder(name, batch))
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
        try:
            with nullcontext() if action.dry_run else StepAttempt(store, stored, contract) as attempt:
                report = take(Step(store, stored, contract, action, runtime, attempt))
                return report if action.dry_run else _noted(stored, report)
        except OvertakenError:
            continue
        except StoreError:
            open_batch(store, name, batch)  # says so if the cause is a purge
            raise
    raise StoreError(f'Others keep changing the batch "{batch}". Try again.')


def _taken_before(stored: StoredBatch, action: Action) -> Report | None:
    """A replay that published nothing is judged afresh, since its cause may be mended."""
    for report in stored.reports:
        earlier = report.action
        if earlier is None or (earlier.kind, earlier.id) != (action.kind, action.id):
            continue
        if report.is_published or action.kind == "discard":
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


def _with_carried(
    results: Sequence[RuleResult], entries: Iterator[QuarantinedRow], before: Report, contract: Contract
) -> tuple[RuleResult, ...]:
    """So that each rule counts the rows that wait because of it."""
    counts: Counter[str] = Counter()
    first_rows = defaultdict(list)
    for entry in entries:
        for reason in entry.reasons:
            counts[reason["rule"]] += 1
            if counts[reason["rule"]] <= SAMPLES:
                first_rows[reason["rule"]].append(entry.row)
    by_id = {result.id: result for result in results}
    rules = {rule.id: rule for rule in contract.rules_of(RowRule)}
    for earlier in (result for result in before.rules if result.id in counts):
        own = by_id.get(earlier.id)
        count = counts[earlier.id] + (own.count if own and own.blocks else 0)
        known = {sample.row: sample for sample in earlier.samples}
        samples = [known.get(row, Sample(row, None)) for row in first_rows[earlier.id]]
        samples += own.samples if own and own.blocks else ()
        by_id[earlier.id] = replace(
            earlier,
            count=count,
            message=rules[earlier.id].summary(count) if earlier.id in rules else earlier.message,
            samples=tuple(sorted(samples, key=lambda sample: sample.row)[:SAMPLES]),
        )
    # A row's reasons leave out the rules that only warn, and its masking depends on whether one failed.
    for warning in (result for result in before.failures if not result.blocks and result.samples and counts):
        if warning.id not in by_id or by_id[warning.id].status != "failed":
            by_id[warning.id] = warning
    return tuple(by_id.values())
