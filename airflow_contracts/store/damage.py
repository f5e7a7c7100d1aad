"""Tells a damaged record from an absent one, so that a page can say so, and no step builds on an earlier check."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime

from airflow_contracts.base.errors import StoreError
from airflow_contracts.base.locations import Location
from airflow_contracts.store.batches import StoredBatch
from airflow_contracts.store.layout import REPLAYS, REPORT, children, names_in, read_report, started_at


def _damaged(place: Location) -> StoreError:
    return StoreError(f"A file in {place} is damaged. Restore it, or if it is a batch's, check that batch again.")


@contextmanager
def noticing_damage(place: Location) -> Iterator[None]:
    """JSON of the wrong shape raises these, with messages that may quote it."""
    try:
        yield
    except (KeyError, TypeError, ValueError):
        raise _damaged(place) from None


def intact_check(attempt: Location) -> StoredBatch | None:
    """None for an attempt with no report yet. Raises StoreError if its report, or a later step's, is damaged."""
    with noticing_damage(attempt):
        report = read_report(attempt)
        if report is None and REPORT not in names_in(attempt):
            return None
        report = report or read_report(attempt)  # it may have been written just now
        if report is None:
            raise _damaged(attempt)
        stored = StoredBatch(attempt, report)
        steps = sum(name.endswith(".json") for name in names_in(attempt / REPLAYS))
        unread = steps - len(stored.reports[1:])
        if unread > 1 or (unread == 1 and not stored.is_purged):  # a purge's mark takes the place of one step
            raise _damaged(attempt / REPLAYS)
        for step in stored.reports:
            datetime.fromisoformat(step.as_of)
            datetime.fromisoformat(step.checked_at)
        return stored


def intact_current(batch_folder: Location) -> StoredBatch | None:
    """The latest enforced check. A damaged one may have superseded those before it, so it raises StoreError."""
    attempts = (folder for folder in reversed(children(batch_folder)) if started_at(folder.name))
    return next((batch for batch in filter(None, map(intact_check, attempts)) if batch.check.mode == "enforce"), None)
