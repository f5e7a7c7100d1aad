"""Tells a damaged record from an absent one, so that a page can say so and show the rest."""

from collections.abc import Iterator
from contextlib import contextmanager

from airflow_contracts.base.errors import StoreError
from airflow_contracts.base.locations import Location
from airflow_contracts.store.batches import StoredBatch
from airflow_contracts.store.layout import REPLAYS, REPORT, names_in, read_report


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
        return stored
