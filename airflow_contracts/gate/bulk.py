"""Replays or discards rows in every batch of a contract that has some waiting, the earliest first."""

from collections.abc import Callable, Sequence
from functools import partial

from airflow_contracts.base.errors import GateError, UsageError
from airflow_contracts.base.locations import Location
from airflow_contracts.base.people import require_person
from airflow_contracts.base.report import NOTHING_CHOSEN, Report
from airflow_contracts.base.runtime import Runtime
from airflow_contracts.base.specs import PathOrUrl
from airflow_contracts.base.wording import counted, suggestion
from airflow_contracts.contract import Contract
from airflow_contracts.gate.choice import Choice
from airflow_contracts.gate.discard import discard
from airflow_contracts.gate.replay import replay
from airflow_contracts.store.batches import StoredBatch, intact_current
from airflow_contracts.store.layout import BATCHES, Store, children
from airflow_contracts.store.timeline import Timeline


def replay_all(
    contract: Contract,
    *,
    store: PathOrUrl,
    rule: str | None = None,
    where: str | None = None,
    set: str | Sequence[str] = (),  # noqa: A002 - as in SQL
    by: str | None = None,
    dry_run: bool = False,
    replay_id: str | None = None,
    runtime: Runtime | None = None,
    then: Callable[[Report], object] = bool,
) -> list[Report]:
    """As ``replay``. Gives a report for each batch in which rows were chosen.

    :param then: Called with each report as soon as it is stored, such as to load its rows.
    """
    runtime = runtime or Runtime()
    choice = Choice.of(contract, rule, where, set)
    take = partial(replay, contract, store=store, rule=rule, where=where, set=set, by=by, dry_run=dry_run)

    def replay_one(batch: StoredBatch) -> Report:
        return take(batch=batch.check.batch, replay_id=replay_id, runtime=runtime)

    return _in_each(_batch_folders(choice, store, runtime), choice, replay_one, then)


def discard_all(
    contract: Contract,
    *,
    store: PathOrUrl,
    by: str,
    reason: str,
    rule: str | None = None,
    where: str | None = None,
    dry_run: bool = False,
    discard_id: str | None = None,
    runtime: Runtime | None = None,
    then: Callable[[Report], object] = bool,
) -> list[Report]:
    """As ``discard``, but it leaves held batches alone, since they have good rows too."""
    require_person(by, reason)
    runtime = runtime or Runtime()
    choice = Choice.of(contract, rule, where)
    take = partial(discard, contract, store=store, rule=rule, where=where, by=by, reason=reason, dry_run=dry_run)

    def discard_one(batch: StoredBatch) -> Report | None:
        return None if batch.is_held else take(batch=batch.check.batch, discard_id=discard_id, runtime=runtime)

    return _in_each(_batch_folders(choice, store, runtime), choice, discard_one, then)


def totals(reports: Sequence[Report]) -> str:
    """Of what ``replay_all`` or ``discard_all`` gave, in a sentence."""
    actions = [report.action for report in reports if report.action]
    if not actions:
        return NOTHING_CHOSEN
    rows = [report.rows for report in reports if report.rows]
    affected = counted(sum(action.rows or 0 for action in actions), "row")
    done = f"{affected} discarded"
    if actions[0].kind == "replay":
        done = f"{affected} changed, {sum(counts.accepted for counts in rows):,} released"
    waiting = sum(counts.quarantined + counts.held for counts in rows)
    start = "Dry run. In" if actions[0].dry_run else "In"
    done = f"it would be {done}" if actions[0].dry_run else done
    stopped = (
        f" {counted(len(reports) - len(rows), 'batch', 'batches')} could not be judged."
        if len(rows) < len(reports)
        else ""
    )
    return f"{start} {counted(len(reports), 'batch', 'batches')}: {done}, {waiting:,} still waiting there.{stopped}"


def _batch_folders(choice: Choice, place: PathOrUrl, runtime: Runtime) -> list[Location]:
    """Of the batches that have rows waiting, the earliest first."""
    store = Store(runtime.locate(place, None))
    if not children(store.root):
        raise UsageError(f"The store {store.root} is empty or does not exist. Check its path.")
    folder = store.contract_folder(choice.contract.name)
    names = (listed.check.batch for listed in Timeline(folder).batches("unresolved", earliest_first=True))
    return [folder / BATCHES / name for name in dict.fromkeys(names)]


def _in_each(
    folders: Sequence[Location],
    choice: Choice,
    take: Callable[[StoredBatch], Report | None],
    then: Callable[[Report], object],
) -> list[Report]:
    """Trouble with one batch does not stop the others, and is raised at the end."""
    reports = []
    errors = []
    known_rules = [rule.id for rule in choice.contract.rules]
    for folder in folders:
        try:
            batch = intact_current(folder)
            if batch is None or not batch.is_unresolved:
                continue
            failed = [rule.id for rule in batch.current.failures]
            known_rules += failed
            report = take(batch) if choice.rule in (None, *failed) else None
            if report and (not report.chose_nothing or report.notices):
                reports.append(report)
                then(report)
        except GateError as error:
            errors.append((folder.name, error))
    if errors:
        lines = "\n".join(f"{name}: {error}" for name, error in errors)
        kind = UsageError if all(isinstance(error, UsageError) for _, error in errors) else GateError
        raise kind(f"The other batches are done, but not these:\n{lines}")
    if choice.rule not in (None, *known_rules):
        raise UsageError(
            f'{choice.contract.name} has no rule "{choice.rule}". {suggestion(choice.rule or "", known_rules)}'
        )
    return reports
