"""Marks: the values in the two columns by which the loader recognises the rows it wrote."""

from airflow_contracts.base.report import Report
from airflow_contracts.store.batches import StoredBatch
from airflow_contracts.store.layout import folder_name

FORMAT_1_LENGTH = 50
"""In store format 1, a load mark had the time and the report's attempt id, and no step number."""


def batch_mark(batch: StoredBatch) -> str:
    name = f"{batch.check.contract}/{batch.check.batch}"
    return name if len(name) <= 200 else folder_name(name)


def load_mark(batch: StoredBatch, step: Report) -> str:
    """Marks sort by their batch's time and then by its check, so a replayed row ranks as if it had passed at once."""
    number = [report.attempt for report in batch.reports].index(step.attempt)
    return f"{batch.check.as_of[:19]}/{batch.check.attempt}/{number:06}"


def step_of(batch: StoredBatch, mark: str | None) -> Report | None:
    """The report that published the rows with this mark, of either format. None for a superseded one."""
    _, attempt, number = [*(mark or "").split("/"), "", ""][:3]
    attempts = [report.attempt for report in batch.reports]
    if attempt not in attempts:
        return None
    index = int(number) if number.isdecimal() else attempts.index(attempt)
    return batch.reports[index] if index < len(attempts) else None
