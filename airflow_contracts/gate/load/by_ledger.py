"""Loads a table that has no marks. The ledger tells what it was given, and the rows' values what it still has."""

from airflow_contracts.base.errors import UsageError
from airflow_contracts.base.report import Report
from airflow_contracts.connectors.sql.databases import reading_for
from airflow_contracts.connectors.sql.ledger import LedgerEntry
from airflow_contracts.connectors.sql.matching import matched
from airflow_contracts.connectors.sql.names import split_name
from airflow_contracts.gate.load.keys import primary_key
from airflow_contracts.gate.load.loading import Loading
from airflow_contracts.gate.load.marks import load_mark
from airflow_contracts.gate.load.sending import StepRows
from airflow_contracts.gate.load.superseded import remove_superseded
from airflow_contracts.gate.load.upserting import upsert
from airflow_contracts.store.batches import checks_in
from airflow_contracts.store.deliveries import Load


def load_by_ledger(loading: Loading) -> None:
    is_upsert = loading.destination.upsert
    steps = loading.life.steps
    absent = [step for step in steps if step.attempt not in loading.asked_for and not loading.entry_of(step)]
    loaded_by_others = loading.loaded_by_other_code(absent, was_ours=bool(loading.entries))
    if not is_upsert:
        remove_superseded(loading)
    for step in steps:
        entry = loading.entry_of(step)
        if step in loaded_by_others or (is_upsert and entry and step.attempt not in loading.asked_for):
            continue
        if is_upsert:
            upsert(loading, step)
            loading.enter(step, step.published_rows)
        elif entry:
            restore(loading, step, entry)
        else:
            loading.enter(step, loading.append(step))


def restore(loading: Loading, step: Report, entry: LedgerEntry) -> None:
    """Write those of a loaded step's rows that have certainly been deleted since."""
    with loading.staged(loading.rows_of(step)) as staging, matched(staging) as match:
        if not match.has_missing:
            return
        if match.are_missing_gone(primary_key(loading.batch.contract(step))):
            loading.written += match.insert_missing()
            return
        fix = f"delete what is left of them, run this, and load again:\n{loading.ledger.statement_that_forgets(entry)}"
        if step.attempt in loading.asked_for and not match.has_found:
            raise UsageError(
                f"{loading.destination} was given these rows, and all have been changed or deleted since. Nothing was "
                f"loaded, since that could double them. To write them anew, {fix}"
            )
        loading.notes.append(f"Left alone rows that have been changed or deleted. To write them anew, {fix}")


def enter_unrecorded_loads(loading: Loading) -> None:
    """If the team has dropped the marks or renamed the table since the batch was loaded, only the store knows."""
    loads = [load for load in loading.life.deliveries.loads if not loading.entries and _may_be_here(loading, load)]
    if not loads:
        return
    for batch in checks_in(loading.batch.folder.parent):
        check = batch.check
        for step in batch.published:
            if step.attempt not in loads[-1].reports or batch.is_purged:
                continue
            with StepRows(loading.target, batch, step, loading.reach).staged() as staging, matched(staging) as match:
                if match.has_found:
                    mark = load_mark(batch, step)
                    entry = LedgerEntry(mark, check.contract, check.batch, check.attempt, step.published_rows, None)
                    loading.ledger.add(entry)
                    loading.entries.append(entry)


def _may_be_here(loading: Loading, load: Load) -> bool:
    earlier = load.destination
    if earlier.place == loading.destination.place:
        return earlier.manage_schema
    has_same_connection = earlier.place[0] == loading.destination.place[0]
    return has_same_connection and not reading_for(loading.target.writing.connection).has_table(
        *split_name(earlier.table)
    )
